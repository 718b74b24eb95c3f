import { expect, test } from "vitest";
import { health } from "../../src/features/health/health.js";
import { contains, suite } from "../../src/index.js";
import { nightlyProject } from "../support/nights.js";
import { project } from "../support/project.js";

const healthOf = (repo) => health(repo.options());
const titles = ({ findings }) => findings.map(({ title }) => title);

test("a case's rate, flakiness and cost count each recorded and later trial once", async () => {
  const repo = nightlyProject();
  repo.world.answer = (input, trial) => (input === "ask b" && trial % 5 === 4 ? "no" : "yes");
  await repo.record();
  const fresh = await healthOf(repo);
  expect(fresh).toMatchObject({ runs: 0, alpha: 0.05, points: [], cost_usd: 0.02, rate: { passed: 9, trials: 10 } });
  expect(fresh.cases).toMatchObject([
    { case_name: "b", trend: null, flakiness: 0.4 },
    { case_name: "a", trend: null, flakiness: 0 },
  ]);

  await repo.check({ repeats: 30 });
  const later = await healthOf(repo);
  expect(later).toMatchObject({ runs: 1, alpha: 0.01, points: [{ passed: 54, trials: 60, cost_usd: 0.01 }] });
  const [b, a] = later.cases;
  expect([b.rate, b.trend]).toMatchObject([{ passed: 28, trials: 35 }, { direction: "steady" }]);
  expect([b.rate.low, b.rate.high].map((end) => end.toFixed(3))).toEqual(["0.641", "0.900"]);
  // A first trial that passes ends the case, so half is the most that one check can catch.
  expect(a.caught.broken).toBe(1);
  expect(a.caught.halved).toBeGreaterThan(fresh.cases[1].caught.halved);
  expect(a.caught.halved).toBeLessThanOrEqual(0.5);
  expect([titles(later), repo.status()]).toEqual([["What it detects"], ""]);
});

test("a case that has fallen comes first with its date, and one that was mended is rising", async () => {
  const repo = nightlyProject(["a", "b", "c"]);
  repo.world.answer = (input, trial) => (input === "ask c" && trial > 0 ? "no" : "yes");
  await repo.record({ repeats: 10 });
  repo.world.answer = (input, trial) => (input === "ask b" && trial % 3 > 0 ? "no" : "yes");
  const { run } = await repo.check({ repeats: 12 });
  const result = await healthOf(repo);
  const since = run.started_at.slice(0, 10);
  expect(result.cases.map(({ case_name, trend }) => [case_name, trend])).toEqual([
    ["b", { direction: "falling", since, before: 1, after: 4 / 12 }],
    ["c", { direction: "rising", since, before: 0.1, after: 1 }],
    ["a", { direction: "steady" }],
  ]);
  expect(result.findings[0]).toEqual({ tone: "bad", title: "Falling", text: `s/b, 100% → 33% since ${since}` });
});

test("a case of one recorded trial is flaky if it fails on some nights, though each of those was red", async () => {
  const repo = nightlyProject(["a"]);
  await repo.record({ repeats: 1 });
  for (const answer of ["no", "yes", "no"]) {
    repo.world.answer = () => answer;
    await repo.check();
  }
  expect((await healthOf(repo)).cases).toMatchObject([{ rate: { passed: 2, trials: 4 }, flakiness: 4 / 6 }]);
});

test("a tool counts as called if any recorded or later trial called it", async () => {
  const repo = nightlyProject(["a"]);
  const defined = (name) => ({ name, parameters: {} });
  const tools = [...["often", "rarely", "later", "handoff", "never"].map(defined), { name: "web_search" }];
  tools.push({ name: "crm", type: "namespace", tools: [defined("find"), defined("erase")] });
  const agent = (_, { trace, trial }) => {
    const tool_calls = [{ name: "handoff" }, { name: "find", namespace: "crm" }];
    trace.recordLlmCall({ provider: "p", model: "m", tools, tool_calls });
    for (const name of ["often", ...({ 3: ["rarely"], 7: ["later"] }[trial] ?? [])]) trace.recordToolCall({ name });
    return "yes";
  };
  const suites = [suite({ name: "s", agent, replay: false, cases: [{ name: "a", expect: [contains("yes")] }] })];
  await repo.record({ suites });
  expect((await health({ root: repo.root, suites })).uncalled_tools).toEqual(["crm.erase", "later", "never"]);
  await repo.check({ suites, repeats: 8 });
  expect((await health({ root: repo.root, suites })).uncalled_tools).toEqual(["crm.erase", "never"]);
});

test("the command runs no case, and names what has no assertion, no baseline or no chance of being caught", async () => {
  const suiteWith = (body, more) => `
    import { contains, suite } from "agentprdiff";
    export default suite({ name: "s", agent: (input) => { ${body} }, cases: [
      { name: "bare\\u001b[31m", input: "yes" },
      { name: "failing", input: "no", expect: [contains("yes")] },
      { name: "ruled", input: "yes", repeats: 4, maxFailures: 2, expect: [contains("yes")] },
      ${more}
    ] });`;
  const app = project({ "suites/s.ts": suiteWith("return input", "") });
  await app.run("record");
  app.write({ "suites/s.ts": suiteWith("process.exit(9)", '{ name: "new", expect: [contains("yes")] }') });
  const result = JSON.parse((await app.run("health --json")).stdout);
  expect(result).toMatchObject({ without_baseline: ["s/new"], uncalled_tools: null, suite_loss: null });
  const caught = result.cases.map((one) => one.caught && [one.caught.broken, Number(one.caught.halved.toFixed(4))]);
  // The last needs three failures of four, each at even odds.
  expect(caught).toEqual([null, [1, 0.5], [1, 5 / 16]]);

  app.write({ ".agentprdiff/baselines/s/ruled.json": "{" });
  const { code, stdout, stderr } = await app.run("health");
  expect(stdout).toMatch(/Never passed\s+s\/failing\s+No assertion\s+s\/bare.*\s+No baseline\s+s\/new\n/);
  expect(stdout).not.toContain("\u001b");
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^error: s\/ruled: .*ruled\.json/)]);
});
