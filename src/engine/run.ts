import { loadCapture } from "../capture/open-channel.js";
import { loadPriceList } from "../capture/providers/prices.js";
import { readSuiteRecording, updateSuiteRecording } from "../capture/requests/suite-recording.js";
import { fullName, lacks } from "../core/baseline.js";
import type { Run, Trial } from "../core/run.js";
import { catchHarnessError, isHarnessError } from "../platform/errors.js";
import { removeOldRuns } from "../store/old-runs.js";
import { initRoot } from "../store/root.js";
import { markEnded, markRunning } from "../store/running.js";
import { runFolder } from "../store/runs.js";
import { saveEnd, saveGivenTrials, saveStart, saveTrial } from "../store/save-run.js";
import type { RunContext } from "./context.js";
import { type Stop, TrialLoop } from "./loop.js";
import { DEFAULT_KEPT_RUNS } from "./options.js";
import type { ScheduledPlan } from "./plan.js";
import type { PlannedCase } from "./planned-case.js";

/** Runs a plan, and saves each trial as it ends. Every command that runs an agent comes through here. */
export async function run(plan: ScheduledPlan, context: RunContext): Promise<Run> {
  const { run: saved, cases, schedule, canResume = true } = plan;
  const { root, options, observer } = context;
  const folder = runFolder(root, saved.id);
  const started = performance.now() - saved.duration_ms;
  // Saving starts before any trial is paid for, so that a root which can't be written costs nothing.
  initRoot(root);
  markRunning(folder);
  saveStart(folder, saved);
  saveGivenTrials(folder, saved);

  // Loading these later would count as the first trials' latency.
  if (schedule.first.some(({ planned }) => mayNeedPrices(planned))) await Promise.all([loadPriceList(), loadCapture()]);

  const open = new Set(cases);
  const caseEnded = (planned: PlannedCase): void | Promise<void> => {
    open.delete(planned);
    return plan.caseEnded?.(planned, (why) => loop.stop(why));
  };
  const trialEnded = (planned: PlannedCase, trial: Trial): void => {
    const error =
      (plan.keeps?.(planned, trial) ?? true) && catchHarnessError(() => saveTrial(folder, planned.run, trial));
    if (isHarnessError(error)) loop.stop({ cause: "fault", message: `Stopped early: ${error.message}` });
    observer?.trialEnded?.(planned.run, trial);
  };
  const loop: TrialLoop = new TrialLoop(schedule, context, { trialEnded, caseEnded });

  const resumable = (why: Stop): Stop =>
    canResume ? { ...why, message: `${why.message} Finish the run with --resume.` } : why;
  const finish = (stopped: Stop | undefined): void => {
    saved.stopped = stopped && stopped.cause !== "fault" ? resumable(stopped) : stopped;
    saved.duration_ms = Math.round(performance.now() - started);
    try {
      if (cases.some(({ isRepriced }) => isRepriced)) saveStart(folder, saved);
      saveSuiteRecordings(folder, cases, context);
      saveEnd(folder, saved);
      markEnded(folder);
    } catch (error) {
      // The results are still in memory, and will be shown.
      if (!isHarnessError(error)) throw error;
      if (!stopped) saved.problems.push(error.message);
    }
  };
  const withdraw = context.whenBlocked?.((label) => {
    const stuck = loop.runningTrials().find(({ name }) => name === label);
    if (stuck) saveTrial(folder, stuck.planned.run, stuck.abandon());
    const isLast = stuck && [...open].every((one) => fullName(one.run) === label) && saved.problems.length === 0;
    const message = `Stopped early: ${label} blocked the process with synchronous code.`;
    finish(isLast ? undefined : resumable({ cause: "fault", message }));
    return isLast ? 1 : 2;
  });

  observer?.planned?.(saved.cases);
  try {
    const scheduled = new Set([...schedule.first.map(({ planned }) => planned), ...(schedule.pause?.waiting ?? [])]);
    for (const planned of cases) if (!scheduled.has(planned)) await caseEnded(planned);
    await context.networks.withLateWork(() => loop.run().then(() => !loop.stopped), context.finishedTrials);
  } finally {
    withdraw?.();
    observer?.ended?.();
  }
  finish(loop.stopped);
  removeOldRuns(root, saved, options.keepRuns ?? DEFAULT_KEPT_RUNS);
  return saved;
}

/** `record` and `accept` take them from the run's folder. A resumed run adds to those of its first part. */
function saveSuiteRecordings(folder: string, cases: readonly PlannedCase[], { networks }: RunContext): void {
  for (const [{ name }, planned] of new Map(cases.map((one) => [one.suite, one]))) {
    const fresh = planned.isRecorded ? networks.recordingOf(planned) : undefined;
    if (fresh) updateSuiteRecording(folder, name, { saved: readSuiteRecording(folder, name), fresh }, "some");
  }
}

/** Only a baseline shows that an agent makes no model call, or gives each call's cost itself. */
function mayNeedPrices({ run: { baseline } }: PlannedCase): boolean {
  return (
    !baseline ||
    lacks(baseline, "price_source") ||
    baseline.trace.llm_calls.some((call) => call.cost_estimated || call.cost_usd === null)
  );
}
