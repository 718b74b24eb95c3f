import { loadCapture } from "../../capture/open-channel.js";
import type { Trial } from "../../core/run.js";
import type { RunContext } from "../context.js";
import type { PlannedCase } from "../planned-case.js";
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
    if (running.mode !== "live") await loadCapture();
    const trial = await running.run();
    const startsAgain = running.needsLiveStart && !options.beginsLive && !signal.aborted;
    return startsAgain ? await runTrial(planned, context, { ...options, beginsLive: true }) : trial;
  } finally {
    signal.removeEventListener("abort", interrupt);
  }
}
