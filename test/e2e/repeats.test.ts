import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { baselineOf, suiteProject } from "../support/suites.js";

const before = `import { appendFileSync } from "node:fs";`;

/** Each case's variable spells its trials: `+` passes, `-` fails, `!` throws. The last letter goes on for ever. */
const scripted = (cases, more = "") =>
  suiteProject(
    `agent: (name, { trial }) => {
       appendFileSync("ran", name + " ");
       const script = env[name] ?? env.ALL ?? "+";
       const letter = script[trial] ?? script.at(-1);
       if (letter === "!") throw new Error("crash " + trial);
       return letter === "+" ? "ok" : "bad " + trial;
     },
     expect: [t.contains("ok")], ${more}
     cases: ${JSON.stringify(cases)}.map((one) => ({ input: one.name, ...one }))`,
    { before, files: { ".gitignore": "ran\n" } },
  );

function trialsRun(p) {
  const counts = {};
  for (const name of p.read("ran").trim().split(" ")) counts[name] = (counts[name] ?? 0) + 1;
  rmSync(p.path("ran"));
  return counts;
}
const named = (...names) => names.map((name) => ({ name }));

/** Each live run is evidence for the next, so a test that wants the baseline alone drops the runs so far. */
function forgetHistory(p) {
  for (const ref of p.git("for-each-ref", "--format=%(refname)", "refs/agentprdiff/").match(/\S+/g) ?? [])
    p.git("update-ref", "-d", ref);
}

test("an agent that passes and fails by turns runs four real times, and each trial keeps its own reason", async () => {
  const p = scripted(named("a"));
  const { report, stdout } = await p.report("check -n 4", { env: { a: "+-+-" } });
  expect(trialsRun(p)).toEqual({ a: 4 });
  expect(stdout).toContain("2/4");
  const trials = report.cases[0].trials.map((trial) => [
    trial.trace.output,
    trial.grader_results[0].reason.includes(trial.trace.output),
  ]);
  expect([trials[1], trials[3], report.cases[0].trace.output]).toEqual([["bad 1", true], ["bad 3", true], "bad 1"]);
  expect(p.list(".agentprdiff/runs").filter((file) => file.includes("/s/"))).toHaveLength(4);
});

test("record keeps a passing trace with the counts, and leaves them alone while results fit", async () => {
  const p = scripted(named("a", "b"), "repeats: 5,");
  expect((await p.run("record", { env: { a: "-!+++" } })).code).toBe(0);
  const stored = p.json(baselineOf("a"));
  expect(stored).toMatchObject({
    output: "ok",
    noise: { passed: 3, trials: 5, paths: [{ tools: [], passed: 3, trials: 4 }] },
  });
  expect(Object.keys(stored.noise.spread)).toEqual(["cost_usd", "tokens", "steps", "latency_ms"]);
  p.commit();
  await p.run("record", { env: { a: "++++-", b: "+" } });
  expect(p.status()).toBe("");
  expect((await p.run("record", { env: { a: "!" } })).code).toBe(1);
  expect(p.status()).toBe("");
  await p.run("record", { env: { a: "-" } });
  expect([p.status(), p.json(baselineOf("a")).noise.passed]).toEqual([` M ${baselineOf("a")}\n`, 0]);
});

test("a plain record keeps the number of trials, and --missing runs only what has no baseline", async () => {
  const p = scripted(named("a", "b"));
  await p.run("record --case a -n 3");
  trialsRun(p);
  await p.run("record --missing");
  expect(trialsRun(p)).toEqual({ b: 1 });
  expect((await p.run("record --missing")).code).toBe(0);
  await p.run("record");
  expect(trialsRun(p)).toEqual({ a: 3, b: 1 });
});

test("the gate runs each case once, and spends more only on those that failed", async () => {
  const p = scripted(named("steady", "unlucky", "broken", "never"), "allowKnownFailures: true,");
  await p.run("record -n 5", { env: { never: "-" } });
  trialsRun(p);
  const lucky = await p.report("check", { env: { unlucky: "-+", never: "-" } });
  expect([lucky.code, lucky.outcomes]).toEqual([
    0,
    { steady: "pass", unlucky: "flaky", broken: "pass", never: "fail" },
  ]);
  const counts = trialsRun(p);
  expect([counts.steady, counts.never, counts.unlucky > 1]).toEqual([1, 1, true]);

  const broken = await p.report("check", { env: { broken: "-" } });
  expect([broken.code, broken.outcomes.broken, broken.outcomes.never]).toEqual([1, "regression", "fixed"]);
  expect(broken.stdout).toContain(`passed 5/5, now 0/${trialsRun(p).broken}`);
  await p.run("review", { env: { broken: "-" } });
  expect(trialsRun(p).broken).toBe(1);
  await p.run("check -n 2");
  expect(trialsRun(p).steady).toBe(2);
});

test("a small loss over many cases is a regression of the suite, on one machine and merged from shards alike", async () => {
  const names = Array.from({ length: 30 }, (_, at) => `c${at}`);
  const p = scripted(named(...names));
  await p.run("record -n 5");
  p.commit();
  const env = Object.fromEntries(names.slice(0, 8).map((name) => [name, "-+"]));
  const whole = await p.report("check", { env });
  expect([whole.code, whole.report.summary.cases_regressed, whole.report.summary.has_regression]).toEqual([1, 0, true]);
  expect(whole.stdout).toMatch(/suite as a whole/i);

  forgetHistory(p);
  const shards = await Promise.all([1, 2, 3].map((index) => p.run(`check --shard ${index}/3`, { env })));
  expect(shards.map(({ code, stdout }) => [code, stdout.includes("/10 passed")])).toEqual(Array(3).fill([0, true]));
  const ids = p
    .list(".agentprdiff/runs")
    .filter((file) => /check.*@run/.test(file))
    .map((file) => file.split("/")[0])
    .slice(1);
  const merged = await p.run(["report", ...ids, "--format", "json"]);
  const outcomesOf = (report) => report.cases.map((one) => [one.case_name, one.outcome]);
  expect([merged.code, outcomesOf(JSON.parse(merged.stdout))]).toEqual([1, outcomesOf(whole.report)]);
  expect(JSON.parse(merged.stdout).suite_test).toEqual(whole.report.suite_test);

  expect(await p.run(["report", ...ids.slice(1)])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/shard \d\/3 is missing/),
  });
  expect(await p.run(["report", ...ids, ids[0]])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("is there twice"),
  });
  p.commit("Another");
  await p.run("check --shard 1/3");
  expect(await p.run(["report", ...ids.slice(1), "last"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("is from commit"),
  });
});

test("maxFailures and minPassRate run all the repeats and decide alone, and unscored trials are no passes", async () => {
  const p = scripted(
    [
      { name: "within", maxFailures: 1 },
      { name: "beyond", maxFailures: 1 },
      { name: "rate", minPassRate: 0.6 },
      { name: "low", minPassRate: 0.8 },
      { name: "vacuous", maxFailures: 5 },
    ],
    "repeats: 5,",
  );
  const { outcomes } = await p.report("check", { env: { ALL: "--+", within: "-+" } });
  expect(outcomes).toEqual({
    within: "flaky",
    beyond: "regression",
    rate: "flaky",
    low: "regression",
    vacuous: "error",
  });
  expect(trialsRun(p)).toEqual({ within: 5, beyond: 5, rate: 5, low: 5 });

  const unscored = suiteProject(`agent: (_, { trial }) => trial, repeats: 5, maxFailures: 1,
    cases: [{ name: "a", expect: [({ output }) => { if (output < 4) throw new Error("no"); return false; }] }]`);
  const result = await unscored.report("check");
  expect([result.code, result.outcomes.a]).toEqual([2, "error"]);
  expect(result.stdout).toContain("0/1 scored, 4 unscored");
});

test("what varied when it was recorded is no change; a prompt, a model or a new path is", async () => {
  const p = suiteProject(`repeats: 4, expect: [t.sameToolSequence()],
    agent: (paths, { trace, trial }) => {
      trace.recordLlmCall({ model: env.MODEL ?? "m", input_messages: [{ role: "system", content: env.PROMPT ?? "Help" }] });
      for (const name of env.TOOLS ?? paths[trial]) trace.recordToolCall({ name });
      return "Wording " + String(process.hrtime.bigint());
    },
    cases: [{ name: "two", input: ["ab", "ab", "ba", "ba"] }, { name: "many", input: ["ab", "ab", "ba", "c"], expect: [] }]`);
  await p.run("record");
  expect(p.json(baselineOf("two")).noise).toMatchObject({ passed: 4, varied: ["output"] });
  // The lone paths find no match among the other trials.
  expect(p.json(baselineOf("many")).noise.passed).toBe(2);
  p.commit();
  await p.run("record");
  expect(p.status()).toBe("");
  const envs = [{ TOOLS: "ba" }, { PROMPT: "Help!" }, { MODEL: "n" }];
  const results = await Promise.all(envs.map((env) => p.run("check --strict", { env })));
  expect(results.map(({ code }) => code)).toEqual([0, 1, 1]);

  p.write({ "suites/s.mjs": p.read("suites/s.mjs").replace("expect: [t.sameToolSequence()],", "") });
  await p.run("record");
  expect((await p.report("check", { env: { TOOLS: "abc" } })).outcomes).toEqual({ two: "regression", many: "pass" });
  // A new order is noise where paths vary this much, but no recorded trial called x.
  expect((await p.report("check --case many", { env: { TOOLS: "abx" } })).outcomes).toEqual({ many: "regression" });
});

test("--failed reruns what failed, and --from grades a saved run with today's graders and no agent", async () => {
  const p = scripted(named("a", "b"));
  await p.run("check", { env: { b: "-" } });
  trialsRun(p);
  p.write({ "suites/s.mjs": p.read("suites/s.mjs").replace('contains("ok")', 'contains("bad")') });
  expect((await p.report("check --from last")).outcomes).toEqual({ a: "regression", b: "new" });
  expect(await p.run(["check", "--from", ""])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--from takes"),
  });
  expect(p.exists("ran")).toBe(false);
  expect((await p.report("check --failed", { env: { a: "-" } })).outcomes).toEqual({ a: "new" });
  expect(await p.run("check --failed")).toMatchObject({ code: 2, stderr: expect.stringContaining("no case failed") });
});

test("an edit to the opening prompt is a change, however much the later prompts vary", async () => {
  const p = suiteProject(`repeats: 3, cases: [{ name: "a" }], agent: (_, { trace }) => {
    const opening = [{ role: "assistant", content: env.EXAMPLE ?? "Like so" }, { role: "user", content: env.ASK ?? "Draft it" }];
    trace.recordLlmCall({ model: "m", input_messages: opening });
    trace.recordLlmCall({ model: "m", input_messages: [{ role: "user", content: "Polish: " + String(process.hrtime.bigint()) }] });
  }`);
  await p.run("record");
  const results = await Promise.all(
    [{}, { ASK: "Write it" }, { EXAMPLE: "Or so" }].map((env) => p.run("check --strict", { env })),
  );
  expect(results.map(({ code }) => code)).toEqual([0, 1, 1]);
});

test("--from gives no verdict that the saved trials can't bear", async () => {
  const p = scripted(named("a", "b"));
  await p.run("record -n 5");
  await p.run("check --max-runs 1", { env: { a: "-" } });
  expect(await p.report("check --from last")).toMatchObject({ code: 2, outcomes: { a: "error", b: "error" } });
});

test("--resume refuses to drop cases, reruns one whose input changed, and keeps record's reason", async () => {
  const p = scripted(named("a", "b", "c"), "concurrency: 1,");
  p.commit();
  await p.run("check --max-runs 2");
  expect(await p.run("check --resume --case s/c")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("the whole run"),
  });
  trialsRun(p);
  p.write({ "suites/s.mjs": p.read("suites/s.mjs").replace('{"name":"a"}', '{"name":"a","input":"z"}') });
  const { stdout } = await p.run("check --resume");
  expect([trialsRun(p), stdout]).toEqual([
    { z: 1, c: 1 },
    expect.stringContaining("before these files changed: suites/s.mjs"),
  ]);
  await p.run("record --reason why --max-runs 1");
  await p.run("record --resume");
  expect(p.json(baselineOf("c")).reason).toBe("why");
});
