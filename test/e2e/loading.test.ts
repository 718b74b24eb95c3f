import { cpSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { CHECKOUT, project } from "../support/project.js";
import { suiteFile } from "../support/suites.js";

const ONE_CASE = `agent: () => "ok", cases: [{ name: "a" }]`;
const esm = (name, before = "") => suiteFile(`agent: () => "ok", cases: [{ name: "${name}" }]`, { name, before });
const cjs = (name, target) =>
  `const { suite } = require("agentprdiff");\n${target} = suite({ name: "${name}", agent: () => "ok", cases: [{ name: "${name}" }] });`;

test.each([
  ["an ES module", '{ "type": "module" }'],
  ["a CommonJS", "{}"],
])("every kind of suite file loads in %s project with no install", async (_, manifest) => {
  const p = project({
    "package.json": manifest,
    "tsconfig.json": '{ "compilerOptions": { "baseUrl": ".", "paths": { "@/*": ["src/*"] } } }',
    "lib/x.ts": "export const x: number = 1;",
    "lib/awaited.ts": 'import { x } from "./x"; export const late: number = await Promise.resolve(x);',
    "src/y.ts": "export enum Y { One = 1 }",
    "suites/_helper.ts": "throw new Error('helpers are passed over');",
    "suites/notes.md": "Not a suite",
    "suites/ts.ts": esm(
      "ts",
      'import { x } from "../lib/x"; import { Y } from "@/y"; if (x !== Y.One) throw new Error();',
    ),
    "suites/await.ts": esm(
      "await",
      'import { Y } from "@/y"; if (await Promise.resolve(Y.One) !== 1) throw new Error();',
    ),
    "suites/deep/chain.ts": esm(
      "chain",
      'import { late } from "../../lib/awaited"; if (late !== 1) throw new Error();',
    ),
    "suites/mts.mts": esm("mts", "await 0;"),
    "suites/js.js": esm("js", "await 0;"),
    "suites/mjs.mjs": `${esm("mjs")}export default tested; export const again = [tested];`,
    "suites/cts.cts": esm("cts", 'import { x } from "../lib/x"; if (x !== 1) throw new Error();'),
    "suites/nested.ts": `${esm("nested").replace("export const", "const")}export const all = { tested };`,
    "suites/cjs.cjs": cjs("cjs", "module.exports"),
    "suites/named.cjs": cjs("named", "module.exports = {}; module.exports['na' + 'med']"),
  });
  const { code, report, stderr } = await p.report("check");
  expect(stderr).not.toMatch(/error|warning/i);
  expect([
    code,
    report.cases
      .map((one) => one.case_name)
      .sort()
      .join(" "),
  ]).toEqual([0, "await chain cjs cts js mjs mts named nested ts"]);
  expect((await p.run(["check", "--list", "suites/**/ch*.ts", "suites/*.mts", "suites/mts.mts"])).stdout).toBe(
    "chain/chain\nmts/mts\n",
  );
});

const EDITS = {
  none: "",
  word: 'const text = "we require an order id";',
  comment: '// import("x"), createRequire and import.meta.dirname',
  package: 'import "kleur/colors";',
  dynamic: 'const later = () => import("node:os");',
  await: "await 0;",
  block: "if (true) {\n  await 0;\n}",
  helper: 'import "./_awaits.js";',
};

test.each([
  ["module", "ts", "undefined"],
  ["module", "js", "undefined"],
  ["module", "cts", "string"],
  ["commonjs", "ts", "string"],
  ["commonjs", "js", "string"],
  ["commonjs", "mts", "undefined"],
  [undefined, "ts", "string"],
  [undefined, "js", "string"],
])("a suite's text never picks its module system: type %s, .%s", async (type, extension, dirnameType) => {
  // An ES module can't wait for a CommonJS file.
  const edits = Object.entries(EDITS).filter(([name]) => name !== "helper" || extension !== "mts");
  const files = edits.map(([name, edit]) => [
    `suites/${name}.${extension}`,
    suiteFile(`agent: () => typeof __dirname, cases: [{ name: "${name}" }]`, { name, before: edit }),
  ]);
  const p = project(
    {
      "package.json": JSON.stringify({ type }),
      "suites/_awaits.js": "await 0; export {};",
      ...Object.fromEntries(files),
    },
    { packages: ["kleur"] },
  );
  const outputs = async (path) =>
    (await p.report(`check ${path}`)).report.cases.map(({ case_name, trace }) => [case_name, trace.output]).sort();
  expect(await outputs("suites")).toEqual(edits.map(([name]) => [name, dirnameType]).sort());
  expect(await outputs(`suites/none.${extension}`)).toEqual([["none", dirnameType]]);
});

test("a CommonJS suite that awaits keeps require and module.exports, runs once, and has its errors located", async () => {
  const p = project({
    "package.json": "{}",
    "suites/_one.ts": 'import "./_two"; console.error("one ran"); export default await Promise.resolve(1);',
    "suites/_two.ts": 'import "./_one"; await 0;',
    "suites/imports.ts": esm("imports", 'import one from "./_one"; if (one !== 1) throw new Error();'),
    "suites/cjs.cjs": `await 0; require.resolve("./_one.ts"); ${cjs("cjs", "module.exports")}`,
    "suites/plain.js": `await 0; ${cjs("plain", "exports.tested")}`,
    "suites/throws.ts": 'type Unused = 1;\n\nawait 0;\nthrow new Error("no database");',
  });
  const { outcomes, report, stderr } = await p.report("check");
  expect(outcomes).toEqual({ cjs: "new", imports: "new", plain: "new" });
  expect(report.problems).toEqual([expect.stringContaining("no database (at suites/throws.ts:4)")]);
  expect(stderr.match(/one ran/g)).toHaveLength(1);
});

test("a package.json that is not JSON is named", async () => {
  const p = project({ "suites/package.json": "{", "suites/s.ts": esm("a") });
  expect(await p.run("check")).toMatchObject({ code: 2, stderr: expect.stringContaining("suites/package.json") });
});

test("the environment wins over .env.local, and that over .env", async () => {
  const p = project({
    ".env": "A=env\nB=env\nexport C='from env' # note\n",
    ".env.local": "A=local\nB=local\n",
    "suites/s.ts": suiteFile(`agent: () => seen, cases: [{ name: "a" }]`, {
      before: "const seen = [env.A, env.B, env.C];",
    }),
  });
  expect((await p.report("check", { env: { A: "real" } })).report.cases[0].trace.output).toEqual([
    "real",
    "local",
    "from env",
  ]);
});

test("prices, errors and the current trace reach a suite that holds its own copy of the library", async () => {
  const p = project({}, { packages: ["eventsource-parser", "valibot"] });
  cpSync(join(CHECKOUT, "dist"), p.path("node_modules/copy"), { recursive: true });
  p.write({
    "node_modules/copy/package.json": '{ "type": "module" }',
    "suites/s.ts": suiteFile(
      `agent: () => { t.currentTrace().recordLlmCall({ model: "mine", prompt_tokens: 1e6, completion_tokens: 0 }); return tools.add({ n: 1 }); },
       cases: [{ name: "a", expect: [t.toolCalled("add"), t.costLtUsd(3)] }]`,
      {
        before:
          "t.registerPrices({ mine: { inputPerMillion: 2, outputPerMillion: 0 } }); const tools = t.instrumentTools({ add: ({ n }) => n + 1 });",
      },
    ).replace('"agentprdiff"', '"copy/index.js"'),
  });
  const { code, report } = await p.report("check");
  expect([code, report.cases[0].trace]).toMatchObject([0, { output: 2, total_cost_usd: 2 }]);
});

test("a file that doesn't load is named, with its cause and no stack, and the others still run", async () => {
  const bad = {
    syntax: ["export const a = (;", /syntax error at suites\/syntax\.ts:1:\d+/],
    throws: ["\nthrow new Error('no database');", /Error: no database \(at suites\/throws\.ts:2\)/],
    exits: ["process.exit(0);", /process\.exit\(0\) was called/],
    stalls: ["await new Promise(() => {}); export {};", /can never settle/],
    empty: ["export const nothing = 1;", /exports no suite/],
    missing: ["import './absent';", /Cannot find module 'suites\/absent'/],
    nan: [
      suiteFile(`agent: () => 1, cases: [{ name: "slow", timeoutMs: NaN }]`),
      /case 'slow': timeoutMs must be .* not NaN/,
    ],
    negative: [suiteFile(`agent: () => 1, cases: [{ name: "slow", timeoutMs: -1 }]`), /case 'slow': timeoutMs must be/],
    typo: [suiteFile(`agent: () => 1, cases: [{ name: "a", expects: [] }]`), /'expects' is not an option/],
    uncalled: [
      suiteFile(`agent: () => 1, cases: [{ name: "a", expect: ["refund"] }]`),
      /expect must be a list of graders/,
    ],
    caseless: [suiteFile("agent: () => 1, cases: []"), /one or more cases/],
    mask: [suiteFile(`${ONE_CASE}, mask: [{ field: "outptu" }]`), /"outptu" must be a dotted path/],
    part: [
      suiteFile(`${ONE_CASE}, mask: [{ field: "tool_calls.args.card" }]`),
      /reaches nothing: tool_calls have name, arguments/,
    ],
    pattern: [suiteFile(`${ONE_CASE}, mask: [{ field: "output", pattern: "(" }]`), /no regular expression/],
    any: [suiteFile(`agent: () => 1, cases: [{ name: "a", expect: [t.containsAny([])] }]`), /containsAny/],
  };
  const files = Object.entries(bad).map(([name, [text]]) => [`suites/${name}.ts`, text]);
  const p = project({ ...Object.fromEntries(files), "suites/z.ts": esm("good") });
  const { code, report, outcomes, all, stderr } = await p.report("check");
  expect([code, outcomes]).toEqual([2, { good: "new" }]);
  for (const [name, [, cause]] of Object.entries(bad)) {
    expect(report.problems.find((problem) => problem.startsWith(`suites/${name}.ts: `))).toMatch(cause);
    expect(stderr).toContain(`error: suites/${name}.ts: `);
  }
  expect(all).not.toMatch(/\n\s+at /);
});

test.each([
  [["a", "a"], /has two cases named 'a'/],
  [["a/b", "a:b"], /'s\/a\/b' and 's\/a:b' would share/],
  [["a/b", "A/B"], /would share the baseline/],
])("the cases %j are refused before anything runs", async (names, message) => {
  const p = project({
    "suites/s.ts": suiteFile(`agent: () => 1, cases: ${JSON.stringify(names.map((name) => ({ name })))}`),
  });
  expect(await p.run("record")).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
  expect(p.exists(".agentprdiff")).toBe(false);
});

test("record and check are functions that print nothing and leave the process as they found it", async () => {
  const p = project({
    "suites/s.ts": esm("file"),
    "script.mjs": `
      import { check, contains, record, suite } from ${JSON.stringify(pathToFileURL(join(CHECKOUT, "dist/index.js")).href)};
      const state = () => [process.exit, process.stdout.write, process.listenerCount("uncaughtException")];
      const before = state();
      let answer = "ok";
      const suites = [suite({ name: "s", agent: () => answer, cases: [{ name: "a", expect: [contains("ok")] }] })];
      const recorded = await record({ suites });
      answer = "no";
      const [checked, fromFiles] = await Promise.all([check({ suites }), check({ files: ["suites"], strict: true })]);
      const refusal = await check({ suites, cases: ["zzz"] }).catch((error) => error.message.split("\\n")[0]);
      const isRestored = state().every((value, at) => value === before[at]);
      console.log(JSON.stringify([recorded.exitCode, checked.exitCode, checked.report.cases[0].outcome, checked.text.includes("contains('ok')"), fromFiles.exitCode, refusal, isRestored]));`,
  });
  const { stdout, stderr } = await p.run([], { command: [process.execPath, "script.mjs"] });
  expect([JSON.parse(stdout), stderr]).toEqual([
    [0, 1, "regression", true, 1, "no cases matched --case/--skip filters.", true],
    "",
  ]);
});

test("suites share their helpers, know their own URL, and may still await in a block", async () => {
  const counted = (name, more = "") =>
    suiteFile(
      `agent: () => [count(), import.meta.url.includes("/${name}.ts")], concurrency: 1, cases: [{ name: "a" }]`,
      {
        name,
        before: `import { count } from "./_count.js"; ${more}`,
      },
    );
  const p = project({
    "suites/_count.ts": "let calls: number = 0;\nexport const count = () => ++calls;",
    "suites/one.ts": counted("one"),
    "suites/two.ts": counted("two"),
    "late/_count.ts": "export const count = () => 7;",
    "late/late.ts": counted("late", "if (true) {\n  await 0;\n}"),
  });
  const outputs = async (folder) => (await p.report(`check ${folder}`)).report.cases.map(({ trace }) => trace.output);
  expect([await outputs("suites"), await outputs("late")]).toEqual([
    [
      [1, true],
      [2, true],
    ],
    [[7, true]],
  ]);
});

test("an ES module shares a CommonJS .ts file's state and gets its default export, and --json holds nothing that a child printed", async () => {
  const before = `import answer, { state } from "../agent.js"; import { state as again } from "../index.js"; import plain from "../plain.cts"; import other from "../other.cjs";
    import { execSync, spawn } from "node:child_process"; import { writeSync } from "node:fs";
    execSync("echo one", { stdio: "inherit" });
    writeSync(1, "two");
    const child = () => new Promise((done) => spawn("echo three", { shell: true, stdio: [0, process.stdout] }).on("close", done));`;
  const agent = "async () => (await child(), [answer(), plain(), other === state && again === state])";
  const p = project({
    "package.json": "{}",
    "agent.ts": 'export const state = {}; export default (): string => "ok";',
    "index.ts": 'export * from "./agent"; export type Unused = 1;',
    "plain.cts": 'module.exports = (): string => "plain";',
    "other.cjs": 'module.exports = require("./agent.ts").state;',
    "suites/s.mts": suiteFile(`agent: ${agent}, cases: [{ name: "a" }]`, { before }),
  });
  const { stdout, stderr } = await p.run("check --json");
  expect(JSON.parse(stdout).cases[0]?.trace.output, stderr).toEqual(["ok", "plain", true]);
  expect(stderr).toMatch(/one\s+two.*three/s);
});
