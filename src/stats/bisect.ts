import type { Count } from "../core/baseline.js";
import { countOf } from "./rates.js";

const DECISIVE_ODDS = 1000;
const MOST_TRIALS = 60;

/**
 * Which end of a bisection a commit behaves like, by Wald's sequential test. `good` and `bad` count the trials seen
 * at commits known to be so; with none, it expects a case that mostly passed and now mostly fails.
 */
export function classifyCommit(
  ends: { good: Count; bad: Count },
  results: readonly boolean[],
): "good" | "bad" | "more" {
  const good = Math.min(0.9, (ends.good.passed + 1.5) / (ends.good.trials + 2));
  const bad = Math.min(good / 1.5, Math.max(0.05, (ends.bad.passed + 0.5) / (ends.bad.trials + 2)));
  const { passed, trials } = countOf(results);
  const forGood = passed * Math.log(good / bad) + (trials - passed) * Math.log((1 - good) / (1 - bad));
  if (Math.abs(forGood) < Math.log(DECISIVE_ODDS) && trials < MOST_TRIALS) return "more";
  return forGood > 0 ? "good" : "bad";
}

/** Returns the fewest further trials that could decide, so that all can run at once with none wasted. */
export function trialsToClassify(ends: { good: Count; bad: Count }, results: readonly boolean[]): number {
  const wouldDecide = (more: number): boolean =>
    [true, false].some((result) => classifyCommit(ends, [...results, ...Array(more).fill(result)]) !== "more");
  let more = 0;
  while (!wouldDecide(more)) more++;
  return more;
}
