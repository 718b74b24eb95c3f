import { applyCurrentMasks } from "../../engine/baselines/attach-baselines.js";
import { withSuites } from "../../engine/baselines/plan-suites.js";
import type { Host } from "../../engine/context.js";
import { onlyCase } from "../../engine/only-case.js";
import type { AnyRunOptions } from "../../engine/options.js";
import type { TrialRequest } from "../../engine/planned-case.js";
import { run as runPlan } from "../../engine/run.js";
import { moreTrials, scheduleOf } from "../../engine/schedules.js";
import { readText } from "../../platform/files.js";
import { decodeBaseline } from "../../store/baseline-format.js";
import { isMostlyUnscored, type Job, resultsOf, trialsNeeded } from "./plan.js";

/** Runs in a new process in the worktree: tries the case until its job is decided, and saves the run. */
export async function runJob(jobFile: string, here: Host & Pick<AnyRunOptions, "defaultFiles">): Promise<void> {
  const job = JSON.parse(readText(jobFile) ?? "") as Job;
  // `force` ignores the commit's own baseline if that is unreadable.
  const options = { ...job.options, cases: [job.pattern], force: job.expectation !== undefined, ...here };
  await withSuites("review", options, async ({ run, cases }, context) => {
    const planned = onlyCase(cases, job.pattern, "bisect");
    run.cases = [planned.run];
    if (job.expectation) {
      if (options.replay) planned.run.replayed_baseline = planned.run.baseline;
      planned.run.baseline = await applyCurrentMasks(decodeBaseline(job.expectation), planned, context);
    }
    const next = (): TrialRequest[] => {
      const results = [...job.earlier, ...resultsOf(run)];
      const count = isMostlyUnscored(results) ? 0 : trialsNeeded(job.sampling, results);
      const requests = moreTrials(planned, count, run.settings.replay);
      return requests.map((request, at) => ({ ...request, index: results.length + at }));
    };
    const plan = { run, cases: [planned], schedule: scheduleOf([planned], next), canResume: false };
    await runPlan(plan, { ...context, root: job.output });
  });
}
