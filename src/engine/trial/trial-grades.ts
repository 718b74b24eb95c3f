import type { Scope } from "../../capture/current-trial.js";
import type { Workspace } from "../../core/agent.js";
import type { Grade, Judging, Verdict } from "../../core/grader.js";
import type { Masking } from "../../core/mask.js";
import { expectationOf } from "../../core/run.js";
import type { Trace } from "../../core/trace.js";
import type { HarnessError } from "../../platform/errors.js";
import { asText, type Json, jsonEqual } from "../../platform/json.js";
import { DEFAULT_REPLACEMENT } from "../../redact/masks.js";
import type { PlannedCase, PlannedGrader } from "../planned-case.js";
import { gradeTrace } from "./grade.js";

export interface FinishedAgent {
  /** Unmasked. */
  trace: Trace;
  masking: Masking;
  /** The machinery failed, a replay missed, or the run was interrupted, so there is nothing to grade. */
  isBroken: boolean;
  replayed: boolean;
  workspace: Workspace | undefined;
  judging: Judging;
  scope: Scope;
  signal: AbortSignal;
  onFatal(error: HarnessError): void;
}

/** Grades what an agent has just done. No judge is paid to look at a crash. */
export function gradeTrial(planned: PlannedCase, finished: FinishedAgent): Promise<Grade[]> {
  const { trace, masking, isBroken, replayed, workspace, judging, scope, signal, onFatal } = finished;
  const hasCrashed = trace.error !== null;
  const instead = ({ grader }: PlannedGrader): Verdict | undefined =>
    isBroken || (hasCrashed && grader.needs)
      ? { status: "not_measured", reason: "the agent did not finish" }
      : undefined;
  const baseline = expectationOf(planned.run);
  const context = { masked: masking.trace, baseline, ignore: planned.run.ignore, replayed, workspace, judging, signal };
  const grading = gradeTrace(planned.graders, {
    name: scope.name,
    log: scope.log,
    network: scope.network,
    trace,
    context,
    masking,
    instead,
    onFatal,
  });
  if (!hasCrashed && !replayed) return grading;
  return grading.then((grades) => {
    // A grader that can't read a crashed trace adds nothing to the crash.
    if (hasCrashed) for (const grade of grades) if (grade.status === "error") grade.status = "not_measured";
    if (replayed) excuseMaskedAnswers(grades, planned, trace);
    return grades;
  });
}

/**
 * A recording holds masked answers, so under replay an assertion sees a mask's replacement where the live trial had
 * the value. If the trace is just the stored one, on which the assertion passed, its failure says nothing.
 */
function excuseMaskedAnswers(grades: Grade[], { run, suite }: PlannedCase, trace: Trace): void {
  const stored = run.replayed_baseline ?? run.baseline;
  if (!stored || !suite.mask?.length) return;
  const graded = ({ output, tool_calls: calls }: Trace): Json => [
    output,
    calls.map((call) => [call.name, call.arguments]),
  ];
  const mask = suite.mask.find(({ replacement = DEFAULT_REPLACEMENT }) => asText(graded(trace)).includes(replacement));
  if (!mask || !jsonEqual(graded(trace), graded(stored.trace))) return;
  for (const grade of grades) {
    if (
      grade.status !== "fail" ||
      grade.relative ||
      !stored.verdicts.some(({ id, passed }) => id === grade.id && passed)
    )
      continue;
    grade.status = "error";
    grade.reason = `it passed live, and under replay it sees only what the mask on '${mask.field}' left. Check this case live, or assert on something that isn't masked.`;
  }
}
