import { loadCapture } from "../../capture/open-channel.js";
import type { RecordedRequest } from "../../capture/requests/recorded-request.js";
import { moveToOtherDay } from "../../capture/volatile/other-day.js";
import type { Recording } from "../../core/baseline.js";
import { expectationOf, type Trial } from "../../core/run.js";
import { keepingDescribedBytes } from "../../platform/described-bytes.js";
import type { RunContext } from "../context.js";
import type { PlannedCase, PlannedGrader } from "../planned-case.js";
import { withDateDoubts, withFixedDates } from "./fixed-dates.js";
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
    if (options.isOnOtherDay) moveToOtherDay(running.recorder);
    const trial = await keepingDescribedBytes(async () => {
      if (planned.borrowsNoReads) return running.run();
      const settled = await (planned.isRecorded ? withSecondRuns(running, context) : running.run());
      return withDateDoubts(planned, settled, context.options.isRecord === true);
    });
    if (running.needsAgent && !signal.aborted) return await runTrial(planned, context, { ...options, mode: "live" });
    const startsAgain = running.needsLiveStart && !options.beginsLive && !signal.aborted;
    return startsAgain ? await runTrial(planned, context, { ...options, beginsLive: true }) : trial;
  } finally {
    signal.removeEventListener("abort", interrupt);
  }
}

/** The graders that compare with the baseline, or look for a request, must see the trace with what second runs showed. */
async function withSecondRuns(running: RunningTrial, context: RunContext): Promise<Trial> {
  const { planned, recorder } = running;
  const [isRecord, isReplay] = [context.options.isRecord === true, running.mode === "replay"];
  const replay = (one: PlannedCase, first: Trial, isOnOtherDay = false): Promise<Trial> | undefined => {
    const own = first.recording ?? one.recording;
    if (one.realEffects || context.signal.aborted) return undefined;
    // The suite's recording may not be saved yet.
    const http_calls = [
      ...((own?.http_calls ?? []) as RecordedRequest[]),
      ...context.networks.ofSuite(one).gathered.fromTrials,
    ];
    const recording = own && ({ ...own, http_calls } as Recording);
    const again = { ...one, graders: [], recording, borrowsNoReads: true };
    return runTrial(again, context, { index: first.index, mode: "replay", isOnOtherDay });
  };
  const pending = running.run();
  const [withReads, { fault }] = await Promise.all([
    context.networks.cachedReads.follow(planned, recorder.log, pending, {
      isRecord,
      isReplay,
      replay: (again, index) => runTrial(again, context, { index, mode: "replay" }),
    }),
    context.sharedCalls.cached.follow(planned, recorder.log, pending, replay),
  ]);
  if (fault && !withReads.fault) return { ...withReads, fault, recording: undefined };
  const trial = await withFixedDates(planned, withReads, isRecord, () => replay(planned, withReads, true));
  const isDue = ({ grader: { relative, needs, name } }: PlannedGrader): boolean =>
    !needs && (relative === true || name.startsWith("http_called("));
  if (trial === (await pending) || !planned.graders.some(isDue)) return trial;
  const { grades } = await regrade(planned, trial, { baseline: expectationOf(planned.run), isDue }, context);
  return { ...trial, grades };
}
