import { expect, test } from "vitest";
import { simulate } from "./simulation.js";

const shareOf = (searches, fits) => searches.filter(fits).length / searches.length;

test("it names the one bad part of 8 in 95% of searches, within 60 trials, for an agent at 0.9 → 0.1", () => {
  const searches = simulate({ parts: 8, rates: [0.9, 0.1], causes: [1] }, 400, 1);
  expect(shareOf(searches, ({ isRight, trials }) => isRight && trials <= 60)).toBeGreaterThanOrEqual(0.95);
});

test.each([[[1]], [[2]], [[3]], [[1, 1]], [[2, 1]], [[]]])(
  "it names causes of %j parts exactly, if nothing is random",
  (causes) => {
    for (const parts of [3, 8, 21])
      expect(shareOf(simulate({ parts, rates: [1, 0], causes }, 10, 2), ({ isRight }) => isRight)).toBe(1);
  },
);

test("it seldom blames a part when the cause is elsewhere, or when nothing broke", () => {
  for (const isElsewhere of [true, false]) {
    const searches = simulate({ parts: 8, rates: [0.9, 0.1], causes: [], isElsewhere }, 200, 3);
    expect(shareOf(searches, ({ outcome }) => outcome === "found")).toBeLessThanOrEqual(0.01);
  }
});
