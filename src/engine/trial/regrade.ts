import type { Baseline } from "../../core/baseline.js";
import type { Verdict } from "../../core/grader.js";
import type { Trial } from "../../core/run.js";
import { cannotGrade, notMeasured } from "../../graders/verdict.js";
import { maskTrace } from "../../redact/masks.js";
import type { RunContext } from "../context.js";
import type { PlannedCase, PlannedGrader } from "../planned-case.js";
import { gradeTrace } from "./grade.js";
import { JudgeLedger } from "./judging.js";

const EDITED_OR_MASKED = cannotGrade(
  "its verdict on the masked trace is not the saved one, because of an edit to its code or because of the masks. " +
    "Check the case without --from.",
);

interface Regrading {
  baseline: Baseline | undefined;
  /** Says whether a grader runs again. The others keep their saved verdicts. */
  isDue(one: PlannedGrader): boolean;
}

/** Grades a finished trial again from its masked trace, without running the agent. */
export async function regrade(
  planned: PlannedCase,
  trial: Trial,
  { baseline, isDue }: Regrading,
  runContext: RunContext,
): Promise<Trial> {
  if (trial.fault || trial.replay?.miss) return trial;
  const { signal } = runContext;
  const masking = maskTrace(trial.trace, planned.suite.mask ?? [], runContext.credentials());
  const judging = new JudgeLedger(runContext, [...trial.judgements, ...(baseline?.judgements ?? [])], false);
  judging.mask = masking.text;
  judging.runsFunctions = true;
  // These are the saved verdicts of the graders that run again, and that saw more the first time.
  const doubted = new Map<string, Verdict>();
  const instead = (one: PlannedGrader): Verdict | undefined => {
    const saved = trial.grades.find(({ id }) => id === one.id);
    const { needs, relative, custom, runsUserCode } = one.grader;
    // The saved verdict was made on the unmasked trace, which no longer exists.
    const sawMore = trial.masked && !relative && !needs && saved?.status !== "error";
    if (saved && (!isDue(one) || needs === "workspace" || (sawMore && !custom && !runsUserCode))) return saved;
    if (saved && sawMore) doubted.set(one.id, saved);
    if (needs === "workspace") return cannotGrade("it needs the trial's workspace, which is gone. Run the case again.");
    if (trial.trace.error !== null && saved?.status === "not_measured") return saved;
    return trial.trace.error !== null && needs ? notMeasured("the agent did not finish") : undefined;
  };
  const replayed = (trial.replay?.replayed_calls ?? 0) > 0;
  const grades = await gradeTrace(planned, {
    trace: trial.trace,
    network: runContext.networks.ofRegrading(planned, trial),
    masking,
    baseline,
    replayed,
    judging,
    signal,
    instead,
    sight: runContext.sight,
  });
  runContext.sight.settle(planned, grades, true);
  for (const grade of grades) {
    const saved = doubted.get(grade.id);
    if (saved && saved.status !== grade.status && grade.status !== "error") Object.assign(grade, EDITED_OR_MASKED);
  }
  for (const judgement of planned.graders.every(isDue) ? [] : trial.judgements) judging.keep(judgement);
  const recording = masking.trace === trial.trace ? trial.recording : undefined;
  return {
    ...trial,
    trace: masking.trace,
    grades,
    judgements: judging.kept,
    logs: masking.text(trial.logs),
    recording,
    judge_cost_usd: judging.costUsd,
  };
}
