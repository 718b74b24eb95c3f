// `--base` knows the merge base's assertions only from its baselines, so each new one must be saved in them.
import type { Baseline } from "../core/baseline.js";
import type { Grade } from "../core/grader.js";
import { type CaseRun, failsTrial, type Trial } from "../core/run.js";
import { carryOver } from "./carry-over.js";
import { baselineOf } from "./write-policy.js";

const isIn = (some: readonly { id: string }[], id: string): boolean => some.some((one) => one.id === id);

/** The assertions that ran, and that the working tree's baseline lacks. */
export function unrecordedAssertions({ baseline, replayed_baseline: own = baseline, trials }: CaseRun): Grade[] {
  return own ? (trials[0]?.grades ?? []).filter(({ id }) => !isIn(own.verdicts, id)) : [];
}

/**
 * A baseline of several trials, with today's assertions as a replay of its stored trial graded them. It is undefined if
 * they are the recorded ones, or if only new trials can tell the case's pass rate.
 */
export function withAssertionsOf(baseline: Baseline, replay: Trial): Baseline | undefined {
  const { noise, verdicts: recorded } = baseline;
  const added = replay.grades.filter(({ id }) => !isIn(recorded, id));
  const gone = recorded.filter(({ id }) => !isIn(replay.grades, id));
  const hadFailed = ({ id }: { id: string }): boolean =>
    noise?.assertions[id]?.passed !== noise?.assertions[id]?.trials;
  if (!noise || added.length + gone.length === 0 || added.some(failsTrial) || gone.some(hadFailed)) return undefined;
  const { format_version, verdicts, judgements } = baselineOf([replay], replay, []);
  const assertions = Object.fromEntries(Object.entries(noise.assertions).filter(([id]) => isIn(verdicts, id)));
  return {
    ...baseline,
    format_version,
    trace: carryOver(baseline.trace, replay.trace, { ids: true, latencies: true }),
    verdicts: verdicts.map((verdict) => recorded.find(({ id }) => id === verdict.id) ?? verdict),
    judgements,
    noise: { ...noise, assertions },
  };
}
