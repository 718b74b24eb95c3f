// Ways in which a loss could become what is expected with nobody's consent.
import { expect, test } from "vitest";
import { computeVerdict } from "../../../src/compare/verdict.js";
import { health } from "../../../src/features/health/health.js";
import { suite } from "../../../src/index.js";
import { readRun, runFolder } from "../../../src/store/runs.js";
import { outcomesOf } from "../../support/in-process.js";
import { nightlyProject } from "../../support/nights.js";

const known = ({ run }) => run.cases.map(({ evidence }) => evidence?.count.known);
const all = (trials) => ({ passed: trials, trials });
const searching = (limit) => (trace) => trace.recordToolCall({ name: "search", arguments: { limit } });

async function afterAMonth(names) {
  const repo = nightlyProject(names);
  repo.world.after = searching(10);
  // Wording that varies lets a later `record` find nothing new in a failure.
  repo.world.answer = (_input, trial) => `yes ${trial}`;
  await repo.record();
  await repo.check({ repeats: 30 });
  return repo;
}

test("an action that changed on a night which a limit cut short is still held on the next", async () => {
  const repo = await afterAMonth(["a"]);
  repo.world.after = searching(99);
  expect((await repo.check({ maxRuns: 1 })).exit_code).toBe(2);
  expect((await repo.check()).cases[0].changed_action).toMatch(/limit was 10 in all 35 earlier trials/);
});

test("a failure that a limit left undecided is expected only once the resumed run has settled it", async () => {
  const repo = await afterAMonth(["a"]);
  repo.world.answer = (_input, trial) => (trial === 0 ? "no" : "yes");
  await repo.check({ maxRuns: 1 });
  expect((await health(repo.options())).cases[0].rate).toMatchObject({ passed: 35, trials: 36 });
  expect(outcomesOf(await repo.check({ resume: true }))).toEqual(["flaky"]);
  await repo.check({ maxRuns: 1 });
  expect(known(await repo.check())).toEqual([{ passed: 35, trials: 36 }]);
});

test("a plain record lowers nothing, whether it leaves the baseline alone or stores many worse trials", async () => {
  const repo = await afterAMonth(["a", "b"]);
  repo.world.answer = (input, trial) => (input === "ask a" && trial % 5 < 2 ? "no" : "yes");
  const { run } = await repo.record();
  expect(run.cases.map(({ written }) => written)).toEqual(["unchanged", "unchanged"]);
  expect(known(await repo.check({ base: "main" }))).toEqual([all(35), all(40)]);

  await repo.record({ repeats: 30, cases: ["a"] });
  expect((await health(repo.options())).cases[0].trend.direction).not.toBe("rising");
  const night = await repo.check();
  expect([outcomesOf(night), known(night)[0]]).toEqual([["regression", "pass"], all(30)]);
  expect(night.suite_test.expected).toBe(2);
});

test("recording one failed trial makes no known failure of a case that its history shows passing, but a reason does", async () => {
  const repo = await afterAMonth(["a"]);
  const suites = repo.options().suites.map((one) => suite({ ...one, allowKnownFailures: true }));
  repo.world.answer = () => "no";
  await repo.record({ suites, repeats: 1 });
  expect(outcomesOf(await repo.check({ suites }))).toEqual(["regression"]);
  repo.git("update-ref", "refs/aside", "refs/agentprdiff/evidence");
  repo.git("update-ref", "-d", "refs/agentprdiff/evidence");
  await repo.record({ suites, repeats: 1, cases: ["a"], reason: "The service is gone" });
  repo.git("update-ref", "refs/agentprdiff/evidence", "refs/aside");
  expect((await repo.check({ suites })).exit_code).toBe(0);
});

test("the history holds no name that a model made up for a tool", async () => {
  const repo = nightlyProject(["a"]);
  await repo.record();
  repo.world.after = (trace) => trace.recordToolCall({ name: "tell Zelda" });
  expect((await repo.check()).run.history.added).toBe(1);
  expect(repo.git("log", "-p", "refs/agentprdiff/evidence")).not.toContain("Zelda");
});

test("under --base, the trials that a branch recorded are held to the history, and a reason accepts them", async () => {
  const repo = await afterAMonth(["a"]);
  repo.git("checkout", "-q", "-b", "edit");
  repo.world.prompt = "Be kind.";
  const pull = async (failures, options) => {
    repo.world.answer = (_input, trial) => (trial < failures ? "no" : "yes");
    await repo.record({ force: true, ...options });
    return repo.check({ base: "main", replay: true });
  };
  // This suite can't be replayed, so only its recorded counts are judged.
  expect(outcomesOf(await pull(1))).toEqual(["skipped"]);
  const red = await pull(3);
  expect([red.exit_code, red.cases[0].summary]).toEqual([1, "passed 35/35, now recorded as 2/5"]);
  expect(computeVerdict(readRun(runFolder(repo.root, red.run.id))).exit_code).toBe(1);
  expect(outcomesOf(await pull(3, { cases: ["a"], reason: "Kindness is worth it" }))).toEqual(["skipped"]);
});
