import { PLACEHOLDER_KEY } from "../../capture/providers/keys.js";
import type { Grade, Verdict } from "../../core/grader.js";
import { expectationOf } from "../../core/run.js";
import type { Trace } from "../../core/trace.js";
import { notMeasured } from "../../graders/verdict.js";
import { asText, type Json, jsonEqual } from "../../platform/json.js";
import { DEFAULT_REPLACEMENT } from "../../redact/masks.js";
import { SECRET_REPLACEMENT } from "../../redact/secrets.js";
import type { PlannedCase, PlannedGrader } from "../planned-case.js";
import { type Grading, gradeTrace } from "./grade.js";

/**
 * Grades what an agent has just done. No judge is paid to look at a crash. A trial `isBroken`, and has nothing to
 * grade, if agentprdiff itself failed, a replay missed, or the run was interrupted.
 */
export async function gradeTrial(planned: PlannedCase, grading: Grading, isBroken: boolean): Promise<Grade[]> {
  const hasCrashed = grading.trace.error !== null;
  const instead = ({ grader }: PlannedGrader): Verdict | undefined =>
    isBroken || (hasCrashed && grader.needs) ? notMeasured("the agent did not finish") : undefined;
  const grades = await gradeTrace(planned, { baseline: expectationOf(planned.run), instead, ...grading });
  // A grader that can't read a crashed trace adds nothing to the crash.
  for (const [at, grade] of hasCrashed ? grades.entries() : [])
    if (grade.status === "error") grades[at] = { ...grade, status: "not_measured" };
  if (grading.replayed) markFailuresCausedByMasks(grades, planned, grading.trace);
  if (grading.replayed) markFailuresCausedBySecrets(grades, planned, grading);
  return grades;
}

/**
 * A recording holds masked answers, so under replay an assertion sees a mask's replacement where the live trial had
 * the value. If the trace is just the stored one, on which the assertion passed, its failure says nothing.
 */
function markFailuresCausedByMasks(grades: Grade[], { run, suite }: PlannedCase, trace: Trace): void {
  const stored = run.replayed_baseline ?? run.baseline;
  if (!stored || !suite.mask?.length) return;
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

function graded({ output, tool_calls: calls }: Trace): Json {
  return [output, calls.map((call) => [call.name, call.arguments])];
}

/**
 * Nobody chose to hide a secret, so an assertion that fails only on its replacement is not compared. Only assertions with
 * a signature count, since they read nothing but the trace.
 */
function markFailuresCausedBySecrets(
  grades: Grade[],
  { run, graders }: PlannedCase,
  { trace, masking }: Grading,
): void {
  const stored = run.replayed_baseline ?? run.baseline;
  if (!stored || !grades.some(({ status }) => status === "fail")) return;
  const seen = (one: Trace): Json => [graded(one), (one.http_calls ?? []).map(({ url, body }) => [url, body])];
  const text = asText(seen(trace));
  const hasStandIn = [SECRET_REPLACEMENT, PLACEHOLDER_KEY].some((standIn) => text.includes(standIn));
  if (!hasStandIn || !jsonEqual(seen(masking.trace), seen(stored.trace))) return;
  for (const [at, grade] of grades.entries()) {
    const hasPassed = stored.verdicts.some(({ id, passed }) => id === grade.id && passed);
    if (grade.status === "fail" && hasPassed && graders[at]?.grader.signature)
      Object.assign(
        grade,
        notMeasured("it passed live, and under replay a secret that it needs is hidden, so it was not compared"),
      );
  }
}
