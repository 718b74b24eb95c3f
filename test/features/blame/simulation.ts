import { nextStep } from "../../../src/features/blame/search.js";
import { countOf, seededRandom } from "../../../src/stats/index.js";

export interface World {
  parts: number;
  /** The agent's pass rate without a cause, and with one. */
  rates: [good: number, bad: number];
  /** The size of each cause. Their parts are drawn anew for each search. */
  causes: number[];
  /** The agent fails whatever is put back. */
  isElsewhere?: boolean;
}

/** Drives the product's own search, from five recorded trials. A search is right if it names exactly the causes. */
export function simulate({ parts: count, rates, causes: sizes, isElsewhere }: World, searches: number, seed: number) {
  const random = seededRandom(seed);
  const parts = [...Array(count).keys()];
  return Array.from({ length: searches }, () => {
    const free = [...parts];
    const draw = () => free.splice(Math.floor(random() * free.length), 1)[0];
    const causes = sizes.map((size) => Array.from({ length: size }, draw));
    const trialsAt = (rate, trials) => Array.from({ length: trials }, () => random() < rate);
    const recorded = countOf(trialsAt(rates[0], 5));
    const results = new Map();
    const resultsOf = (putBack) => results.get(String(putBack)) ?? [];
    for (let trials = 0; ; ) {
      const step = nextStep({ parts, recorded, minTrials: 5, resultsOf });
      if ("outcome" in step) {
        const named = (some) => String(some.map((cause) => cause.toSorted().join("+")).sort());
        const expected = isElsewhere ? "no_edit" : causes.length > 0 ? "found" : "passes";
        return {
          trials,
          outcome: step.outcome,
          isRight: step.outcome === expected && named(step.causes) === named(causes),
        };
      }
      const isBroken = isElsewhere || causes.some((cause) => cause.every((part) => !step.putBack.includes(part)));
      results.set(String(step.putBack), [
        ...resultsOf(step.putBack),
        ...trialsAt(rates[isBroken ? 1 : 0], step.trials),
      ]);
      trials += step.trials;
    }
  });
}
