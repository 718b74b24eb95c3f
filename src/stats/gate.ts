import type { Count } from "../core/baseline.js";
import type { SuiteTest } from "../core/run.js";
import { exactDropTest } from "./exact-tests.js";
import { countOf, sum } from "./rates.js";

export interface Gate {
  /** The most trials that it asks of one case, unless `least` is more. */
  cap: number;
  /** `results` are the case's scored trials in order, of which the first `least` ran whatever their results. */
  decide(recorded: Count, results: readonly boolean[], least: number): "more" | "settled" | "regression";
  /** `first` counts only the trials that ran up front. Undefined where there are too few cases to add up. */
  testSuite(cases: readonly { recorded: Count; first: Count }[]): SuiteTest | undefined;
}

const CAP = 24;

/** The gate for a selection of cases with these recorded counts, aiming at `alpha` false alarms a run. */
export function createGate(recordedCounts: readonly Count[], alpha: number): Gate {
  const level = Math.min(alpha / 2, (3.6 * alpha) / Math.max(1, recordedCounts.length));
  return {
    cap: CAP,
    decide(recorded, results, least) {
      const now = countOf(results);
      if (now.trials < Math.max(1, least)) return "more";
      if (recorded.passed === 0) return "settled";
      if (exactDropTest([{ before: recorded, now }]) <= level) return "regression";
      if (recorded.passed === recorded.trials && now.passed === 0) return now.trials < CAP ? "more" : "regression";
      if (now.trials >= CAP || now.passed >= Math.min(3, now.trials / 2)) return "settled";
      return exactDropTest([{ before: recorded, now: { ...now, trials: CAP } }]) <= level ? "more" : "settled";
    },
    testSuite(cases) {
      const tried = cases.filter(({ first }) => first.trials > 0);
      if (tried.length < 2) return undefined;
      const p_value = exactDropTest(tried.map(({ recorded, first }) => ({ before: recorded, now: first })));
      return {
        p_value,
        regressed: p_value <= alpha / 2,
        passed: sum(tried.map(({ first }) => first.passed)),
        expected: sum(tried.map(({ recorded, first }) => (first.trials * recorded.passed) / recorded.trials)),
        cases: tried.length,
      };
    },
  };
}
