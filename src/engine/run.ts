import { loadCapture } from "../capture/open-channel.js";
import { loadPriceList } from "../capture/providers/prices.js";
import { whenBlocked } from "../cli/supervise.js";
import { fullName, isForeign } from "../core/baseline.js";
import type { Run, Trial } from "../core/run.js";
import { isHarnessError } from "../platform/errors.js";
import { startRemovingOldRuns } from "../store/old-runs.js";
import { initRoot } from "../store/root.js";
import { runFolder } from "../store/runs.js";
import { saveEnd, saveGivenTrials, saveStart, saveTrial } from "../store/save-run.js";
import { scrub } from "./environment.js";
import { type LoopEvents, type Schedule, type Stop, TrialLoop } from "./loop.js";
import type { AnyRunOptions, TrialOptions } from "./options.js";
import type { PlannedCase, TrialServices } from "./plan.js";
import { repriced } from "./trial/prices.js";

const DEFAULT_CONCURRENCY = 8;
const DEFAULT_KEPT_RUNS = 20;

export interface Execution {
  root: string;
  /** Its cases are those of `plans`. Trials are added to them as they end. */
  run: Run;
  plans: readonly PlannedCase[];
  schedule: Schedule;
  services: TrialServices;
  options: TrialOptions & Pick<AnyRunOptions, "kind">;
  /** Whether to offer `--resume` if it stops early. Default: unless the options name a `kind`. */
  canResume?: boolean;
  trialStarted?: LoopEvents["trialStarted"];
  /** Returns false for a trial that is not to be saved. */
  trialEnded?(plan: PlannedCase, trial: Trial): boolean | undefined;
  /** Also called for a case that needed no trial. `stop` starts no more trials. */
  caseEnded?(plan: PlannedCase, stop: TrialLoop["stop"]): void | Promise<void>;
}

/** Runs a schedule, and saves each trial as it ends. Every command that runs an agent comes through here. */
export async function execute(execution: Execution): Promise<void> {
  const { root, run, plans, schedule, options, canResume = options.kind === undefined } = execution;
  const folder = runFolder(root, run.id);
  const started = performance.now() - run.duration_ms;
  // Before any trial is paid for, so that a root that can't be written costs nothing.
  initRoot(root);
  saveStart(folder, run);
  saveGivenTrials(folder, run);
  const finishRemoving = startRemovingOldRuns(root, run, options.keepRuns ?? DEFAULT_KEPT_RUNS);

  // Loading would otherwise count as the first trials' latency.
  const needsPrices = schedule.first.some(({ plan }) => mayNeedPrices(plan));
  if (needsPrices) await loadPriceList();
  if (needsPrices || run.settings.replay !== "live") await loadCapture();

  const open = new Set(plans);
  const stop: TrialLoop["stop"] = (why) => loop.stop(why);
  const orStop = (error: unknown): void => {
    if (!isHarnessError(error)) throw error;
    stop({ cause: "fault", message: `Stopped early: ${error.message}` });
  };
  const caseEnded = (plan: PlannedCase): void | Promise<void> => {
    open.delete(plan);
    return execution.caseEnded?.(plan, stop);
  };
  const loop: TrialLoop = new TrialLoop({
    ...options,
    concurrency: options.concurrency ?? DEFAULT_CONCURRENCY,
    schedule,
    services: execution.services,
    events: {
      trialStarted: (request) => execution.trialStarted?.(request),
      trialEnded: (plan, trial) => {
        try {
          if (execution.trialEnded?.(plan, trial) !== false) saveTrial(folder, plan.run, trial);
        } catch (error) {
          orStop(error);
        }
      },
      caseEnded,
      problem: (message) => run.problems.push(scrub(message)),
    },
  });
  const resumable = (why: Stop): Stop =>
    canResume ? { ...why, message: `${why.message} Finish the run with --resume.` } : why;
  const finish = (stopped: Run["stopped"]): void => {
    run.stopped = stopped && stopped.cause !== "fault" ? resumable(stopped) : stopped;
    run.duration_ms = Math.round(performance.now() - started);
    try {
      if (run.cases.some(({ baseline }) => baseline && repriced.has(baseline))) saveStart(folder, run);
      saveEnd(folder, run);
    } catch (error) {
      // The results are still in memory, and will be shown.
      if (!isHarnessError(error)) throw error;
      if (!stopped) run.problems.push(error.message);
    }
  };

  const interrupt = (): void =>
    loop.interrupt({
      cause: "interrupt",
      message: "Interrupted. The trials that finished are saved.",
    });
  options.signal?.addEventListener("abort", interrupt);
  if (options.signal?.aborted) interrupt();
  const forget = whenBlocked((label) => {
    const stuck = loop.runningTrials().find(({ name }) => name === label);
    if (stuck) saveTrial(folder, stuck.request.plan.run, stuck.abandon());
    const isLast =
      stuck !== undefined && [...open].every((plan) => fullName(plan.run) === label) && run.problems.length === 0;
    finish(isLast ? undefined : resumable({ cause: "fault", message: `Stopped early: ${label} never gave way.` }));
    return isLast ? 1 : 2;
  });
  try {
    const scheduled = new Set(schedule.first.map(({ plan }) => plan));
    for (const plan of plans) if (!scheduled.has(plan)) await caseEnded(plan);
    await loop.run();
  } finally {
    forget();
    options.signal?.removeEventListener("abort", interrupt);
  }
  finish(loop.stopped);
  finishRemoving();
}

/** Only a baseline shows that an agent makes no model call, or gives each call's cost itself. */
function mayNeedPrices({ run: { baseline } }: PlannedCase): boolean {
  return (
    !baseline ||
    isForeign(baseline) ||
    baseline.trace.llm_calls.some((call) => call.cost_estimated || call.cost_usd === null)
  );
}
