import { type Baseline, lacks } from "../../core/baseline.js";
import type { Trace } from "../../core/trace.js";
import { notMeasured } from "../../graders/verdict.js";
import { HarnessError, isHarnessError } from "../../platform/errors.js";
import { jsonEqual } from "../../platform/json.js";
import { maskTrace } from "../../redact/masks.js";
import { type BaselineSource, readBaseline, stampOf } from "../../store/baselines.js";
import { caseFile } from "../../store/names.js";
import { NewerFormatError, SharedFileError } from "../../store/stored-json.js";
import type { RunContext } from "../context.js";
import { adoptRecordedIds } from "../dated-assertions.js";
import type { PlannedCase, PlannedGrader } from "../planned-case.js";
import { gradeTrace } from "../trial/grade.js";
import { JudgeLedger, maskJudgement } from "../trial/judging.js";

/** Reads each case's baseline from the working tree. One that can't be read is that case's problem alone. */
export async function attachBaselines(
  cases: readonly PlannedCase[],
  source: BaselineSource,
  context: RunContext,
): Promise<void> {
  const credentials = context.credentials();
  for (const planned of cases) {
    const file = caseFile(planned.run);
    try {
      const stored = readBaseline(source, file, (text) => (planned.run.baseline_stamp = stampOf(text)));
      if (!stored) continue;
      adoptRecordedIds(planned, stored);
      planned.run.baseline = await applyCurrentMasks(stored, planned, context, credentials);
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      // Git lacks the shared file too, or `record` would have put it back. So the case is recorded anew.
      if (error instanceof SharedFileError && context.options.isRecord) continue;
      if (!context.options.force || error instanceof NewerFormatError) planned.run.problem = error.message;
    }
  }
}

/** Applies the current masks to a stored baseline, and grades it if its file has no verdicts. */
export async function applyCurrentMasks(
  stored: Baseline,
  planned: PlannedCase,
  runContext: RunContext,
  credentials = runContext.credentials(),
): Promise<Baseline> {
  const masking = maskTrace(stored.trace, planned.suite.mask ?? [], credentials);
  const renewed = planned.digests.renew(stored);
  const texts = {
    verdicts: renewed.verdicts.map((verdict) => ({ ...verdict, name: masking.text(verdict.name) })),
    judgements: stored.judgements.map((one) => maskJudgement(one, masking)),
    ...(renewed.allowances && { allowances: planned.digests.withoutSecrets(renewed.allowances) }),
  };
  const { verdicts, judgements, allowances } = stored;
  const isAsStored = masking.trace === stored.trace && jsonEqual(texts, { verdicts, judgements, allowances });
  const baseline = isAsStored ? stored : { ...renewed, ...texts, trace: masking.trace };
  if (!isAsStored) planned.hasUnmaskedBaseline = true;
  if (masking.trace !== stored.trace) planned.unmaskedTrace ??= stored.trace;
  if (!lacks(stored, "verdicts")) return baseline;

  // The file has no verdicts, so today's graders give them, except those that would cost a model call.
  const { signal } = runContext;
  const judging = new JudgeLedger(runContext, [], true);
  const instead = ({ grader }: PlannedGrader) => grader.needs && notMeasured("");
  const grades = await gradeTrace(planned, { trace: guardedTrace(stored), masking, judging, signal, instead });
  baseline.verdicts = grades.map(({ id, name, status, relative }) => ({
    id,
    name,
    passed: relative || status === "pass" || (status === "fail" ? false : null),
  }));
  return baseline;
}

/** A grader that reads a part which the trace's format left out gets an error, and so gives no verdict. */
function guardedTrace(baseline: Baseline): Trace {
  const guarded = { ...baseline.trace };
  for (const part of ["output", "tool_calls", "total_latency_ms"] as const) {
    if (!lacks(baseline, part)) continue;
    const get = (): never => {
      throw new HarnessError(`the baseline has no ${part}`);
    };
    // It is not enumerable, so that a grader which copies the trace and never looks at this part still works.
    Object.defineProperty(guarded, part, { get, enumerable: false });
  }
  return guarded;
}
