import type { Count } from "../core/baseline.js";
import type { SuiteTest } from "../core/run.js";
import { cached } from "../platform/cached.js";
import { countOf, mean, sum } from "./rates.js";
import { bestRule, buildLattice, type Decision, type Lattice, type StoppingRule } from "./stopping-rule.js";
import { type SuiteCase, testDrift, testRun } from "./suite-tests.js";
import { type Cohort, fitRates, posteriorRates } from "./true-rates.js";

export interface Gate {
  /** The most trials that it asks of one case, unless `least` is more. */
  cap: number;
  /**
   * `results` are the case's scored trials in order, of which the first `least` were planned up front. The case may
   * raise the false alarms of `shares` cases.
   */
  decide(recorded: Count, results: readonly boolean[], least: number, shares?: number): Decision;
  /** It returns undefined if there are too few cases to test. */
  testSuite(cases: readonly SuiteCase[]): SuiteTest | undefined;
}

type RuleFor = (recorded: Count) => StoppingRule;

const CAP = 30;
/** The part of alpha that goes to the test of the whole suite. */
const SUITE_SHARE = 0.5;
/** With a history, this much of that goes to the test over several runs. */
const DRIFT_SHARE = 0.15;
/** With a history, single cases give up this part of alpha to the test of those that have looked worse lately. */
export const DECLINE_SHARE = 0.1;
const PRICE_SEARCH_STEPS = 9;

/** With 30 known trials a case on average, the gate can afford to raise a fifth as many false alarms. */
export function defaultAlpha(known: readonly Count[]): number {
  return mean(known.map(({ trials }) => trials)) >= 30 ? 0.01 : 0.05;
}

/**
 * The gate for a selection of cases with these recorded counts, aiming at `alpha` false alarms a run.
 * docs/flakiness.md gives the method. Nothing is worked out until a trial fails.
 */
export function createGate(recordedCounts: readonly Count[], alpha: number, hasHistory = false): Gate {
  const calibrated = new Map<string, RuleFor>();
  function rules(least: number, shares: number): RuleFor {
    return cached(calibrated, `${least} ${shares}`, () => {
      const cohorts = cohortsOf(recordedCounts);
      const share = singleCasesShare(cohorts) - (hasHistory ? DECLINE_SHARE : 0);
      return calibrate(cohorts, { alpha, budget: shares * alpha * share }, least);
    });
  }
  return {
    cap: CAP,
    decide(recorded, results, least, shares = 1) {
      const { passed, trials } = countOf(results);
      const upFront = Math.max(1, least);
      if (trials < upFront) return "more";
      if (recorded.passed === 0 || passed === trials) return "settled";
      // Trials past the cap can only have run up front, as in a saved run that had a larger `least`.
      const rule = rules(trials > CAP ? trials : upFront, shares)(recorded);
      return rule.decisions.get(trials)?.[passed] ?? "settled";
    },
    testSuite: (cases) => testSuite(cases, alpha, hasHistory),
  };
}

function testSuite(cases: readonly SuiteCase[], alpha: number, hasHistory: boolean): SuiteTest | undefined {
  const tried = cases.filter(({ recorded, first }) => recorded.trials > 0 && first.trials > 0);
  if (tried.length < 2) return undefined;
  if (!hasHistory) return testRun(tried, alpha * SUITE_SHARE, false);
  return testDrift(tried, alpha * DRIFT_SHARE) ?? testRun(tried, alpha * (SUITE_SHARE - DRIFT_SHARE), true);
}

/** Finds the lowest price of a false alarm at which all the cases' rules together keep to `budget`, their part of alpha. */
function calibrate(
  cohorts: readonly Cohort[],
  { alpha, budget }: Record<"alpha" | "budget", number>,
  least: number,
): RuleFor {
  const suite = fitRates(cohorts);
  const range = { least, most: Math.max(least, CAP) };
  const lattices = new Map<string, Lattice>();
  function ruleAt(price: number, recorded: Count): StoppingRule {
    const build = (): Lattice => buildLattice(recorded, posteriorRates(recorded, suite), range, alpha);
    return bestRule(cached(lattices, keyOf(recorded), build), price);
  }

  const watched = cohorts.filter(({ recorded }) => recorded.passed > 0);
  const size = Math.max(1, sum(watched.map(({ cases }) => cases)));
  // An alarm needs odds of at least its price, so by Ville's inequality the upper end is always high enough.
  let [low, high] = [1, Math.max(1, size / budget)];
  for (let step = 0; step < PRICE_SEARCH_STEPS; step++) {
    const price = Math.sqrt(low * high);
    const falseAlarms = sum(watched.map(({ recorded, cases }) => cases * ruleAt(price, recorded).falseAlarm));
    if (falseAlarms > budget) low = price;
    else high = price;
  }
  const rules = new Map<string, StoppingRule>();
  return (recorded) => cached(rules, keyOf(recorded), () => ruleAt(high, recorded));
}

/**
 * Single cases get less than the other half of alpha, as a margin for error in the fitted rates. Few recorded trials need less
 * margin, because an exact test of so few leaves much of its own half unused.
 */
function singleCasesShare(cohorts: readonly Cohort[]): number {
  const recordedTrials = sum(cohorts.map(({ recorded, cases }) => (recorded.passed > 0 ? recorded.trials * cases : 0)));
  return 0.3 + 0.1 * Math.min(1, 250 / recordedTrials);
}

/** The cohorts are sorted, so that sums round the same way whatever the order of the cases. */
function cohortsOf(counts: readonly Count[]): Cohort[] {
  const cohorts = new Map<string, Cohort>();
  for (const recorded of counts) cached(cohorts, keyOf(recorded), () => ({ recorded, cases: 0 })).cases++;
  return [...cohorts.values()].sort(
    (a, b) => a.recorded.trials - b.recorded.trials || a.recorded.passed - b.recorded.passed,
  );
}

function keyOf({ passed, trials }: Count): string {
  return `${passed}/${trials}`;
}
