// Tests all the cases together, for a loss that is too small to show in any one of them.
import type { Count } from "../core/baseline.js";
import type { Split } from "../core/evidence.js";
import type { SuiteTest } from "../core/run.js";
import { exactDropTest } from "./exact-tests.js";
import { addCounts, likelyRate, sum } from "./rates.js";

/** `first` counts only the trials that ran up front. `windows` are the case's latest runs, as its evidence has them. */
export type SuiteCase = { recorded: Count; first: Count; windows?: readonly Split[] };

type Stratum = { before: Count; now: Count; weight: number };

const MOST_WEIGHT = 8;

/**
 * A failure says more in a case that seldom fails. The weight is the change in log odds if a quarter of the rate is
 * lost. It depends only on the trials of both sides together, so the test stays exact.
 */
function weighed(before: Count, now: Count): Stratum {
  const rate = likelyRate(addCounts([before, now]));
  return {
    before,
    now,
    weight: Math.min(MOST_WEIGHT, Math.round(3 * Math.log((1 - 0.75 * rate) / (0.75 * (1 - rate))))),
  };
}

function resultOf(strata: readonly Stratum[], level: number): SuiteTest {
  const p_value = exactDropTest(strata);
  return {
    p_value,
    regressed: p_value <= level,
    passed: sum(strata.map(({ now }) => now.passed)),
    expected: sum(strata.map(({ before, now }) => (now.trials * before.passed) / before.trials)),
    cases: strata.length,
  };
}

/** Tests one run. A few recorded trials can't tell which cases are solid, so only a history has them weighed. */
export function testRun(cases: readonly SuiteCase[], level: number, isWeighed: boolean): SuiteTest {
  return resultOf(
    cases.map(({ recorded, first }) =>
      isWeighed ? weighed(recorded, first) : { before: recorded, now: first, weight: 1 },
    ),
    level,
  );
}

/** Finds a loss that shows over several runs, and that the latest of them still have. */
export function testDrift(cases: readonly SuiteCase[], level: number): SuiteTest | undefined {
  const count = Math.max(0, ...cases.map(({ windows = [] }) => windows.length));
  const splitAt = ({ windows = [] }: SuiteCase, at: number): Split | undefined =>
    windows[Math.min(at, windows.length - 1)];
  // The first of these is this run alone, and each of the others reaches about twice as far back.
  const spans = Array.from({ length: count + 1 }, (_, at) =>
    cases.map((one) => {
      const split = splitAt(one, at - 1);
      return weighed(split?.before ?? one.recorded, split ? addCounts([split.after, one.first]) : one.first);
    }),
  );
  const scores = spans.map(standardShortfall);
  const worst = scores.indexOf(Math.max(...scores));
  const strata = spans[worst];
  // A shortfall of under one standard deviation is never significant, and the exact test of a long span is slow.
  if (!strata || worst === 0 || (scores[worst] ?? 0) < 1) return undefined;
  const loss = lossIn(strata, strata);
  if (spans.slice(0, worst).some((shorter) => lossIn(shorter, strata) < loss / 2)) return undefined;
  const starts = cases.flatMap((one) => splitAt(one, worst - 1)?.since ?? []).sort();
  const result = resultOf(strata, level / count);
  return result.regressed ? { ...result, since: starts[starts.length >> 1] } : undefined;
}

/** How far the new passes fall short of their share of all passes, in standard deviations. */
function standardShortfall(strata: readonly Stratum[]): number {
  let [shortfall, variance] = [0, 0];
  for (const { before, now, weight } of strata) {
    const { passed, trials } = addCounts([before, now]);
    const rate = passed / trials;
    shortfall += weight * (now.trials * rate - now.passed);
    variance += (weight ** 2 * rate * (1 - rate) * now.trials * before.trials) / (trials - 1);
  }
  return variance > 0 ? shortfall / Math.sqrt(variance) : 0;
}

/** The share of the passes that `span` lacks, by the rates and weights from before the loss. */
function lossIn(span: readonly Stratum[], reference: readonly Stratum[]): number {
  let [passed, expected] = [0, 0];
  for (const [at, { before, weight }] of reference.entries()) {
    const { now } = span[at] as Stratum;
    passed += weight * now.passed;
    expected += (weight * now.trials * before.passed) / before.trials;
  }
  return 1 - passed / expected;
}
