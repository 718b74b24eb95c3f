// What a passing `check` always loads. The build puts it all in one chunk, since each further file costs start-up time.
import "../src/index.ts";
import "../src/reporters/progress.ts";
import "../src/reporters/terminal/index.ts";
import "../src/workflows/check.ts";
import "../src/workflows/report.ts";
