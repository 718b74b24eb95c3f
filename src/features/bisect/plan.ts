// The search shares these types and rules with the process that it starts for each commit.

import { gateOf } from "../../compare/case-gate.js";
import { differsFrom } from "../../compare/changes.js";
import { writeChangedByCode } from "../../compare/code-writes.js";
import { computeCaseVerdict } from "../../compare/outcome.js";
import type { Count } from "../../core/baseline.js";
import { type CaseRun, type Run, type Trial, trialStatus } from "../../core/run.js";
import type { CheckOptions } from "../../engine/options.js";
import type { JsonObject } from "../../platform/json.js";
import { trialsToClassify } from "../../stats/index.js";

/** An end with mixed results gets this many trials, since with fewer the wrong commit is often blamed. */
export const TRIALS_WHERE_MIXED = 20;

export interface Sampling {
  minTrials: number;
  /** These are the counts at known good and bad commits. Without them, `minTrials` decide unless they are mixed. */
  pools?: { good: Count; bad: Count };
}

/** A result is true if the trial behaved as expected, and null if it could not be scored. */
export type Result = boolean | null;

export interface Job {
  /** These are the options of a `check` in the worktree. */
  options: CheckOptions;
  /** This is the value of `--case`, or the case's full name once that is known. */
  pattern: string;
  /** Trials are compared with this encoded baseline. It is absent at the good end, which uses its own. */
  expectation?: JsonObject;
  sampling: Sampling;
  /** These results come from an earlier process at this commit. */
  earlier: Result[];
  /** The run is saved under this root. */
  output: string;
}

export function resultsOf(run: Run): Result[] {
  const [one] = run.cases;
  return one?.trials.map((trial) => resultOf(trial, one, run)) ?? [];
}

function resultOf(trial: Trial, one: CaseRun, run: Run): Result {
  const status = trialStatus(trial);
  if (status === "unscored") return null;
  const { baseline } = one;
  if (baseline && run.settings.strict.includes("changed") && differsFrom(baseline, trial.trace, one.ignore))
    return false;
  if (baseline && writeChangedByCode(baseline, trial.trace, one.ignore) !== undefined) return false;
  if (status === "pass" || !baseline || !one.rules.allow_known_failures) return status === "pass";
  const alone = {
    ...one,
    baseline: { ...baseline, noise: undefined },
    evidence: undefined,
    rules: { repeats: 1 },
    trials: [trial],
  };
  return computeCaseVerdict(alone, run, gateOf(run)).outcome === "fail";
}

export function scoredOf(results: readonly Result[]): boolean[] {
  return results.filter((result) => result !== null);
}

/** Returns the fewest further trials that could decide a commit, so that all can run at once with none wasted. */
export function trialsNeeded({ minTrials, pools }: Sampling, results: readonly Result[]): number {
  const scored = scoredOf(results);
  if (scored.length < minTrials) return minTrials - scored.length;
  if (!pools)
    return scored.includes(true) && scored.includes(false) ? Math.max(0, TRIALS_WHERE_MIXED - scored.length) : 0;
  return trialsToClassify(pools, scored);
}

/** If most trials could not be scored, further trials probably can't be either. */
export function isMostlyUnscored(results: readonly Result[]): boolean {
  return scoredOf(results).length * 2 < results.length;
}
