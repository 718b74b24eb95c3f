// What a passing `check` always loads. The build puts it all in one chunk, whose compiled code src/workflows/code-cache.ts keeps.
import "../src/index.ts";
import "../src/features/check/command.ts";
import "../src/cli/main.ts";
