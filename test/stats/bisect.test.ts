import { expect, test } from "vitest";
import { binomial } from "../../src/stats/distributions.js";
import { classifyCommit } from "../../src/stats/index.js";

/** The exact chance of each answer, and the mean number of trials, for a commit with this true pass rate. */
function outcomes(ends, rate) {
  const found = { good: 0, bad: 0, trials: 0 };
  for (let open = new Map([[0, 1]]), trials = 0; open.size > 0; trials++) {
    const next = new Map();
    for (const [passed, chance] of open) {
      const answer = classifyCommit(
        ends,
        Array.from({ length: trials }, (_, index) => index < passed),
      );
      if (answer !== "more") {
        found[answer] += chance;
        continue;
      }
      found.trials += chance;
      next.set(passed, (next.get(passed) ?? 0) + chance * (1 - rate));
      next.set(passed + 1, (next.get(passed + 1) ?? 0) + chance * rate);
    }
    open = next;
  }
  return found;
}

/** Three good and three bad commits, averaged over what the trials at the two ends may have shown. */
function sixSteps(goodRate, badRate, trials) {
  const total = { wrong: 0, trials: 0 };
  for (let good = 0; good <= trials; good++) {
    for (let bad = 0; bad <= trials; bad++) {
      const chance = binomial(good, trials, goodRate) * binomial(bad, trials, badRate);
      if (chance < 1e-7) {
        total.wrong += chance;
        continue;
      }
      const ends = { good: { passed: good, trials }, bad: { passed: bad, trials } };
      const [atGood, atBad] = [outcomes(ends, goodRate), outcomes(ends, badRate)];
      total.wrong += chance * (1 - (atGood.good * atBad.bad) ** 3);
      total.trials += (chance * (atGood.trials + atBad.trials)) / 2;
    }
  }
  return total;
}

test.each([0, 1, 5, 20])(
  "an agent that fails 1 in 10 misleads under 1 bisection in 1,000, given %i trials an end",
  (trials) => {
    const steps = sixSteps(0.9, 0, trials);
    expect(steps.wrong).toBeLessThan(0.001);
    expect(steps.trials).toBeLessThan(trials < 5 ? 8 : 4.5);
  },
);

test("a case that only got worse is told apart too, at the price of more trials", () => {
  const steps = sixSteps(0.9, 0.4, 20);
  expect(steps.wrong).toBeLessThan(0.025);
  expect(steps.trials).toBeLessThan(14);
});

test("one unlucky trial decides nothing, however clean the ends were", () => {
  const ends = { good: { passed: 500, trials: 500 }, bad: { passed: 0, trials: 500 } };
  expect(classifyCommit(ends, [false])).toBe("more");
  expect(classifyCommit(ends, [false, true, true, true, true])).toBe("good");
});

test("it comes to an end even where the two ends look alike", () => {
  const alike = { passed: 5, trials: 10 };
  const { good, bad, trials } = outcomes({ good: alike, bad: alike }, 0.42);
  expect(good + bad).toBeCloseTo(1, 9);
  expect(trials).toBeLessThanOrEqual(60);
});
