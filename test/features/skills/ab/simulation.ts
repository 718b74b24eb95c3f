// Drives the product's verdict with simulated skill trials, for the tests and for bench/skill-verdict.bench.mjs.
import { skillVerdict } from "../../../../src/features/skills/ab/verdict.js";
import { seededRandom } from "../../../../src/stats/index.js";

const between = (low, high, random) => low + (high - low) * random();
const same = (rate) => [rate, rate];
const plus = (gain) => (random) => {
  const rate = between(0.1, 0.9 - gain, random);
  return [rate, rate + gain];
};
const reversed = (world) => (random) => world(random).toReversed();

/** A world draws one task's true pass rates: without the skill (and with the sham), then with it. */
export const NO_EFFECT = {
  "rates from 10% to 90%": plus(0),
  "most tasks always pass or always fail": (random) => same(random() < 0.8 ? Math.round(random()) : 0.5),
  "helps some tasks and hurts others as much": (random) => [0.5, between(0.1, 0.9, random)],
};

export const FIFTEEN_POINTS = {
  "+15 on every task": plus(0.15),
  "-15 on every task": reversed(plus(0.15)),
  "85% to 100%": () => [0.85, 1],
  "solves 15% of tasks, and the rest never vary": (random) => (random() < 0.15 ? [0, 1] : same(Math.round(random()))),
};

export const LARGER = { "+30 on every task": plus(0.3), "+50 on every task": plus(0.5) };

/** The share of runs that ended in each verdict. */
export function simulate(world, { tasks, trials, runs, seed }) {
  const random = seededRandom(seed);
  const arm = (rate) => Array.from({ length: trials }, () => random() < rate);
  const verdicts = { HELPS: 0, HURTS: 0, PLACEBO: 0, INCONCLUSIVE: 0 };
  for (let run = 0; run < runs; run++) {
    const results = Array.from({ length: tasks }, (_, index) => {
      const [without, withSkill] = world(random);
      return { id: `task-${index}`, baseline: arm(without), treatment: arm(withSkill), sham: arm(without) };
    });
    verdicts[skillVerdict({ tasks: results, activation: undefined, seed: run }).verdict]++;
  }
  return Object.fromEntries(Object.entries(verdicts).map(([verdict, count]) => [verdict, count / runs]));
}
