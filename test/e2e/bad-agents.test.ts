import { chmodSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { BIN, project } from "../support/project.js";
import { baselineOf, printed, suiteProject } from "../support/suites.js";

const wait = "const wait = (ms) => new Promise((done) => setTimeout(done, ms));";

test("an agent that throws, hangs, never settles, exits or leaves a rejection fails alone", async () => {
  const p = suiteProject(
    `agent: (act, context) => act(context), cases: [
      { name: "throws", input: () => { throw { code: 7 }; } },
      { name: "hangs", timeoutMs: 50, input: () => wait(60_000) },
      { name: "never", timeoutMs: Infinity, input: () => new Promise(() => {}) },
      { name: "exits", input: () => { try { process.exit(0); } catch {} return "fine"; } },
      { name: "timer", input: async () => { setTimeout(() => { throw new TypeError("in a timer"); }); await wait(100); } },
      { name: "floating", input: () => void Promise.reject(new Error("unhandled")) },
      { name: "computes", timeoutMs: 20, input: () => { for (const until = Date.now() + 40; Date.now() < until; ); } },
      { name: "patient", timeoutMs: 2 ** 31, input: () => wait(30) },
    ].filter(({ name }) => (name === "never") === Boolean(env.NEVER))`,
    { before: wait },
  );
  const errorsOf = ({ report }) => Object.fromEntries(report.cases.map((one) => [one.case_name, one.trace.error]));
  const result = await p.report("check");
  expect([result.code, errorsOf(result)]).toEqual([
    1,
    {
      throws: 'Error: {"code":7}',
      hangs: "TimeoutError: the agent did not finish within 50 ms",
      exits: "ExitError: process.exit(0) was called",
      timer: "TypeError: in a timer",
      floating: "Error: unhandled",
      computes: "TimeoutError: the agent did not finish within 20 ms",
      patient: null,
    },
  ]);
  const never = await p.report("check", { env: { NEVER: "1" } });
  expect([never.code, errorsOf(never).never]).toEqual([1, expect.stringContaining("can never settle")]);
});

test("a rejection that comes after its case has ended names the case, and loses nothing", async () => {
  const p = suiteProject(
    `concurrency: 1, agent: (late) => late ? void released.then(() => { throw new Error("too late"); }) : wait(20, release()),
     cases: [{ name: "early", input: true }, { name: "next", input: false }]`,
    { before: `${wait} let release; const released = new Promise((done) => (release = done));` },
  );
  const { code, all } = await p.run("record");
  expect([code, p.list(".agentprdiff/baselines")]).toEqual([2, ["s/early.json", "s/next.json"]]);
  expect(all).toContain("s/early: an error came after the agent had returned: Error: too late");
});

test("a synchronous endless loop ends the run, names its case, and keeps what finished", async () => {
  const p = suiteProject(`concurrency: 1, agent: (spins) => { while (spins); },
    cases: [{ name: "first", input: false }, { name: "spins", input: true, timeoutMs: 100 }, { name: "last", input: false }]`);
  const { code, stderr } = await p.run("record");
  expect([code, p.list(".agentprdiff/baselines")]).toEqual([2, ["s/first.json"]]);
  expect(stderr).toMatch(/error: s\/spins timed out after 100 ms in synchronous code[^\n]*\n$/);
  const saved = JSON.parse((await p.run("report --format json")).stdout);
  expect(saved.cases.map((one) => one.outcome)).toEqual(["new", "regression", "skipped"]);
});

test("a hook that throws is an error, never a failure of the agent", async () => {
  const p = suiteProject(`agent: () => 1, cases: [{ name: "a" }], [env.HOOK]: () => { throw new Error("no server"); }`);
  for (const HOOK of ["beforeAll", "beforeEach", "afterEach", "afterAll"]) {
    const { code, all, report } = await p.report("check", { env: { HOOK } });
    expect([code, report.summary.has_regression]).toEqual([2, false]);
    expect(all).toContain(`${HOOK} threw Error: no server`);
  }
});

test("what JSON can't hold is stored steadily, and escape codes never reach the terminal", async () => {
  const p = suiteProject(`agent: (_, { trace }) => {
      const args = { list: [1] };
      trace.recordToolCall({ name: "odd\\u001b[2J", arguments: args });
      args.list.push(2);
      const cycle = { big: 10n, map: new Map([[1, NaN]]), error: new TypeError("x"), lone: "\\ud800", bytes: Buffer.from("hi"), none: undefined };
      console.log("\\u001b]0;title\\u0007");
      return Object.assign(cycle, { cycle, text: env.TEXT });
    }, cases: [{ name: "a\\u001b[31m", expect: [t.sameOutput()] }]`);
  await p.run("record");
  expect(p.json(baselineOf("a__31m"))).toMatchObject({
    output: {
      big: "10",
      map: { 1: "NaN" },
      error: "TypeError: x",
      lone: "\uFFFD",
      bytes: { bytes: 2 },
      cycle: "[Circular]",
    },
    tool_calls: [{ arguments: { list: [1] } }],
  });
  expect((await p.run("check")).code).toBe(0);
  const env = { TEXT: "\u001b[2J\u009b1m" };
  const results = [
    await p.run("review", { env }),
    await p.run("check --list"),
    await p.run("accept"),
    await p.run(["diff", "s", "a\u001b[31m"]),
  ];
  for (const { all } of results) expect(all.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  expect(JSON.parse(results[3].stdout).output.text).toBe(env.TEXT);
});

test("a broken baseline is that case's error, names the file and the fix, and is left as it is", async () => {
  const p = suiteProject(
    `agent: () => 1, cases: ["conflict", "cut", "empty", "shape", "newer", "good"].map((name) => ({ name }))`,
  );
  await p.run("record");
  const text = p.read(baselineOf("good"));
  const broken = {
    conflict: [
      text.replace('  "output"', '<<<<<<< HEAD\n  "output"'),
      /conflict\.json: line 5 has a merge conflict marker/,
    ],
    cut: [text.slice(0, 100), /cut\.json: it is cut short\. Restore the file from git/],
    empty: ["", /empty\.json: it is empty/],
    shape: [text.replace('"llm_calls": []', '"llm_calls": 3'), /shape\.json: llm_calls must be a list of objects/],
    newer: [
      text.replace('"format_version": 2', '"format_version": 99'),
      /newer\.json: it has format version 99.*Upgrade/,
    ],
  };
  for (const [name, [content]] of Object.entries(broken)) p.write({ [baselineOf(name)]: content });
  p.commit();
  for (const command of ["check", "record"]) {
    const { code, report, outcomes } = await p.report(command);
    expect([code, outcomes.good, p.status()]).toEqual([2, "pass", ""]);
    for (const [name, [, message]] of Object.entries(broken)) {
      expect(JSON.stringify(report.cases.find((one) => one.case_name === name))).toMatch(message);
    }
  }
  await p.run("record --force");
  expect((await p.report("check")).outcomes).toMatchObject({
    conflict: "pass",
    cut: "pass",
    shape: "pass",
    newer: "error",
  });
});

test("a root that can't be written is refused before any trial is paid for", async () => {
  const p = suiteProject(`agent: () => writeFileSync("ran", ""), cases: [{ name: "a" }]`, {
    before: 'import { writeFileSync } from "node:fs";',
    files: { file: "", "locked/.keep": "" },
  });
  expect(await p.run("record --root file")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^error: cannot \w+ file\/.*: a file stands/),
  });
  chmodSync(p.path("locked"), 0o555);
  // Root writes anywhere, unless it gives that right up.
  const asUser =
    process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] : [];
  const result = await p.run("record --root locked", { command: [...asUser, process.execPath, BIN] });
  chmodSync(p.path("locked"), 0o755);
  if (process.platform !== "win32")
    expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(/locked\/baselines: permission denied/) });
  expect(p.exists("ran")).toBe(process.platform === "win32");
});

test("a closed pipe loses no baseline and keeps the exit code", async () => {
  const p = suiteProject(
    `agent: () => 1, cases: Array.from({ length: 50 }, (_, at) => ({ name: "c" + at, expect: [() => !env.BAD] }))`,
  );
  for (const [command, env, expected] of [
    ["record", {}, 0],
    ["check", { BAD: "1" }, 1],
  ]) {
    const { child, done } = p.start(command, { env });
    child.stdout.destroy();
    child.stderr.destroy();
    expect((await done).code).toBe(expected);
  }
  expect(p.list(".agentprdiff/baselines")).toHaveLength(50);
});

const COUNTED = `concurrency: 1, cases: ["a", "b", "c"].map((name) => ({ name, input: name })),
  agent: async (name) => { appendFileSync("ran", name); if (name === env.STUCK) await wait(60_000); return name; }`;
const counting = { before: `import { appendFileSync } from "node:fs"; ${wait}` };

test.skipIf(process.platform === "win32").each([
  ["SIGINT", { code: 130 }],
  ["SIGKILL", { signal: "SIGKILL" }],
])("after %s, --resume pays for no finished trial again", async (signal, ending) => {
  const p = suiteProject(COUNTED, counting);
  const running = p.start("record", { env: { STUCK: "b" } });
  await printed(running, /s\/a/);
  running.child.kill(signal);
  expect(await running.done).toMatchObject(ending);
  expect(p.list(".agentprdiff/baselines")).toEqual(["s/a.json"]);
  rmSync(p.path("ran"));
  const { code, report } = await p.report("record --resume");
  expect([code, report.summary.cases_total, p.read("ran")]).toEqual([0, 3, "bc"]);
  expect(await p.run("record --resume")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("nothing to resume"),
  });
});

test("an agent that blocks is on its own clock alone, and a slow grader ends no run", async () => {
  const p = suiteProject(
    `agent: (ms) => (ms ? block(ms) : wait(50)), cases: [
      ...Array.from({ length: 6 }, (_, at) => ({ name: "c" + at, input: 100, expect: [() => ++finished === at + 1 && started === finished] })),
      { name: "waits", input: 0, timeoutMs: 1000 },
      { name: "graded", input: 1, expect: [() => block(2200)] },
    ]`,
    {
      before: `${wait} let started = 0, finished = 0; const block = (ms) => Boolean(++started, Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms));`,
    },
  );
  const { report } = await p.report("check");
  expect(report.cases.filter((one) => one.case_name !== "waits").map((one) => one.outcome)).toEqual(
    Array(7).fill("new"),
  );
});

test("a stream, a verdict that is none, odd fields and a change of folder never pass or land in silence", async () => {
  const p = suiteProject(`agent: (act, context) => act(context), cases: [
    { name: "stream", input: async function* () { yield "x"; }, expect: [t.notContains("x")] },
    { name: "verdict", input: () => 1, expect: [{ name: "mine", grade: () => ({ status: "failed", reason: "" }) }] },
    { name: "odd", input: ({ trace }) => {
      process.chdir("suites");
      trace.recordLlmCall({ model: "m", timestamp: 5, parameters: "hot", tools: ["a"] });
      trace.recordToolCall({ name: "t", error: { code: 404 } });
    } },
  ]`);
  expect((await p.report("record")).outcomes).toEqual({ stream: "fail", verdict: "error", odd: "new" });
  expect(p.list(".agentprdiff/baselines")).toEqual(["s/odd.json", "s/stream.json"]);
  expect((await p.report("check --case odd")).outcomes).toEqual({ odd: "pass" });
});

test("a timeout holds while the suite has faked the timers", async () => {
  const repo = project({
    "suites/s.mjs": `import { mock } from "node:test";
      import { suite } from "agentprdiff";
      const agent = () => new Promise(() => setInterval(() => {}, 1000));
      const beforeAll = () => mock.timers.enable({ apis: ["setTimeout"] });
      export default suite({ name: "s", agent, beforeAll, timeoutMs: 50, cases: [{ name: "c" }] });`,
  });
  const [{ trace }] = (await repo.report("check")).report.cases;
  expect(trace.error).toBe("TimeoutError: the agent did not finish within 50 ms");
});
