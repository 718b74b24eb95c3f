import { expect, test } from "vitest";
import { acceptShown } from "../../../src/engine/accept/accept-shown.js";
import { acceptCases } from "../../../src/engine/accept/accept-traces.js";
import { findCandidates } from "../../../src/engine/accept/candidates.js";
import { noToolCalled, suite } from "../../../src/index.js";
import { outcomesOf } from "../../support/in-process.js";
import { BOOKED, committedPullRequest, MOVED, SAME } from "../../support/ui.js";

test("after a check, accepting writes just the cases that were shown, and rejecting writes nothing", async () => {
  const pr = await committedPullRequest();
  const check = await pr.check();
  const page = await pr.open(check);
  expect(page.cases).toMatchObject([
    { state: "open", is_written: false, changes: ['update_reservation_flights: cabin "economy" → "business"'] },
    { state: "open", acts_the_same: false },
    { state: "open", acts_the_same: true },
  ]);
  expect(await page.accept([MOVED])).toEqual({ done: [MOVED], refused: [] });
  expect(await page.reject([BOOKED])).toEqual({ done: [BOOKED], refused: [] });
  expect(pr.changed()).toEqual([MOVED]);
  expect(JSON.parse(pr.baselines()[`${MOVED}.json`]).accepted).toMatchObject([{ reason: "Boards first" }]);
  const after = await pr.open(check);
  expect(after.states).toEqual(["accepted", "rejected", "open"]);

  await after.reject([MOVED]);
  expect(pr.git("status", "--porcelain")).toBe("");

  // A plain `accept` in a terminal passes no rejected case, and the page shows what it took.
  const results = [...acceptCases(pr.root, findCandidates(pr.root, {}), "Shorter").values()];
  expect(results[1]).toMatchObject({ name: BOOKED, result: "refused", why: expect.stringContaining("rejected") });
  expect((await pr.open(check)).states).toEqual(["rejected", "rejected", "accepted"]);
});

test("after a record, rejecting puts the committed files back, and accepting after all restores the recorded ones", async () => {
  const pr = await committedPullRequest();
  const record = await pr.record();
  const recorded = pr.baselines();
  const page = await pr.open(record);
  expect(page.cases).toMatchObject(Array(3).fill({ state: "open", is_written: true }));
  await page.reject([BOOKED]);
  expect(pr.changed()).toEqual([MOVED, SAME]);
  await page.reject([MOVED, SAME]);
  expect(pr.git("status", "--porcelain")).toBe("");

  await (await pr.open(record)).accept([BOOKED, SAME]);
  expect(pr.changed()).toEqual([BOOKED, SAME]);
  expect((await pr.open(record)).states).toEqual(["rejected", "accepted", "accepted"]);
  const file = `${SAME}.json`;
  expect(JSON.parse(pr.baselines()[file])).toEqual({ ...JSON.parse(recorded[file]), reason: "Boards first" });

  acceptCases(pr.root, findCandidates(pr.root, { cases: [MOVED] }), undefined);
  expect(outcomesOf(await pr.check({ replay: true }))).toEqual(["pass", "pass", "pass"]);
});

test("a baseline that a record replaced before it was committed is not swapped for an older one", async () => {
  const pr = await committedPullRequest();
  await pr.record({ cases: [BOOKED] });
  const record = await pr.record({ edited: false, cases: [BOOKED], reason: "Back again" });
  const before = pr.baselines();
  const { refused } = await (await pr.open(record)).reject([BOOKED]);
  expect(refused).toEqual([{ name: BOOKED, why: expect.stringContaining("can't be put back") }]);
  expect(pr.baselines()).toEqual(before);
});

test("against a base, accepting clears the branch's changed write, and rejecting puts the base's files back", async () => {
  const pr = await committedPullRequest();
  pr.git("switch", "-qc", "edit");
  await pr.record({ reason: "A new rule" });
  pr.commit();
  const check = await pr.check({ replay: true, base: "main" });
  const page = await pr.open(check);
  expect(page.states).toEqual(["open", "open", "accepted"]);
  await page.accept([MOVED]);
  await page.reject([BOOKED]);
  expect((await pr.open(check)).states).toEqual(["accepted", "rejected", "accepted"]);
  expect(pr.git("diff", "main", "--name-only")).not.toContain(BOOKED);
  expect((await pr.check({ replay: true, base: "main" })).cases.map(({ regressed }) => regressed)).toEqual([
    false,
    true,
    false,
  ]);
});

test("nothing is decided if the baseline or the run has changed since the page drew it", async () => {
  const pr = await committedPullRequest();
  const check = await pr.check({ maxRuns: 2 });
  const beforeResume = await pr.open(check);
  await pr.check({ resume: true });
  await expect(beforeResume.accept([MOVED])).rejects.toThrow("the run has changed since the page drew it");
  expect(pr.changed()).toEqual([]);

  const page = await pr.open(check);
  await (await pr.open(check)).accept([MOVED], "In another tab");
  await expect(page.accept([MOVED, BOOKED])).rejects.toThrow(`${MOVED} has changed since the page drew it`);
  await expect(page.reject([MOVED])).rejects.toThrow("has changed since the page drew it");
  expect(pr.changed()).toEqual([MOVED]);
});

test("a reason never goes to a baseline that has replaced the one which the record wrote", async () => {
  const pr = await committedPullRequest();
  const record = await pr.record();
  pr.git("checkout", "-q", ".");
  const page = await pr.open(record);
  expect(page.states).toEqual(["outdated", "outdated", "outdated"]);
  await expect(page.accept([MOVED])).rejects.toThrow("has changed since this run");
  expect(pr.changed()).toEqual([]);
});

test("accepting covers no changed write that the branch recorded earlier, since that run didn't show it", async () => {
  const pr = await committedPullRequest();
  await pr.record();
  const { run } = await pr.record({ force: true, cases: [MOVED] });
  const cases = [{ name: MOVED.split("/")[1], input: "x", expect: [noToolCalled("delete_user")] }];
  const suites = [suite({ name: "airline", cases, agent: String })];
  await acceptShown(run, [MOVED], { root: pr.root, reason: "Shorter", suites });
  expect(JSON.parse(pr.baselines()[`${MOVED}.json`]).accepted).toBeUndefined();
});
