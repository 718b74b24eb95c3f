import { appendFileSync, symlinkSync } from "node:fs";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { helperModel } from "../../../../src/agents/coding/helper-model.js";
import { agentNamed, codingAgent } from "../../../../src/agents/coding/table.js";
import { fillerFor } from "../../../../src/features/skills/ab/filler.js";
import { readSkill } from "../../../../src/features/skills/read-skill.js";
import { loadTokenCounter } from "../../../../src/features/skills/scan/tokens.js";
import { formatTasks, isUnedited, parseTasks } from "../../../../src/features/skills/tasks/task-file.js";
import { setupCommands, testCommands } from "../../../../src/features/skills/tasks/test-command.js";
import { belongsToTests, runnableTests } from "../../../../src/features/skills/tasks/test-files.js";
import { cautionsAbout } from "../../../../src/features/skills/trial/subject.js";
import { formatPrompts, parsePrompts } from "../../../../src/features/skills/trigger/prompts-file.js";
import { firingRate } from "../../../../src/features/skills/trigger/rates.js";
import { foldersOfRepository } from "../../../../src/platform/git/copies.js";
import { project } from "../../../support/project.js";

const countTokens = await loadTokenCounter();
const read = (text, file = "t.yaml", warn = () => {}) => parseTasks(text, file, {}, warn);
const SEEDED = { seed: 7, numRuns: 100 };
const words = fc
  .oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("null", "~", "1e5", "a: b", "- x", "#", "x\n  y\n\nz"))
  .map((text) => text.trim())
  .filter(Boolean);

describe("a file of tasks", () => {
  const FILE =
    "defaults:\n  setup: make\n  check: true\ntasks:\n  - id: 010\n    prompt: |\n      Fix\n      it\n    base: 1234e56\n    test_files: [test/a.js]\n    timeout_s: 90\n";

  test("takes defaults, and reads a hash or a command as the text that it is", () => {
    expect(read(FILE)).toMatchObject([
      { id: "010", prompt: "Fix\nit", base: "1234e56", setup: ["make"], checks: ["true"], timeoutMs: 90_000 },
    ]);
  });

  test("reads alike with CRLF, other letter case in its keys, and Windows paths", () => {
    const saved = FILE.replaceAll("\n", "\r\n")
      .replace("prompt", "Prompt")
      .replace("test_files: [test/", "Test-Files: [.\\test\\");
    expect(read(saved)).toEqual(read(FILE));
  });

  test("warns of a key that it ignores", () => {
    const warnings = [];
    read("default: {}\ntasks: [{ prompt: a, check: b, test_file: c }]", "t.yaml", (text) => warnings.push(text));
    expect(warnings).toEqual([
      expect.stringContaining("t.yaml has the key 'default'"),
      expect.stringContaining("t.yaml: task 1 has the key 'test_file'"),
    ]);
  });

  test.each([
    ["", "t.yaml has no tasks"],
    ["tasks: [", "t.yaml, line 1: it is not valid YAML"],
    ["- prompt: x\n  check:\u00a0y\n", "Line 2 has a no-break space"],
    ["```yaml\ntasks: []\n```", "Remove the ``` lines"],
    ["- check: x", "task 1 has no 'prompt'"],
    ["- prompt: x", "task 'task-1' could never fail"],
    ["- { prompt: x, checks: [grep a: b] }", "checks, item 1, must be text"],
    ["- { prompt: x, check: y, files: { ../up: z } }", "'../up' must be the path of a file inside"],
    ['- { prompt: x, check: y, test_files: ["a\\0"] }', "must be the path of a file inside"],
    ["- { prompt: x, check: y }\n---\n- { prompt: z, check: y }", "line 3: it has a second document"],
    ["- { prompt: x, check: y, timeout_s: '1.000' }", "timeout_s must be a number of seconds"],
    ["[{ id: a, prompt: x, check: y }, { id: A, prompt: x, check: y }]", "task 'A' is there twice"],
  ])("refuses %j", (text, message) => {
    expect(() => read(text)).toThrow(message);
  });

  test("refuses a comment in JSON, which YAML would read as part of a key", () => {
    const text = '{ "evals": [{ "prompt": "Go", "expected_output": "A",\n// Strict\n"expectations": ["B"] }] }';
    expect(() => read(text, "evals.json")).toThrow("evals.json: JSON has no comments");
  });

  test("reads back what was mined, and knows when it was edited", () => {
    const task = fc.record({
      id: words,
      prompt: words,
      checks: fc.array(words, { minLength: 1 }),
      setup: fc.array(words),
    });
    fc.assert(
      fc.property(task, (one) => {
        const text = formatTasks([one]);
        expect(read(text)).toMatchObject([one]);
        expect([isUnedited(text), isUnedited(`${text}# Mine\n`)]).toEqual([true, false]);
      }),
      SEEDED,
    );
  });

  test("falls back on an eval's expected output, and takes no input from outside the skill", () => {
    const repo = project({ "private.txt": "", "skill/evals/evals.json": "" });
    symlinkSync(repo.path("private.txt"), repo.path("skill/link.txt"));
    const evals = (one) =>
      read(JSON.stringify({ evals: [{ prompt: "Go", ...one }] }), repo.path("skill/evals/evals.json"));
    expect(evals({ expected_output: "A chart" })).toMatchObject([
      { id: "eval-1", base: null, expectations: ["A chart"] },
    ]);
    for (const file of ["../private.txt", "link.txt"])
      expect(() => evals({ files: [file] })).toThrow(`there is no ${file}`);
  });
});

describe("a file of prompts", () => {
  test("reads back what was generated", () => {
    fc.assert(
      fc.property(fc.uniqueArray(words, { minLength: 2 }), ([first, ...rest]) => {
        const prompts = { should_trigger: [first], should_not_trigger: rest };
        expect(parsePrompts(formatPrompts(prompts, "m"), "p.yaml")).toEqual(prompts);
      }),
      SEEDED,
    );
  });

  test("reads skill-creator's list of queries", () => {
    const text = '[{"query": "a", "should_trigger": true}, {"query": "b", "should_trigger": False}]';
    expect(parsePrompts(text, "p.json")).toEqual({ should_trigger: ["a"], should_not_trigger: ["b"] });
  });

  test.each([
    ["should_trigger:\n- Fix this: now", "item 1, must be text, not 'key: value'. Put it in quotes"],
    ["should_trigger: [a]\nshouldnt_trigger: [b]", "has the key 'shouldnt_trigger'"],
    ["should_trigger: [a]\nshould_not_trigger: [a]", "has 'a' in both lists"],
    ["should_trigger:", "p.yaml has no prompts"],
  ])("refuses %j", (text, message) => {
    expect(() => parsePrompts(text, "p.yaml")).toThrow(message);
  });
});

const manifest = (devDependencies) => JSON.stringify({ devDependencies });

test.each([
  [
    "TypeScript under Vitest",
    { "package.json": manifest({ vitest: "4" }), "package-lock.json": "", "src/a.spec.ts": "", "test/support.ts": "" },
    ["npx --no-install vitest run src/a.spec.ts"],
    ["npm ci"],
  ],
  [
    "a package with a lockfile of its own",
    {
      "pnpm-lock.yaml": "",
      "web/package-lock.json": "",
      "web/package.json": manifest({ jest: "30" }),
      "web/a.test.js": "",
    },
    ["cd ./web && npx --no-install jest a.test.js"],
    ["cd ./web && npm ci"],
  ],
  [
    "a package of a workspace",
    { "pnpm-lock.yaml": "", "web/package.json": manifest({ jest: "30" }), "web/__tests__/a.jsx": "" },
    ["cd ./web && npx --no-install jest __tests__/a.jsx"],
    ["pnpm install --frozen-lockfile"],
  ],
  [
    "Mocha's unmarked files",
    { "package.json": manifest({ mocha: "11" }), "test/parse.js": "", "test/helpers.js": "" },
    ["npx --no-install mocha test/parse.js"],
    ["npm install"],
  ],
  ["unittest", { "test_a.py": "class A(unittest.TestCase):" }, ["python3 -m unittest test_a.py"], []],
  [
    "pytest with a src layout",
    { "src/pkg/__init__.py": "", "tests/conftest.py": "", "tests/a_test.py": "def test_a():" },
    ["PYTHONPATH=src python3 -m pytest -q tests/a_test.py"],
    [],
  ],
  [
    "a Python package",
    {
      "pyproject.toml":
        "[project]\n[project.optional-dependencies]\ndev = []\ntest = []\n[dependency-groups]\ndev = []\n",
      ...{ "requirements-dev.txt": "", "test_a.py": "" },
    },
    ['PATH="$PWD/.venv/bin:$PATH" python3 -m pytest -q test_a.py'],
    [
      "python3 -m venv .venv && .venv/bin/python -m pip install -q --upgrade pip && " +
        ".venv/bin/python -m pip install -q -e '.[test]' -r requirements-dev.txt --group dev pytest",
    ],
  ],
  ["uv", { "uv.lock": "", "test_a.py": "" }, ["uv run --no-sync python -m pytest -q test_a.py"], ["uv sync --frozen"]],
  [
    "Go",
    {
      "svc/go.mod": "",
      "svc/a_test.go": "",
      "svc/db/a_test.go": "",
      "svc/db/b_test.go": "",
      "svc/testdata/c_test.go": "",
    },
    ["cd ./svc && go test -count=1 . ./db"],
    [],
  ],
  [
    "Rust",
    { "Cargo.toml": "", "tests/api.rs": "", "tests/common/mod.rs": "", "core/Cargo.toml": "", "core/src/tests.rs": "" },
    ["cargo test --test api", "cd ./core && cargo test"],
    [],
  ],
])("the commands for %s follow from the project's files", (_, files, checks, setup) => {
  const commit = { paths: new Set(Object.keys(files)), text: (path) => files[path] ?? "" };
  const tests = runnableTests(Object.keys(files).filter(belongsToTests));
  expect([testCommands(tests, commit), setupCommands(tests, commit)]).toEqual([checks, setup]);
});

test("source files that only sound like tests are not handed to the agent as tests", () => {
  const sources = ["src/latest.ts", "src/run-test.ts", "src/contest.py", "attest.go", "src/testing/mod.rs"];
  expect(sources.filter(belongsToTests)).toEqual([]);
});

test("a runner's own settings are kept with the tests, and are not run as tests", () => {
  const settings = ["vitest.config.ts", "web/jest.config.cjs", ".mocharc.yml", "pytest.ini"];
  expect([...settings, "vite.config.ts", "src/jest.ts"].filter(belongsToTests)).toEqual(settings);
  expect(runnableTests(settings)).toEqual([]);
});

test.skipIf(process.platform === "win32")("every local copy of the history is found, with its files", async () => {
  const others = project({
    "my copy/a": "",
    "bare.git/a": "",
    "clone/.git/a": "",
    "50%/a": "",
    "café/.git/objects/a": "",
  });
  const repo = project({ a: "" });
  repo.commit();
  const urls = [pathToFileURL(others.path("my copy")).href, others.path("bare"), others.path("clone/.git")];
  const remotes = [...urls, `file://${others.path("50%")}`, "https://example.com/x.git"];
  const config = remotes.map((url, at) => `[remote "r${at}"]\n\turl = ${url}\n`).join("");
  appendFileSync(repo.path(".git/config"), config);
  repo.write({ ".git/objects/info/alternates": `${others.path("café/.git/objects")}\n` });
  const expected = ["my copy", "bare.git", "clone", "50%", "café"].map((name) => others.path(name));
  expect(await foldersOfRepository(repo.dir)).toEqual([repo.dir, repo.path(".git"), ...expected]);
});

test("the plan warns of a skill that can't fire, or would lack a file", () => {
  const repo = project({ "shared.md": "" });
  const cautions = (head, agent = "claude-code") => {
    repo.write({ "a/SKILL.md": `---\nname: a\n${head}\n---\n` });
    return cautionsAbout(readSkill(repo.path("a")), agentNamed(agent));
  };
  expect(cautions("description: Fix: all")).toEqual([]);
  expect(cautions("description: Fix: all", "pi")).toEqual([
    "Pi does not show the skill to its model, since it has a value that needs quotes.",
  ]);
  expect(cautions("description: Fix\ndisable-model-invocation: true")[0]).toContain("disable-model-invocation");
  expect(cautions("license: MIT")[0]).toContain("no description");
  symlinkSync(repo.path("shared.md"), repo.path("a/guide.md"));
  expect(cautions("description: Fix")[0]).toContain("may lack guide.md");
});

test.each([
  ["agent", "claude-code"],
  ["Claude-Code", "claude-code"],
  ["codex", "codex"],
])("the judge '%s' of a trial of Claude Code is %s", (choice, name) => {
  expect(helperModel(choice, codingAgent("claude-code")).name).toContain(name);
});

test("filler has as many tokens as the text that it stands for, and about as many characters", async () => {
  const text =
    "## Steps\n\n1. Run `npm test` before you commit, and read what it prints.\n2. Keep changes small.\n".repeat(50);
  const filler = await fillerFor(text);
  expect(countTokens(filler) / countTokens(text)).toBeCloseTo(1, 1.5);
  expect(filler.length / text.length).toBeCloseTo(1, 1);
  expect(await fillerFor("")).toBe("");
});

test("more trials of one prompt don't narrow the interval of a firing rate", () => {
  const once = firingRate("a", [[["a"]], [["b"]]]);
  const often = firingRate("a", [Array(9).fill(["b", "a"]), Array(9).fill([])]);
  expect(often).toEqual({ ...once, fired: 9, trials: 18 });
});
