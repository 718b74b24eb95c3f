import { unrecordedParts } from "../../compare/imported.js";
import { type Baseline, isForeign } from "../../core/baseline.js";
import type { Trace } from "../../core/trace.js";
import { HarnessError, isHarnessError } from "../../platform/errors.js";
import { maskTrace } from "../../redact/masks.js";
import { mayHoldSecret } from "../../redact/secrets.js";
import { parseBaseline } from "../../store/baseline-format.js";
import type { BaselineSource } from "../../store/baselines.js";
import { caseFile } from "../../store/names.js";
import { NewerFormatError } from "../../store/stored-json.js";
import type { PlannedCase, PlannedGrader, TrialServices } from "../plan.js";
import { type ReadAhead, readStamped } from "../read-ahead.js";
import { gradeTrace } from "../trial/grade.js";
import { JudgeLedger, maskJudgement } from "../trial/judging.js";

/** Baselines that hold something which today's masks remove, so that `record` must rewrite their files. */
export const unmasked: WeakSet<Baseline> = new WeakSet();

/** Reads each case's baseline from the working tree. One that can't be read is that case's problem alone. */
export async function attachBaselines(
  plans: readonly PlannedCase[],
  source: BaselineSource,
  services: TrialServices,
  { replaceBroken, readAhead }: { replaceBroken: boolean; readAhead?: ReadAhead },
): Promise<void> {
  for (const plan of plans) {
    const file = caseFile(plan.run);
    try {
      const { text, stamp, stored: parsed } = readAhead?.get(file) ?? readStamped(source, file);
      plan.run.baseline_stamp = stamp;
      if (text === undefined) continue;
      const stored = parsed ?? parseBaseline(text, source.label(file));
      const isAsStored = !plan.suite.mask?.length && !isForeign(stored) && !mayHoldSecret(text, services.credentials);
      plan.run.baseline = isAsStored ? stored : await applyCurrentMasks(stored, plan, services);
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      if (!replaceBroken || error instanceof NewerFormatError) plan.run.problem = error.message;
    }
  }
}

/** A stored baseline under today's masks, and with verdicts where its file has none. */
export async function applyCurrentMasks(
  stored: Baseline,
  plan: PlannedCase,
  services: TrialServices,
): Promise<Baseline> {
  const masking = maskTrace(stored.trace, plan.suite.mask ?? [], services.credentials);
  let baseline = stored;
  if (masking.trace !== stored.trace) {
    baseline = {
      ...stored,
      trace: masking.trace,
      verdicts: stored.verdicts.map((verdict) => ({ ...verdict, name: masking.text(verdict.name) })),
      judgements: stored.judgements.map((one) => maskJudgement(one, masking)),
    };
    unmasked.add(baseline);
  }
  if (!isForeign(stored)) return baseline;

  // Another tool saved no verdicts, so today's graders give them, but for those that would cost a model call.
  const signal = new AbortController().signal;
  const judging = new JudgeLedger(services, [], true, signal);
  const context = {
    masked: baseline.trace,
    baseline: undefined,
    ignore: plan.run.ignore,
    replayed: false,
    workspace: undefined,
    judging,
    signal,
  };
  const instead = ({ grader }: PlannedGrader) => grader.needs && { status: "not_measured" as const, reason: "" };
  const grades = await gradeTrace(plan.graders, {
    name: plan.run.case_name,
    trace: stored.imported_from === undefined ? stored.trace : withoutUnrecorded(stored.trace),
    context,
    masking,
    instead,
  });
  baseline.verdicts = grades.map(({ id, name, status }) => ({
    id,
    name,
    passed: status === "pass" || (status === "fail" ? false : null),
  }));
  return baseline;
}

/** A grader that reads a part which the trace's format left out gets an error, and so gives no verdict. */
function withoutUnrecorded(trace: Trace): Trace {
  const guarded = { ...trace };
  for (const part of unrecordedParts(trace)) {
    const get = (): never => {
      throw new HarnessError(`the imported trace has no ${part}`);
    };
    // Not enumerable, so that a grader which copies the trace and never looks at this part still works.
    Object.defineProperty(guarded, part, { get, enumerable: false });
  }
  return guarded;
}
