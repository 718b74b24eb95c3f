import { loadCapture } from "../../capture/open-channel.js";
import { expectationOf, type Trial } from "../../core/run.js";
import { keepingDescribedBytes } from "../../platform/described-bytes.js";
import type { RunContext } from "../context.js";
import type { PlannedCase, PlannedGrader } from "../planned-case.js";
import { regrade } from "./regrade.js";
import { RunningTrial, type TrialOptions } from "./running-trial.js";

/** Runs one trial of a case, with its hooks, masks and graders. It saves nothing, and reports errors in the result. */
export async function runTrial(planned: PlannedCase, context: RunContext, options: TrialOptions = {}): Promise<Trial> {
  const running = new RunningTrial(planned, context, options);
  options.onStart?.(running);
  const { signal } = context;
  const interrupt = (): void => void running.crash(signal.reason);
  signal.addEventListener("abort", interrupt);
  if (signal.aborted) interrupt();
  try {
    // A replayed tool answers at once, so the code that replays it must be there already.
    if (running.mode !== "live" || context.replay !== "live") await loadCapture();
    const trial = await keepingDescribedBytes(() =>
      planned.isRecorded && !planned.borrowsNoReads ? withCachedReads(running, context) : running.run(),
    );
    if (running.needsAgent && !signal.aborted) return await runTrial(planned, context, { ...options, mode: "live" });
    const startsAgain = running.needsLiveStart && !options.beginsLive && !signal.aborted;
    return startsAgain ? await runTrial(planned, context, { ...options, beginsLive: true }) : trial;
  } finally {
    signal.removeEventListener("abort", interrupt);
  }
}

/** The graders that compare with the baseline, or look for a request, must see the trace with its cached reads in their places. */
async function withCachedReads(running: RunningTrial, context: RunContext): Promise<Trial> {
  const { planned, recorder } = running;
  const pending = running.run();
  const trial = await context.networks.cachedReads.follow(planned, recorder.log, pending, {
    isRecord: context.options.isRecord === true,
    isReplay: running.mode === "replay",
    replay: (again, index) => runTrial(again, context, { index, mode: "replay" }),
  });
  const isDue = ({ grader: { relative, needs, name } }: PlannedGrader): boolean =>
    !needs && (relative === true || name.startsWith("http_called("));
  if (trial === (await pending) || !planned.graders.some(isDue)) return trial;
  const { grades } = await regrade(planned, trial, { baseline: expectationOf(planned.run), isDue }, context);
  return { ...trial, grades };
}
