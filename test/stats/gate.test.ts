import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { countOf, createGate, exactDropTest, seededRandom, shuffle } from "../../src/stats/index.js";
import { describeShared } from "../support/shared.js";
import {
  airlineRates,
  everyRateTimes,
  flakyCaseBreaks,
  NOISY,
  resized,
  STEADY,
  simulate,
  solidCaseFallsTo,
  unchanged,
} from "./gate-simulation.js";

const count = (passed, trials) => ({ passed, trials });
const times = (length, value) => Array(length).fill(value);
const MIXED = [...times(35, count(5, 5)), ...times(6, count(4, 5)), ...times(4, count(3, 5)), ...times(5, count(0, 5))];

/** Runs trials for as long as the gate asks. `passes` gives each one's result by its index. */
function play(gate, recorded, passes, least = 1) {
  const results = [];
  while (gate.decide(recorded, results, least) === "more") results.push(passes(results.length));
  return { decision: gate.decide(recorded, results, least), ...countOf(results) };
}

describe("one case", () => {
  const gate = createGate(MIXED, 0.05);

  test("a first trial that passes is the only one", () => {
    expect(play(gate, count(5, 5), () => true)).toEqual({ decision: "settled", passed: 1, trials: 1 });
  });

  test("one failure is followed up, and passes then settle it", () => {
    const { decision, trials } = play(gate, count(5, 5), (index) => index > 0);
    expect(decision).toBe("settled");
    expect(trials).toBeGreaterThan(1);
    expect(trials).toBeLessThan(10);
  });

  test("a broken case is a regression long before the cap", () => {
    const { decision, trials } = play(gate, count(5, 5), () => false);
    expect(decision).toBe("regression");
    expect(trials).toBeLessThan(10);
  });

  test("a case that never passed is not run again", () => {
    expect(play(gate, count(0, 5), () => false)).toEqual({ decision: "settled", passed: 0, trials: 1 });
  });

  test.each([4, 30, 200, 2000])("-n %i runs that many before any decision, and then decides", (least) => {
    expect(play(gate, count(5, 5), () => true, least)).toEqual({ decision: "settled", passed: least, trials: least });
    expect(play(gate, count(5, 5), () => false, least).decision).toBe("regression");
  });

  test("a saved run with more trials than the cap still gets a verdict", () => {
    expect(gate.decide(count(5, 5), times(50, false), 1)).toBe("regression");
    expect(gate.decide(count(5, 5), [false, ...times(49, true)], 1)).toBe("settled");
  });

  test("many trials on both sides show a small loss", () => {
    const recorded = count(200, 200);
    expect(play(createGate([recorded], 0.05), recorded, (index) => index % 10 > 0, 200).decision).toBe("regression");
  });

  test.each([2, 3, 5])("%i recorded passes and then only failures is a regression at any size and alpha", (trials) => {
    for (const alpha of [0.05, 1e-9]) {
      const strict = createGate([count(trials, trials), ...times(10_000, count(1, trials))], alpha);
      expect(strict.cap).toBeGreaterThanOrEqual(10);
      expect(play(strict, count(trials, trials), () => false).decision).toBe("regression");
    }
  });

  test("a larger or noisier suite needs more evidence", () => {
    const needed = (others) => play(createGate([count(5, 5), ...others], 0.05), count(5, 5), () => false).trials;
    expect(needed([])).toBeLessThan(needed(times(50, count(2, 5))));
    expect(needed(times(50, count(5, 5)))).toBeLessThan(needed(times(50, count(2, 5))));
    expect(needed(times(50, count(2, 5)))).toBeLessThan(needed(times(5000, count(2, 5))));
  });
});

test("any gate stops by its cap, ignores the order of cases, and alarms only where Fisher's test agrees", () => {
  const counts = fc
    .integer({ min: 2, max: 25 })
    .chain((trials) => fc.nat(trials).map((passed) => count(passed, trials)));
  const inputs = [
    fc.array(counts, { minLength: 1, maxLength: 8 }),
    fc.constantFrom(0.001, 0.05, 0.5),
    fc.integer({ min: 1, max: 6 }),
    fc.nat(),
  ];
  const property = fc.property(...inputs, (suite, alpha, least, seed) => {
    const random = seededRandom(seed);
    const [gate, reordered] = [createGate(suite, alpha), createGate(shuffle(suite, random), alpha)];
    for (const recorded of suite) {
      const rate = random() ** 2;
      const results = Array.from({ length: gate.cap + 1 }, () => random() < rate);
      const { decision, ...now } = play(gate, recorded, (index) => results[index], least);
      expect(play(reordered, recorded, (index) => results[index], least)).toEqual({ decision, ...now });
      expect(now.trials).toBeLessThanOrEqual(gate.cap);
      const collapsed = recorded.passed === recorded.trials && now.passed === 0;
      if (collapsed) expect(decision).toBe("regression");
      else if (decision === "regression") expect(exactDropTest([{ before: recorded, now }])).toBeLessThanOrEqual(alpha);
    }
  });
  fc.assert(property, { seed: 4, numRuns: 60 });
});

describe("the suite as a whole", () => {
  const gate = createGate(times(50, count(5, 5)), 0.05);
  const withFailures = (failed) =>
    Array.from({ length: 50 }, (_, index) => ({ recorded: count(5, 5), first: count(index < failed ? 0 : 1, 1) }));

  test("each failure of a clean case had one chance in six of falling in the new trial", () => {
    expect(gate.testSuite(withFailures(2))).toEqual({
      p_value: expect.closeTo(1 / 36, 9),
      regressed: false,
      passed: 48,
      expected: 50,
      cases: 50,
    });
    expect(gate.testSuite(withFailures(3))).toMatchObject({ p_value: expect.closeTo(1 / 216, 9), regressed: true });
  });

  test("cases with no scored trial stay out, and one case is no suite", () => {
    const unscored = { recorded: count(5, 5), first: count(0, 0) };
    expect(gate.testSuite([...withFailures(0), unscored])).toMatchObject({ p_value: 1, cases: 50 });
    expect(gate.testSuite([withFailures(1)[0], unscored])).toBeUndefined();
  });
});

/** A short round of bench/gate.bench.mjs. Its targets for power get 5 points of room, for the smaller sample. */
function meetsTargets(rates, least) {
  const changes = { solid: solidCaseFallsTo(0), flaky: flakyCaseBreaks, spread: everyRateTimes(0.75) };
  const results = simulate(rates, { unchanged, ...changes }, { recordings: 300, checks: 3, seed: 11 });
  expect(results.unchanged.red).toBeLessThanOrEqual(0.05);
  expect(results.unchanged.trials).toBeLessThanOrEqual(1.3);
  expect(results.solid.red).toBeGreaterThanOrEqual(0.99);
  expect(results.flaky.red).toBeGreaterThanOrEqual(least.flaky - 0.05);
  expect(results.spread.red).toBeGreaterThanOrEqual(least.spread - 0.05);
}

describe("in simulation", () => {
  test("a steady suite is green on noise and red on a break", () =>
    meetsTargets(STEADY, { flaky: 0.95, spread: 0.95 }));
  test("a noisy suite is green on noise and red on a break", () => meetsTargets(NOISY, { flaky: 0.95, spread: 0.75 }));

  test.each([
    [5, 3],
    [5, 10],
    [500, 3],
  ])("false alarms stay within alpha with %i cases and %i recorded trials", (size, repeats) => {
    const results = simulate(resized(NOISY, size), { unchanged }, { recordings: 150, checks: 4, repeats, seed: 12 });
    expect(results.unchanged.red).toBeLessThanOrEqual(0.05);
  });

  test("ten recorded trials catch a fall from 1 to 0.5 in a third of runs or more", () => {
    const results = simulate(
      STEADY,
      { half: solidCaseFallsTo(0.5) },
      { recordings: 100, checks: 5, repeats: 10, seed: 13 },
    );
    expect(results.half.red).toBeGreaterThan(1 / 3);
  });
});

describeShared("in simulation on tau-bench's pass rates", "trajectories", (dir) => {
  test("the suite is green on noise and red on a break", () => {
    meetsTargets(airlineRates(join(dir, "rewards.json")), { flaky: 0.85, spread: 0.45 });
  });
});
