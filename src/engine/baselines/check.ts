import { gateOf } from "../../compare/verdict.js";
import { fullName } from "../../core/baseline.js";
import { expectationOf, type Run, type RunObserver, type RunVerdict } from "../../core/run.js";
import type { CheckOptions } from "../options.js";
import { gatedTrials, plannedTrials, scheduleOf } from "../schedules.js";
import { regrade } from "../trial/regrade.js";
import { runAndJudge } from "./compared-run.js";
import { type Session, withSession } from "./plan-suites.js";

const MASKED_NOTE =
  "Some saved traces are masked. Assertions that ran on them keep their verdicts, and new ones see only what the masks left.";

/** Runs the suites and compares them with their baselines. `review` spends no extra trials on a failure. */
export function runCheck(mode: "check" | "review", options: CheckOptions, observer?: RunObserver): Promise<RunVerdict> {
  return withSession(mode, options, async (session) => {
    const { run, plans, earlier } = session;
    if (options.from && earlier) {
      await gradeSavedTrials(session, earlier);
      return runAndJudge(
        session,
        scheduleOf(plans, () => []),
        observer,
      );
    }
    const gate = gateOf(run);
    const { replay } = run.settings;
    const schedule = scheduleOf(plans, (plan) =>
      mode === "check" ? gatedTrials(plan, replay, gate) : plannedTrials(plan, replay),
    );
    return runAndJudge(session, schedule, observer);
  });
}

async function gradeSavedTrials({ run, plans, services, options }: Session, saved: Run): Promise<void> {
  run.settings.model = saved.settings.model;
  const gate = gateOf(run);
  const savedCases = new Map(saved.cases.map((one) => [fullName(one), one]));
  for (const plan of plans) {
    const { trials = [], rules, skipped } = savedCases.get(fullName(plan.run)) ?? {};
    // The gate must know how many trials ran whatever their results.
    plan.run.rules.repeats = rules?.repeats ?? 1;
    for (const trial of plan.run.problem === undefined ? trials : []) {
      const regrading = { baseline: expectationOf(plan.run), isDue: () => true, services, signal: options.signal };
      const graded = await regrade(plan, trial, regrading);
      plan.run.trials.push(trial.masked ? { ...graded, notes: [MASKED_NOTE] } : graded);
    }
    plan.run.skipped = skipped;
    if (plan.run.problem === undefined && skipped === undefined && gatedTrials(plan, "live", gate).length > 0) {
      plan.run.problem = "the saved run has too few trials of it for a verdict. Check it without --from.";
    }
  }
}
