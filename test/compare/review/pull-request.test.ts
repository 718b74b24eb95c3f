// The analysis of real runs: through a model on loopback, the recorder and the store.
import { expect, test } from "vitest";
import { reviewVerdict } from "../../../src/compare/review/from-verdict.js";
import { unifiedDiff } from "../../../src/compare/text-diff.js";
import {
  ADDED_LINE,
  madeUpConversations,
  pullRequestInProcess,
  REBOOKED,
  realConversations,
} from "../../support/pull-request.js";
import { describeShared } from "../../support/shared.js";

const addedLines = ({ edits }) => edits.map(({ diff }) => unifiedDiff(diff).match(/^[-+].*/gm));

function expectCauseAndEffect(review, count) {
  expect(review.headline).toBe(`1 prompt edit · 2 cases act differently · ${count - 2} act the same`);
  expect(review.actions.map(({ title, cases }) => [title, cases.map(({ name }) => name)])).toEqual([
    [
      expect.stringContaining('update_reservation_flights: cabin "economy" → "business"'),
      REBOOKED.map((name) => `airline/${name}`),
    ],
  ]);
  expect(addedLines(review)).toEqual([[`+${ADDED_LINE}`]]);
  expect(review.edits[0].cases).toHaveLength(count);
  expect(review.wording.cases).toHaveLength(count - 2);
}

test("a replay, a live check and a record find the same edit, and the last two the same effect", async () => {
  const { check, record } = await pullRequestInProcess(madeUpConversations(4), { reword: true, freshIds: true });
  const missed = reviewVerdict(await check({ replay: "replay" }));
  const live = reviewVerdict(await check());
  const recorded = reviewVerdict(await record({ reason: "boarding" }));
  expectCauseAndEffect(live, 4);
  expectCauseAndEffect(recorded, 4);
  expect(recorded.actions[0].reason).toBeUndefined();

  expect(missed.headline).toBe("1 prompt edit · 4 cases miss their recording");
  expect(addedLines(missed)).toEqual([[`+${ADDED_LINE}`]]);
  expect(missed.problems).toMatchObject([{ kind: "miss", edits: [live.edits[0].id] }]);
  expect(missed.problems[0].diff).toBeUndefined();
  expect(missed.actions).toEqual([]);
});

test("a write has its reason once its cases are named", async () => {
  const { record } = await pullRequestInProcess(madeUpConversations(3));
  const { actions } = reviewVerdict(await record({ reason: "boarding", cases: REBOOKED }));
  expect(actions).toMatchObject([{ reason: "boarding", cases: [{ reason: "boarding" }, { reason: "boarding" }] }]);
});

describeShared("with the real conversations", "trajectories/airline", (dir) => {
  test("two of them book another cabin, and the others are reworded", async () => {
    const all = Object.entries(realConversations(dir));
    const some = all.filter(([name], at) => REBOOKED.includes(name) || at >= all.length - 6);
    const { check } = await pullRequestInProcess(Object.fromEntries(some), { reword: true });
    expectCauseAndEffect(reviewVerdict(await check()), some.length);
  });
});
