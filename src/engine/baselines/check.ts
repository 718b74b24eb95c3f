import { gateOf } from "../../compare/case-gate.js";
import { fullName } from "../../core/baseline.js";
import { expectationOf, type Run, type RunVerdict } from "../../core/run.js";
import type { Host, RunContext } from "../context.js";
import type { Schedule } from "../loop.js";
import type { CheckOptions } from "../options.js";
import type { Plan } from "../plan.js";
import { gatedTrials, plannedTrials, scheduleOf } from "../schedules.js";
import { spendingSchedule, spendsSavedTrials } from "../spend-trials.js";
import { regrade } from "../trial/regrade.js";
import { runAndCompare } from "./compared-run.js";
import { withSuites } from "./plan-suites.js";

const MASKED_NOTE =
  "Some saved traces are masked. Built-in assertions that ran on them keep their verdicts, and the others see only what the masks left.";

/** Runs the suites and compares them with their baselines. */
export function checkSuites(mode: "check" | "review", options: CheckOptions & Host): Promise<RunVerdict> {
  return withSuites(mode, options, async (plan, context, earlier) => {
    if (!options.from || !earlier) return checkPlan(plan, context);
    await gradeSavedTrials(plan, context, earlier);
    return runAndCompare({ ...plan, schedule: { first: [], more: () => [] } }, context);
  });
}

/** The gate adds trials until it can tell a drop from bad luck. `review` spends no extra trials on a failure. */
export function checkPlan(plan: Plan, context: RunContext): Promise<RunVerdict> {
  const gate = gateOf(plan.run);
  const next: Schedule["more"] = (planned) =>
    plan.run.mode === "check" ? gatedTrials(planned, context.replay, gate) : plannedTrials(planned, context.replay);
  const schedule = spendsSavedTrials(plan.run) ? spendingSchedule(plan, next, context) : scheduleOf(plan.cases, next);
  return runAndCompare({ ...plan, schedule }, context);
}

async function gradeSavedTrials({ run, cases }: Plan, context: RunContext, saved: Run): Promise<void> {
  run.settings.model = saved.settings.model;
  const gate = gateOf(run);
  const savedCases = new Map(saved.cases.map((one) => [fullName(one), one]));
  for (const planned of cases) {
    const { trials = [], rules, skipped } = savedCases.get(fullName(planned.run)) ?? {};
    // The gate must know how many trials were planned before any result was seen.
    planned.run.rules.repeats = rules?.repeats ?? 1;
    if (rules?.alpha_shares) planned.run.rules.alpha_shares = rules.alpha_shares;
    for (const trial of planned.run.problem === undefined ? trials : []) {
      const graded = await regrade(
        planned,
        trial,
        { baseline: expectationOf(planned.run), isDue: () => true },
        context,
      );
      planned.run.trials.push(trial.masked ? { ...graded, notes: [MASKED_NOTE] } : graded);
    }
    planned.run.skipped = skipped;
    if (planned.run.problem === undefined && skipped === undefined && gatedTrials(planned, "live", gate).length > 0) {
      planned.run.problem = "the saved run has too few trials of it for a verdict. Check it without --from.";
    }
  }
}
