import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { exactDropTest, mean, passHatK, sum, wilsonInterval } from "../../src/stats/index.js";
import { describeShared } from "../support/shared.js";

const count = (passed, trials) => ({ passed, trials });

// Newcombe (1998), "Two-sided confidence intervals for the single proportion", the score method.
test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
])("Wilson's interval for %i of %i is the published one", (passed, trials, low, high) => {
  expect(wilsonInterval(passed, trials)).toEqual({ low: expect.closeTo(low, 4), high: expect.closeTo(high, 4) });
});

test.each([
  [0.9, 1.6448536],
  [0.99, 2.5758293],
  [0.999, 3.2905267],
])("at confidence %f Wilson's interval uses the normal table's %f", (confidence, z) => {
  expect(wilsonInterval(0, 10, confidence).high).toBeCloseTo(z ** 2 / (10 + z ** 2), 7);
});

test("an interval reaches 0 and 1 exactly, and with no trials spans both", () => {
  expect(wilsonInterval(7, 7).high).toBe(1);
  expect(wilsonInterval(0, 7).low).toBe(0);
  expect(wilsonInterval(0, 0)).toEqual({ low: 0, high: 1 });
});

test.each([
  ["the lady tasting tea, all right", count(4, 4), count(0, 4), 1 / 70],
  ["the lady tasting tea, one pair wrong", count(3, 4), count(1, 4), 17 / 70],
  ["the twins' convictions", count(10, 13), count(2, 17), 0.000465],
])("one case gets Fisher's own p-value: %s", (_, before, now, p) => {
  expect(exactDropTest([{ before, now }])).toBeCloseTo(p, 6);
});

test("several cases get the exact stratified p-value of Mantel's penicillin data", () => {
  const doses = [
    [0, 6, 0, 5],
    [3, 6, 0, 6],
    [6, 6, 2, 6],
    [5, 6, 6, 6],
    [2, 2, 5, 5],
  ];
  const cases = doses.map(([cured, treated, curedLate, treatedLate]) => ({
    before: count(cured, treated),
    now: count(curedLate, treatedLate),
  }));
  expect(exactDropTest(cases)).toBeCloseTo(0.01997, 5);
});

test("over 10,000 cases that each passed once in two trials, the test is the binomial tail", () => {
  const cases = Array.from({ length: 10_000 }, (_, index) =>
    index < 4900 ? { before: count(0, 1), now: count(1, 1) } : { before: count(1, 1), now: count(0, 1) },
  );
  expect(exactDropTest(cases)).toBeCloseTo(0.023293, 6);
});

test("pass^k is the share of k-subsets of the trials that all passed", () => {
  expect([1, 2, 3, 4].map((k) => passHatK(3, 4, k))).toEqual([0.75, 0.5, 0.25, 0]);
  expect(passHatK(2000, 2000, 1000)).toBe(1);
});

describeShared("tau-bench's airline trials", "trajectories", (dir) => {
  test("give the pass^1 to pass^4 that its authors publish", () => {
    const [{ tasks }] = JSON.parse(readFileSync(join(dir, "rewards.json"), "utf8"));
    const overTasks = (k) => mean(Object.values(tasks).map((trials) => passHatK(sum(trials), trials.length, k)));
    expect([1, 2, 3, 4].map((k) => overTasks(k).toFixed(3))).toEqual(["0.420", "0.273", "0.220", "0.200"]);
  });
});
