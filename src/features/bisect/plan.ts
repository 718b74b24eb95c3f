// What the search and the process that it starts for a commit must agree on.
import { differsFrom } from "../../compare/changes.js";
import { computeCaseVerdict } from "../../compare/outcome.js";
import { gateOf } from "../../compare/verdict.js";
import type { Count } from "../../core/baseline.js";
import { type CaseRun, type Run, type Trial, trialStatus } from "../../core/run.js";
import type { CheckOptions } from "../../engine/options.js";
import type { JsonObject } from "../../platform/json.js";
import { classifyCommit } from "../../stats/index.js";

/** With fewer at an end whose results are mixed, a case that only got worse is often blamed on the wrong commit. */
export const TRIALS_WHERE_MIXED = 20;

export interface Sampling {
  /** The fewest trials. */
  least: number;
  /** The trials so far at commits known to be good and bad. Without them, `least` trials decide, unless they are mixed. */
  pools?: { good: Count; bad: Count };
}

/** Whether a trial was as it should be. Null where it says nothing about the agent. */
export type Result = boolean | null;

export interface Job {
  /** As for `check` in the worktree. */
  options: CheckOptions;
  /** What `--case` said, or the full name once it is known. */
  pattern: string;
  /** The encoded baseline that trials are held to. Absent at the good end, which has its own. */
  expectation?: JsonObject;
  sampling: Sampling;
  /** From an earlier process at this commit. */
  earlier: Result[];
  /** The root under which the run is saved. */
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
  if (status === "pass" || !baseline || !one.rules.allow_known_failures) return status === "pass";
  const alone = { ...one, baseline: { ...baseline, noise: undefined }, rules: { repeats: 1 }, trials: [trial] };
  return computeCaseVerdict(alone, run, gateOf(run)).outcome === "fail";
}

export function scoredOf(results: readonly Result[]): boolean[] {
  return results.filter((result) => result !== null);
}

/** How many more trials a commit needs at the least, so that they can run side by side and none is wasted. */
export function trialsNeeded({ least, pools }: Sampling, results: readonly Result[]): number {
  const scored = scoredOf(results);
  if (scored.length < least) return least - scored.length;
  if (!pools)
    return scored.includes(true) && scored.includes(false) ? Math.max(0, TRIALS_WHERE_MIXED - scored.length) : 0;
  const wouldDecide = (more: number): boolean =>
    [true, false].some((result) => classifyCommit(pools, [...scored, ...Array(more).fill(result)]) !== "more");
  let more = 0;
  while (!wouldDecide(more)) more++;
  return more;
}

/** More trials would most likely have no verdict either. */
export function isHopeless(results: readonly Result[]): boolean {
  return scoredOf(results).length * 2 < results.length;
}
