import { computeCaseVerdict } from "../../compare/outcome.js";
import { computeVerdict, gateOf } from "../../compare/verdict.js";
import type { CaseRun, CaseVerdict, RunObserver, RunVerdict, Trial } from "../../core/run.js";
import type { Schedule, TrialLoop } from "../loop.js";
import type { PlannedCase } from "../plan.js";
import { execute } from "../run.js";
import type { Session } from "./plan-suites.js";

export interface JudgedRunSteps {
  /** Whether a finished trial belongs to the run. */
  keeps?(plan: PlannedCase, trial: Trial): boolean;
  /** Runs once a case has all its trials, before it is judged. */
  settle?(plan: PlannedCase): Promise<void>;
}

/** Runs a session's schedule, and judges each case as it ends, for the progress display and `--bail`. */
export async function runAndJudge(
  session: Session,
  schedule: Schedule,
  observer: RunObserver | undefined,
  steps: JudgedRunSteps = {},
): Promise<RunVerdict> {
  const { run, options } = session;
  const gate = gateOf(run);
  const verdicts = new Map<CaseRun, CaseVerdict>();
  const judge = (plan: PlannedCase, stop: TrialLoop["stop"]): void => {
    const verdict = computeCaseVerdict(plan.run, run, gate);
    verdicts.set(plan.run, verdict);
    observer?.caseEnded(verdict);
    if (options.bail && (verdict.regressed || verdict.outcome === "error")) {
      stop({ cause: "bail", message: "Stopped at the first failure (--bail)." });
    }
  };
  observer?.planned(run.cases);
  try {
    await execute({
      ...session,
      schedule,
      trialStarted: ({ plan, index }) => observer?.trialStarted(plan.run, index),
      trialEnded: (plan, trial) => {
        observer?.trialEnded(plan.run, trial);
        return steps.keeps?.(plan, trial);
      },
      caseEnded: (plan, stop) => (steps.settle ? steps.settle(plan).then(() => judge(plan, stop)) : judge(plan, stop)),
    });
  } finally {
    observer?.ended();
  }
  return computeVerdict(run, verdicts);
}
