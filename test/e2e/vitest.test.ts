import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { accept } from "../../src/features/ui/decide.js";
import { runPages } from "../../src/features/ui/run-page.js";
import { listedRuns } from "../../src/features/ui/saved-runs.js";
import { refundAgent, runnerProject } from "../support/test-runners.js";

const NOTHING = { model: 0, shop: [] };
const REASON = ["--reason", "Amounts are in cents now"];

const matcherFile = (tests) => `
import "agentprdiff/vitest";
import { contains } from "agentprdiff";
import { describe, expect, test, vi } from "vitest";
import { agent } from "./agent.js";
${tests}
`;
const refunds = (name, order, options = "") =>
  `test("${name}", () => expect(() => agent("${order}")).toMatchAgentBaseline(${options}), 60_000);`;
const suiteFile = (names = ["small", "large"], more = "") => `
import { contains, suite } from "agentprdiff";
import { agent } from "../agent.js";
export const billing = suite({
  name: "billing", agent, expect: [contains("Refunded")], ${more}
  cases: ${JSON.stringify(names)}.map((name) => ({ name, input: "order " + name })),
});
`;
const SUITE_TEST = `
import { describeSuite } from "agentprdiff/vitest";
import { billing } from "./suites/billing.js";
describeSuite(billing);
`;
const FILES = {
  "agent.js": refundAgent(),
  "suites/billing.js": suiteFile(),
  "billing.test.js": SUITE_TEST,
  "a.test.js": matcherFile(`describe("shop", () => { ${refunds("first", "A1")} ${refunds("second", "A2")} });`),
};
const ONE_MATCHER = { "agent.js": refundAgent(), "a.test.js": matcherFile(refunds("first", "A1")) };
const all = (status) => ({ small: status, large: status, first: status, second: status });
const ALL_CASES = ["a.test.js/shop > first", "a.test.js/shop > second", "billing/small", "billing/large"];

async function recorded(files) {
  const app = await runnerProject("vitest", files);
  const { code, all } = await app.live(["-u"]);
  expect(code, all).toBe(0);
  app.commit();
  app.traffic();
  return app;
}

test("tests in several workers record, replay with no key, and make one saved run", async () => {
  const app = await recorded(FILES);
  expect(app.baselines()).toHaveLength(4);
  for (const pool of ["forks", "threads"]) {
    const replayed = await app.replay([`--pool=${pool}`, "--maxWorkers=2"], { CI: "true" });
    expect(replayed.statuses, replayed.all).toEqual(all("passed"));
    expect(replayed.code).toBe(0);
    expect(await app.lastRun()).toEqual(ALL_CASES.map((name) => `${name}: pass`));
  }
  expect(app.list(".agentprdiff/runs").filter((file) => /^[^/]+\/@run\.json$/.test(file))).toHaveLength(3);
  const byCommand = await app.report("check --replay --base main");
  expect([byCommand.code, byCommand.outcomes], byCommand.all).toEqual([0, { small: "pass", large: "pass" }]);
  expect(app.traffic()).toEqual(NOTHING);

  expect((await app.live(["-u"])).code).toBe(0);
  expect(app.status()).toBe("");
});

test("-t runs only the cases that match, and makes no other baseline obsolete", async () => {
  const app = await recorded(FILES);
  const { statuses } = await app.live(["-t", "large|^(shop (> )?second)$"]);
  expect(statuses).toEqual({ small: "skipped", large: "passed", first: "skipped", second: "passed" });
  expect(app.traffic().model).toBe(2);
  expect((await app.run("prune --all-suites", { env: app.keys })).code).toBe(0);
  expect(app.status()).toBe("");
});

test("a missing baseline fails, CI writes none even with -u, and accept saves the run's traces", async () => {
  const app = await runnerProject("vitest", FILES);
  const { statuses, messages } = await app.live(["-u"], { CI: "true" });
  expect(statuses).toEqual(all("failed"));
  expect(messages.first).toContain("it has no baseline");
  expect(messages.first).toContain("npx vitest run a.test.js -t '^(shop (> )?first)$' -u");
  expect(messages.first).toContain("-u was not obeyed");
  expect(app.baselines()).toEqual([]);

  expect((await app.run("accept")).stdout).toContain("4 baselines written");
  app.traffic();
  const replayed = await app.replay();
  expect(replayed.statuses, replayed.all).toEqual(all("passed"));
  expect(app.traffic()).toEqual(NOTHING);
});

test("a changed write fails under replay, under -u and against the base, until it is accepted by name", async () => {
  const app = await recorded(ONE_MATCHER);
  app.git("checkout", "-qb", "cents");
  app.write({ "agent.js": refundAgent({ amount: 7050 }) });
  const replayed = await app.replay();
  expect(replayed.messages.first).toMatch(/70\.5.*7050/s);
  expect(replayed.messages.first).toContain("AGENTPRDIFF_ALLOW_WRITES=1 npx vitest run a.test.js");
  expect((await app.run("report --format markdown")).stdout).toContain("7050");
  const held = await app.live(["-u"], { AGENTPRDIFF_REPLAY: "1" });
  expect([held.statuses.first, app.traffic(), app.status()]).toEqual(["failed", NOTHING, " M agent.js\n"]);

  const updated = await app.live(["-u", "--retry=1"]);
  expect(updated.code).toBe(1);
  expect(updated.messages.first).toMatch(/-u alone doesn't accept this.*7050.*accept --case a\.test\.js\/first/s);
  const againstBase = await app.replay([], { AGENTPRDIFF_BASE: "main" });
  expect(againstBase.messages.first).toContain("7050");

  const accepted = await app.run(["accept", "--case", "a.test.js/first", ...REASON, "--base", "main"]);
  expect(accepted.code, accepted.all).toBe(0);
  const after = await app.replay([], { AGENTPRDIFF_BASE: "main" });
  expect(after.code, after.all).toBe(0);
});

test("ui shows the tests' run, and accepts one of its cases", async () => {
  const app = await recorded(FILES);
  app.write({ "agent.js": refundAgent({ system: "You refund orders at once." }) });
  await app.live();
  const root = app.path(".agentprdiff");
  const [{ id }] = listedRuns(root);
  const { stamp, cases } = await runPages(root)(id);
  expect(cases.map(({ name }) => name)).toEqual(ALL_CASES);
  await accept(root, { run: id, stamp, cases: [cases[0]] }, { reason: "A shorter prompt" });
  const { statuses } = await app.replay();
  expect(statuses).toEqual({ ...all("failed"), first: "passed" });
});

test("-u fails on a failed assertion, again and again, until it is accepted", async () => {
  const files = { ...ONE_MATCHER, "a.test.js": matcherFile(refunds("first", "A1", '{ expect: [contains("Sorry")] }')) };
  const app = await runnerProject("vitest", files);
  for (const _ of [1, 2]) expect((await app.live(["-u"])).messages.first).toContain("contains('Sorry')");
  expect((await app.run(["accept", "--case", "first", ...REASON])).code).toBe(0);
  const after = await app.live(["-u"]);
  expect(after.code, after.all).toBe(0);
});

test("skipping or deleting a test hides nothing from the base", async () => {
  const [first, second] = [refunds("first", "A1"), refunds("second", "A2")];
  const app = await recorded({
    ...ONE_MATCHER,
    "a.test.js": matcherFile(first + second),
    "b.test.js": matcherFile(first),
  });
  app.git("checkout", "-qb", "careless");
  const check = () => app.replay([], { AGENTPRDIFF_BASE: "main" });
  app.write({ "a.test.js": matcherFile(first + refunds("second", "B9")) });
  await app.live(["-u"]);
  app.write({ "a.test.js": matcherFile(first + second.replace("test(", "test.skip(")) });
  expect((await app.replay(["a.test.js"], { AGENTPRDIFF_BASE: "main" })).messages.first).toContain("B9");
  expect((await app.replay(["b.test.js"], { AGENTPRDIFF_BASE: "main" })).code).toBe(0);
  expect(await app.run("report")).toMatchObject({ code: 1, stdout: expect.stringContaining("B9") });

  app.write({ "a.test.js": matcherFile(first) });
  expect((await check()).all).toContain("the case was removed");
  const pruned = await app.run(["prune", ...REASON]);
  expect(app.baselines(), pruned.all).toEqual(["a.test.js/first.json", "b.test.js/first.json"]);
  const after = await check();
  expect(after.code, after.all).toBe(0);
});

test("a test file that has lost its last agent test fails the report, until prune has the reason", async () => {
  const app = await recorded({ ...ONE_MATCHER, "b.test.js": matcherFile(refunds("second", "B1")) });
  app.git("checkout", "-qb", "careless");
  const report = async () => {
    const { code, all } = await app.replay([], { AGENTPRDIFF_BASE: "main" });
    expect(code, all).toBe(0);
    return app.run("report");
  };
  app.write({ "helper.js": matcherFile(refunds("second", "B1")), "b.test.js": 'import "./helper.js";' });
  expect(await report()).toMatchObject({ code: 0 });

  app.write({ "b.test.js": 'import { test } from "vitest"; test("second", () => {});' });
  expect(await report()).toMatchObject({ code: 1, stdout: expect.stringContaining("the case was removed") });
  const pruned = await app.run(["prune", ...REASON]);
  expect(app.baselines(), pruned.all).toEqual(["a.test.js/first.json"]);
  expect(await report()).toMatchObject({ code: 0 });
});

test("a retry gives an agent that got worse no second chance", async () => {
  const file = (reply) =>
    matcherFile(`test("lucky", ({ task }) =>
      expect(() => ${reply}).toMatchAgentBaseline({ expect: [contains("Yes")] }), 60_000);`);
  const app = await recorded({ ...ONE_MATCHER, "a.test.js": file('"Yes"') });
  app.write({ "a.test.js": file('(task.result.retryCount ? "Yes" : "No")') });
  expect((await app.live(["--retry=1"])).statuses).toEqual({ lucky: "failed" });
});

test("prune deletes a test's baseline only once the tests have shown that it is gone", async () => {
  const app = await recorded(FILES);
  const prune = async (...flags) => {
    const { code, all } = await app.run(["prune", ...flags], { env: app.keys });
    expect(code, all).toBe(0);
    return app.baselines().filter((file) => file.startsWith("a.test"));
  };
  const both = await prune("--all-suites");
  expect(both).toHaveLength(2);
  const without = matcherFile(`describe("shop", () => { ${refunds("first", "A1")} });`);
  app.write({ "a.test.js": without });
  await app.replay(["a.test.js"]);
  app.write({ "a.test.js": FILES["a.test.js"] });
  expect(await prune("--all-suites")).toEqual(both);

  app.write({ "a.test.js": without });
  await app.replay(["a.test.js"]);
  expect(await prune()).toEqual([both[0]]);
  rmSync(app.path("a.test.js"));
  expect(await prune()).toEqual([both[0]]);
  expect(await prune("--all-suites")).toEqual([]);
});

test("the baselines follow a renamed test file, with no call to the model", async () => {
  const app = await recorded(ONE_MATCHER);
  app.git("mv", "a.test.js", "b.test.js");
  expect((await app.replay([], { AGENTPRDIFF_BASE: "main" })).statuses).toEqual({ first: "passed" });
  expect((await app.live(["-u"])).code).toBe(0);
  expect([app.baselines(), app.traffic()]).toEqual([["b.test.js/first.json"], NOTHING]);
  expect(app.json(".agentprdiff/baselines/b.test.js/first.json").test_file).toBe("b.test.js");
});

test("replay sends nothing from a module as it loads, or from a test's own hook", async () => {
  const post = (path) => `await fetch(process.env.SHOP_URL + "${path}", { method: "POST" }).catch(() => {});`;
  const hook = `import { afterAll } from "vitest"; afterAll(async () => { ${post("/cleanup")} });`;
  const app = await recorded({
    "agent.js": refundAgent({ top: post("/hello") }),
    "a.test.js": matcherFile(hook + refunds("first", "A1")),
  });
  const { code, all } = await app.replay([], app.keys);
  expect([code, app.traffic()], all).toEqual([0, NOTHING]);
  expect(all).toContain("was made outside any agent under replay, and was not sent");
});

test("the config, .env and a setup file work, and a suite's hooks run once and can fail it", async () => {
  const hooks = `beforeAll: () => fetch(process.env.SHOP_URL + "/stock"),
    afterAll() { if (process.env.BREAK) throw new Error("no way to clean up"); },`;
  const app = await runnerProject("vitest", {
    "agent.js": refundAgent(),
    "suites/billing.js": suiteFile(undefined, hooks),
    "billing.test.js": SUITE_TEST.split("\n").toReversed().join("\n"),
    "agentprdiff.config.ts": 'export default { root: "snaps" as string };',
    "vitest.config.js": 'export default { test: { setupFiles: ["agentprdiff/vitest"] } };',
  });
  app.write({ ".env": `OPENAI_API_KEY=${app.keys.OPENAI_API_KEY}\n` });
  const first = await app.live(["-u"], { OPENAI_API_KEY: undefined });
  expect(app.traffic().shop, first.all).toEqual(["GET /stock", "POST /refunds", "POST /refunds"]);
  expect(app.list("snaps/baselines")).toContain("billing/small.json");
  rmSync(app.path(".env"));
  const broken = await app.replay([], { BREAK: "1" });
  expect([broken.code, broken.statuses], broken.all).toEqual([1, { small: "passed", large: "passed" }]);
  expect(broken.all).toContain("no way to clean up");
  expect(app.traffic()).toEqual(NOTHING);
});

test("concurrent tests, named calls and a fake date each get their own trace", async () => {
  const app = await recorded({
    ...ONE_MATCHER,
    "a.test.js": matcherFile(`
      test.concurrent.for(["C1", "C2", "C3"])("%s", { timeout: 60_000 }, async (order, { expect }) => {
        await expect(() => agent(order)).toMatchAgentBaseline();
      });
      test("twice", async () => {
        for (const name of ["T1", "T2"]) await expect(agent).toMatchAgentBaseline({ name, input: name });
      }, 60_000);
      test("frozen", async () => {
        vi.setSystemTime(0);
        await expect(() => "F1").toMatchAgentBaseline().finally(() => vi.useRealTimers());
      }, 20_000);`),
  });
  const outputs = app.baselines().map((file) => app.baseline(`.agentprdiff/baselines/${file}`).output);
  expect(outputs).toEqual(["Refunded C1.", "Refunded C2.", "Refunded C3.", "F1", "Refunded T1.", "Refunded T2."]);
  const replayed = await app.replay();
  expect([replayed.code, app.traffic()], replayed.all).toEqual([0, NOTHING]);
  expect(await app.lastRun()).toHaveLength(6);
});

test("a live run shows a change of wording, and strict fails on it", async () => {
  const file = (word) =>
    matcherFile(`test("loose", () => expect(() => "${word}").toMatchAgentBaseline(), 60_000);
      test("strict", () => expect(() => "${word}").toMatchAgentBaseline({ strict: true }), 60_000);`);
  const app = await recorded({ ...ONE_MATCHER, "a.test.js": file("Hello") });
  app.write({ "a.test.js": file("Howdy") });
  const { statuses, all } = await app.live();
  expect(statuses).toEqual({ loose: "passed", strict: "failed" });
  expect(all).toContain("a.test.js/loose: it differs from its baseline");
});

test("each misuse of the matcher fails its test, and says what to write", async () => {
  const app = await runnerProject("vitest", {
    ...ONE_MATCHER,
    "a.test.js": matcherFile(`
      const hi = () => "hi";
      test("value", () => expect("hi").toMatchAgentBaseline());
      test("negated", () => expect(hi).not.toMatchAgentBaseline());
      test("option", () => expect(hi).toMatchAgentBaseline({ expects: [] }));
      test("twin", () => expect(hi).toMatchAgentBaseline());
      test("twin", () => expect(hi).toMatchAgentBaseline());
      test("again", async () => { for (const _ of [1, 2]) await expect(hi).toMatchAgentBaseline(); }, 60_000);
      test.concurrent("shared", () => expect(hi).toMatchAgentBaseline());
      test("frozen", async () => {
        vi.useFakeTimers();
        try { await expect(hi).toMatchAgentBaseline(); } finally { vi.useRealTimers(); }
      });
      test("unawaited", () => { expect(hi).toMatchAgentBaseline().catch(() => {}); });`),
  });
  expect((await app.live(["-u"])).messages).toEqual({
    value: expect.stringContaining("Write expect(() => agent(input))"),
    negated: expect.stringContaining("can't be used with .not"),
    option: expect.stringContaining("expects"),
    twin: expect.stringContaining("two tests are named 'twin'"),
    again: expect.stringContaining("Give each call its own { name }"),
    shared: expect.stringContaining("must use its own expect"),
    frozen: expect.stringContaining("can't run under fake timers"),
    unawaited: expect.stringContaining("Await it"),
  });
});
