// Decides what a case's failed trials mean: a regression, a known failure or chance.
import type { Baseline } from "../core/baseline.js";
import {
  type CaseRules,
  type CaseRun,
  expectationOf,
  failureId,
  type Outcome,
  type Trial,
  trialStatus,
} from "../core/run.js";
import { countOf } from "../stats/index.js";
import { describeTrack, type GateFinding, hasRule, knownTrials, ratio } from "./case-gate.js";

/** `clean` means that nothing failed. The baseline then decides between pass, changed, new and fixed. */
export type Decision = { outcome: Outcome | "clean"; summary: string };

export interface Scored {
  scored: Trial[];
  /** The trials called a live model. */
  isSampled: boolean;
  /** Its verdicts say which failures are known. */
  baseline: Baseline | undefined;
}

export const failed = (trial: Trial): boolean => trialStatus(trial) === "fail";

export function decideRecord(scored: Trial[]): Decision {
  const count = countOf(scored.map((trial) => !failed(trial)));
  const summary = count.trials > 1 ? `passed ${ratio(count)}` : "";
  if (scored.every((trial) => trial.trace.error !== null)) return { outcome: "regression", summary };
  return { outcome: count.passed === count.trials ? "clean" : count.passed === 0 ? "fail" : "flaky", summary };
}

/** `finding` is the gate's, where the case has enough known trials for one. */
export function decideCheck(
  run: CaseRun,
  { scored, isSampled, baseline }: Scored,
  finding: GateFinding | undefined,
): Decision {
  const known = isSampled ? knownTrials(run) : undefined;
  const recorded = isSampled ? baseline?.noise : undefined;
  const now = countOf(scored.map((trial) => !failed(trial)));
  const failures = now.trials - now.passed;
  const before =
    known ?? (baseline && now.trials > 1 ? { passed: hadFailure(baseline, scored[0]) ? 0 : 1, trials: 1 } : undefined);
  const decline = known && failures > 0 ? run.evidence?.count.decline : undefined;
  const tally = before
    ? `passed ${describeTrack({ known: before, decline }, now)}`
    : now.trials > 1
      ? `passed ${ratio(now)}`
      : "";
  const isCountWorse = finding?.isWorse || finding?.worsePart !== undefined;
  if (finding?.action && !isCountWorse) return { outcome: "regression", summary: finding.action.text };
  if (failures === 0)
    return (!isSampled && decideByRecordedCounts(run)) || { outcome: "clean", summary: now.trials > 1 ? tally : "" };
  if (scored.some((trial) => trial.replay?.miss)) return { outcome: "regression", summary: "" };

  if (finding?.worsePart && !finding.isWorse) return { outcome: "regression", summary: finding.worsePart };
  const isKnown = recorded
    ? recorded.passed === 0
    : scored.every((trial) => !failed(trial) || failsAsRecorded(trial, baseline));
  if (finding?.isWorse) return { outcome: "regression", summary: tally };
  if (isKnown && now.passed === 0) return { outcome: "fail", summary: tally };
  if (isSampled && hasRule(run.rules)) {
    const broken = brokenRule(run.rules, failures);
    return broken
      ? { outcome: "regression", summary: [tally, broken].filter(Boolean).join("; ") }
      : { outcome: "flaky", summary: tally };
  }
  return { outcome: isKnown || finding ? "flaky" : "regression", summary: tally };
}

/** A baseline stores a trial that passed, so a replay alone would hide that the branch recorded fewer passes. */
function decideByRecordedCounts(run: CaseRun): Decision | undefined {
  const [before, now] = [expectationOf(run)?.noise, run.replayed_baseline?.noise];
  if (!before || !now || now.passed * before.trials >= before.passed * now.trials) return undefined;
  // With no rule, a drop that chance can't explain is one of the case's blocking changes.
  const isWorse = brokenRule({ ...run.rules, repeats: now.trials }, now.trials - now.passed) !== undefined;
  return {
    outcome: isWorse ? "regression" : "flaky",
    summary: `passed ${ratio(before)}, now recorded as ${ratio(now)}`,
  };
}

/** The rate is taken over all planned trials, so a run that was cut short breaks a rule only if it was bound to. */
export function brokenRule(
  { repeats, max_failures, min_pass_rate }: Omit<CaseRules, "allow_known_failures">,
  failures: number,
): string | undefined {
  if (max_failures !== undefined && failures > max_failures) return `maxFailures is ${max_failures}`;
  const isBelow = min_pass_rate !== undefined && (repeats - failures) / repeats < min_pass_rate - 1e-9;
  return isBelow ? `minPassRate is ${min_pass_rate}` : undefined;
}

export function failsAsRecorded(trial: Trial, baseline: Baseline | undefined): boolean {
  if (!baseline) return false;
  const typeOf = (error: string | null): string | undefined => error?.split(":", 1)[0];
  if (trial.trace.error !== null) return typeOf(trial.trace.error) === typeOf(baseline.trace.error);
  const failures = trial.grades.filter((grade) => grade.status === "fail" && !grade.warning);
  return failures.every(({ id }) => baseline.verdicts.some((verdict) => verdict.id === id && verdict.passed === false));
}

/** A failure of an assertion that is gone, or that only warns, or that could not be measured now, doesn't count. */
export function hadFailure(baseline: Baseline | undefined, trial: Trial | undefined): boolean {
  const counts = (id: string): boolean =>
    trial?.grades.some((grade) => grade.id === id && !grade.warning && grade.status !== "not_measured") ?? false;
  return (
    baseline !== undefined &&
    (baseline.trace.error !== null || baseline.verdicts.some(({ id, passed }) => passed === false && counts(id)))
  );
}

/** The reason why a known failure is no fault, if each assertion that fails in the baseline was accepted by name. */
export function acceptedFailure(baseline: Baseline | undefined, trial: Trial | undefined): string | undefined {
  if (!baseline?.accepted || !trial) return undefined;
  const reasons = baseline.verdicts
    .filter(({ id, passed }) => passed === false && trial.grades.some((grade) => grade.id === id && !grade.warning))
    .map((verdict) => baseline.accepted?.find(({ id }) => id === failureId(verdict))?.reason);
  return reasons.includes(undefined) ? undefined : reasons[0];
}
