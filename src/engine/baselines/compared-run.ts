import { gateOf } from "../../compare/case-gate.js";
import { computeCaseVerdict } from "../../compare/outcome.js";
import { computeVerdict } from "../../compare/verdict.js";
import type { CaseRun, CaseVerdict, RunVerdict } from "../../core/run.js";
import type { RunContext } from "../context.js";
import { addToHistory } from "../history/add.js";
import type { ScheduledPlan } from "../plan.js";
import { run } from "../run.js";

/** Runs a plan, and compares each case with its baseline as it ends, for the progress display and for `--bail`. */
export async function runAndCompare(plan: ScheduledPlan, context: RunContext): Promise<RunVerdict> {
  const gate = gateOf(plan.run);
  const verdicts = new Map<CaseRun, CaseVerdict>();
  const caseEnded: ScheduledPlan["caseEnded"] = async (planned, stop) => {
    await plan.caseEnded?.(planned, stop);
    const verdict = computeCaseVerdict(planned.run, plan.run, gate);
    verdicts.set(planned.run, verdict);
    context.observer?.caseEnded?.(verdict);
    if (context.options.bail && (verdict.regressed || verdict.outcome === "error"))
      stop({ cause: "bail", message: "Stopped at the first failure (--bail)." });
  };
  const verdict = computeVerdict(await run({ ...plan, caseEnded }, context), verdicts);
  await addToHistory(verdict, plan, context);
  return verdict;
}
