import { fullName } from "../../core/baseline.js";
import { applyCurrentMasks } from "../../engine/baselines/attach-baselines.js";
import { type Session, withSession } from "../../engine/baselines/plan-suites.js";
import type { PlannedCase, TrialRequest } from "../../engine/plan.js";
import { execute } from "../../engine/run.js";
import { moreTrials, scheduleOf } from "../../engine/schedules.js";
import { HarnessError } from "../../platform/errors.js";
import { readText } from "../../platform/files.js";
import { decodeBaseline } from "../../store/baseline-format.js";
import { isHopeless, type Job, resultsOf, trialsNeeded } from "./plan.js";

/** Runs in a new process in the worktree: tries the case until its job is decided, and saves the run. */
export async function runJob(jobFile: string, signal: AbortSignal): Promise<void> {
  const job = JSON.parse(readText(jobFile) ?? "") as Job;
  // `force` passes over the commit's own baseline if that is unreadable.
  const options = { ...job.options, cases: [job.pattern], force: job.expectation !== undefined, signal };
  await withSession("review", options, async (session) => {
    const plan = onlyCase(session, job.pattern);
    const { run, services } = session;
    run.cases = [plan.run];
    if (job.expectation) {
      if (options.replay) plan.run.replayed_baseline = plan.run.baseline;
      plan.run.baseline = await applyCurrentMasks(decodeBaseline(job.expectation), plan, services);
    }
    const next = (): TrialRequest[] => {
      const results = [...job.earlier, ...resultsOf(run)];
      const count = isHopeless(results) ? 0 : trialsNeeded(job.sampling, results);
      const requests = moreTrials(plan, count, run.settings.replay);
      return requests.map((request, at) => ({ ...request, index: results.length + at }));
    };
    await execute({
      ...session,
      root: job.output,
      plans: [plan],
      schedule: scheduleOf([plan], next),
      canResume: false,
    });
  });
}

/** `refund` also matches `refund_partial`, and then means the case of that very name. */
function onlyCase({ plans }: Session, pattern: string): PlannedCase {
  const name = pattern.slice(pattern.indexOf(":") + 1).toLowerCase();
  const exact = plans.filter(({ run }) => run.case_name.toLowerCase() === name);
  const [plan, another] = exact.length > 0 ? exact : plans;
  if (plan && !another) return plan;
  const names = plans.map(({ run }) => fullName(run));
  throw new HarnessError(
    `bisect follows one case, and --case matches ${names.length}. Choose from: ${names.slice(0, 20).join(", ")}.`,
  );
}
