import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { unseenPrograms } from "../../../src/capture/children/programs.js";
import { shellCommands } from "../../../src/capture/children/shell-commands.js";
import { scratchDir } from "../../support/project.js";

const SEEDED = { seed: 14, numRuns: 300 };
const BINARY = "\x7fELF";
const FILES = {
  "bin/agent": BINARY,
  "bin/test": BINARY,
  "bin/node-tool": "#!/usr/bin/env -S node --no-warnings\n",
  "bin/isolated": "#!/usr/bin/python3 -sE\n",
  "bin/relocatable": `#!/bin/sh\n'''exec' "$(dirname -- "$0")"/'python' "$0" "$@"\n' '''\nimport sys\n`,
  "bin/shim": `#!/bin/sh\nbasedir=$(dirname "$(echo "$0" | sed -e 's,\\\\,/,g')")\n\ncase \`uname\` in
    *CYGWIN*|*MSYS*) basedir=\`cygpath -w "$basedir"\`;;\nesac
    if [ -x "$basedir/node" ]; then\n  exec "$basedir/node" cli.mjs "$@"\nelse\n  exec node cli.mjs "$@"\nfi\n`,
  "run.sh": `#!/usr/bin/env bash\nset -euo pipefail # agent\ncd "$(dirname "$0")"\n. .venv/bin/activate
    log() { echo "$1" >&2; }\nfor n in 1 2; do log $((n + 1)); done\ncat <<'END'\n$(agent)\nEND\nexec python3 agent.py "$@"\n`,
  "send.sh": "#!/bin/sh\necho refund | nc localhost 9\n",
  "loop.sh": "#!/bin/sh\n./loop.sh\n",
  "direct.env": "export NO_PROXY=*\n",
};

function unseen(file, ...args) {
  const cwd = scratchDir();
  for (const [name, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
    chmodSync(join(cwd, name), 0o755);
  }
  return unseenPrograms({ file, args, cwd, env: { PATH: join(cwd, "bin") } });
}

describe.skipIf(process.platform === "win32")("a shell line", () => {
  test.each([
    "ls -l | grep -c 'a;nc' > out.txt 2>&1 && git -C . status",
    "getconf GNU_LIBC_VERSION 2>&1 || true; ldd --version 2>&1 || true",
    'curl -sS -X POST "$URL" -d "$(jq -n \'{a: 1}\')"',
    "env A=1 timeout 5 npx tsx agent.ts -I",
    "PYTHONPATH=src:$PYTHONPATH uv run --with httpx python -u agent.py -S",
    "uvx mcp-server-time; poetry run agent.py; command -v docker",
    "node-tool; shim; relocatable; ./run.sh; bash run.sh",
    "find . -name '*.md' -exec wc -l {} + | awk '{ print $1 }' | xargs -n 1 echo",
    "node_modules/@anthropic-ai/claude-agent-sdk-linux-x64/claude; node_modules/@esbuild/linux-x64/bin/esbuild",
  ])("needs no setting: %s", (line) => expect(unseen("/bin/sh", "-c", line)).toEqual([]));

  test.each([
    ["echo a | nc host 1; docker run x", "nc docker"],
    ['echo "$(agent)" `java -jar a.jar` <(ssh h)', "agent java ssh"],
    ["cat <<END\n$(agent)\nEND", "agent"],
    ["case $1 in a|b) agent;; (c) nc;; esac; ssh", "agent nc ssh"],
    ["f() { agent; }; f; trap 'nc' EXIT", "agent nc"],
    ["echo a > /dev/tcp/host/1", "sh"],
    ['"$PROGRAM" a', "sh"],
    ["eval ls", "eval"],
    ["python3 -I a.py; python -uS a.py; python2 a.py; isolated", "python3 python python2 isolated"],
    ["PYTHONPATH=src python3 a.py; NODE_OPTIONS= npx a; env -i node a.js", "python3 npx node"],
    ["unset https_proxy; curl a", "curl"],
    [". ./direct.env; wget a", "wget"],
    ["curl --noproxy '*' a; git push", "curl git"],
    ["curl --unix-socket api.sock http://a/", "curl"],
    ["uv run agent; ls | xargs -I{} nc {}; find . -exec ssh {} +", "agent nc ssh"],
    ["awk 'BEGIN { system(\"a\") }'; cat a | bash", "awk bash"],
    ["./send.sh; ./loop.sh; bin/test", "send.sh loop.sh test"],
    ["cd $1; ./run.sh", "run.sh"],
  ])("can't be seen into: %s", (line, names) => expect(unseen("/bin/sh", "-c", line).join(" ")).toBe(names));

  test("is not needed for a program to be named, unless that is missing", () => {
    expect([unseen("agent"), unseen("no-such-program"), unseen(process.execPath)]).toEqual([["agent"], [], []]);
  });
});

test("Claude Code's program can't be seen into on Windows, where its commands aren't judged", () => {
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("win32");
  const names = unseenPrograms({ file: "claude.exe", args: [], env: {} });
  platform.mockRestore();
  expect(names).toEqual(["claude"]);
});

test("a command is found however it is nested, and quoted text is never one", () => {
  const wrappers = [
    (inner) => `echo "a $(${inner}\n) b"`,
    (inner) => `( ${inner}\n) 2>&1`,
    (inner) => `if true; then ${inner}\nfi`,
    (inner) => `case a in b) ;; *) ${inner}\n;; esac`,
    (inner) => `true # it's\n${inner}`,
    (inner) => `x=$( ${inner}\n) && true`,
    (inner) => `while true; do { ${inner}\n}; done &`,
  ];
  const isFound = (text, chosen) => {
    const line = chosen.reduce((inner, wrap) => wrap(inner), `nc '${text.replaceAll("'", "'\\''")}'`);
    expect(shellCommands(line).filter(([name]) => !/^(?:echo|true|x=\$)$/.test(name))).toEqual([["nc", text]]);
  };
  const nesting = fc.array(fc.constantFrom(...wrappers), { maxLength: 5 });
  fc.assert(
    fc.property(
      fc.string().filter((text) => !text.includes("\\")),
      nesting,
      isFound,
    ),
    SEEDED,
  );
});

test("any text is read to an end", () => {
  const pieces = fc.constantFrom(..."a \n'\"`$(){}<>|&;#\\", "<<", "case ", " in ", "esac", ";;");
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 40 }), (parts) => void shellCommands(parts.join(""))),
    SEEDED,
  );
});
