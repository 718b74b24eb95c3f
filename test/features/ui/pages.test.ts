import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { caseHistory } from "../../../src/features/ui/case-history.js";
import { comparisonPage } from "../../../src/features/ui/comparison.js";
import { reject } from "../../../src/features/ui/decide.js";
import { planRerun } from "../../../src/features/ui/rerun.js";
import { runPages } from "../../../src/features/ui/run-page.js";
import { RunSummaries } from "../../../src/features/ui/run-summaries.js";
import { listedRuns, revisionOf } from "../../../src/features/ui/saved-runs.js";
import { contains } from "../../../src/index.js";
import { inProcess } from "../../support/in-process.js";
import { BOOKED, committedPullRequest } from "../../support/ui.js";

const casesNamed = (...names) => names.map((name) => ({ name, input: name }));

test("a run that goes on shows the cases so far with no verdict, and can't be decided on", async () => {
  const app = inProcess();
  const cases = casesNamed("one", "two");
  await app.record({ cases, agent: () => "old" });
  let [reach, release] = [() => {}, (_: string) => {}];
  const reached = new Promise<void>((resolve) => (reach = resolve));
  const agent = (input) => {
    if (input === "one") return "old";
    reach();
    return new Promise((resolve) => (release = resolve));
  };
  const checking = app.check({ cases, agent }, { concurrency: 1 });
  await reached;

  const runPage = runPages(app.root);
  const [{ id, is_running }] = listedRuns(app.root);
  const [{ page, progress, stamp }, revision] = [await runPage(id), revisionOf(app.root, id)];
  expect([is_running, progress]).toEqual([true, { done: 1, cases: 2 }]);
  expect(page).toMatchObject({ headline: "Running: 1 of 2 cases so far", tone: "plain", notices: [] });
  await expect(reject(app.root, { run: id, stamp, cases: [] })).rejects.toThrow("still going on");

  release("new");
  await checking;
  expect(listedRuns(app.root)[0].is_running).toBe(false);
  expect(revisionOf(app.root, id)).not.toBe(revision);
  expect((await runPage(id)).cases.map(({ state }) => state)).toEqual(["quiet", "open"]);
});

test("any two of runs, refs and the working tree are compared alike", async () => {
  const pr = await committedPullRequest();
  const [old, edited] = [(await pr.check({ edited: false })).run.id, (await pr.check()).run.id];
  pr.git("switch", "-qc", "edit");
  await pr.record();
  pr.commit();
  const headline = async (from, to) => (await comparisonPage(pr.root, from, to)).headline;
  for (const [from, to] of [
    [old, edited],
    ["main", "edit"],
    ["main...", "."],
    ["main", edited],
    [old, "HEAD"],
  ])
    expect(await headline(from, to)).toMatch(/^1 prompt edit · 2 cases act differently · 1 acts the same/);
  expect(await headline(edited, ".")).toBe("No differences");
  await expect(headline("mian", ".")).rejects.toThrow("git knows no commit 'mian'");

  const one = await comparisonPage(pr.root, "main", (await pr.check({ cases: [BOOKED] })).run.id);
  expect(one.cases.map(({ id }) => id)).toEqual([BOOKED]);
  expect(one.notices).toMatchObject([{ text: "Only one side has 2 other cases." }]);
  writeFileSync(join(pr.root, "baselines", `${BOOKED}.json`), "{");
  expect(await headline("HEAD", ".")).not.toBe("No differences");
});

test("a rerun's plan names its cost and its writes, and asks the model nothing", async () => {
  const pr = await committedPullRequest();
  const { run } = await pr.check();
  const calls = pr.model.requests.length;
  const plan = planRerun(pr.root, { run: run.id, name: BOOKED });
  expect(plan).toMatchObject({
    cost: expect.stringMatching(/^about \$0\.0/),
    writes: expect.arrayContaining(["book_reservation"]),
  });
  expect(plan.commands.replay).toContain(`--case ${BOOKED} --replay --repeats=1`);
  expect(pr.model.requests).toHaveLength(calls);
});

test("a case lists the assertion that it has lost, since accepting it covers that too", async () => {
  const app = inProcess();
  await app.record({ cases: [{ name: "one", input: "x", expect: [contains("old")] }], agent: () => "old" });
  const { run } = await app.check({ agent: () => "new" });
  const [{ changes }] = (await runPages(app.root)(run.id)).cases;
  expect(changes).toContain("contains('old') was removed or changed");
});

test("a case's history reads slow runs a few at a time, and none whose page was drawn", async () => {
  const { root, record, check } = inProcess();
  await record({ agent: () => "old" });
  await check({ agent: () => "old" });
  const { run } = await check({ agent: () => "new" });
  const summaries = new RunSummaries(root);
  await runPages(root, (id, viewed) => summaries.note(id, viewed))(run.id);
  const project = { root, runViews: {}, cli: async () => ({ stdout: "", stderr: "no repository" }) };
  const ask = () => caseHistory(project, summaries, { suite_name: "s", case_name: "one" }, 0);
  expect(await ask()).toMatchObject({ runs: [{ outcome: "changed" }, { outcome: "pass" }], unread: 1 });
  expect(await ask()).toMatchObject({ runs: { length: 3 }, unread: 0 });
});

test("a run's note of what it added to the history doesn't refuse a decision on the page before it", async () => {
  const { root, record, check } = inProcess();
  await record({ agent: () => "old" });
  const { id } = (await check({ agent: () => "new" })).run;
  const { stamp, cases } = await runPages(root)(id);
  const [header, revision] = [join(root, "runs", id, "@run.json"), revisionOf(root, id)];
  const history = { problems: [], added: 1, edited: 0 };
  writeFileSync(header, JSON.stringify({ ...JSON.parse(readFileSync(header, "utf8")), history }));
  expect(revisionOf(root, id)).not.toBe(revision);
  expect(await reject(root, { run: id, stamp, cases })).toMatchObject({ done: ["s/one"] });
});
