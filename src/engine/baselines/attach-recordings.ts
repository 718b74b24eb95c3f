import { checkRecording } from "../../capture/recording-format.js";
import { lacks } from "../../core/baseline.js";
import type { Run, Trial } from "../../core/run.js";
import { catchHarnessError, isHarnessError } from "../../platform/errors.js";
import { diskBaselines, readRecording } from "../../store/baselines.js";
import { MismatchError } from "../../store/stored-json.js";
import type { RunContext } from "../context.js";
import { isRechecked, type PlannedCase } from "../planned-case.js";
import { maskedBlankTrace } from "../trial/blank-trace.js";

/** Reads the recordings that a run will replay, and skips or fails the cases that `--replay` must not start. */
export function attachRecordings(cases: readonly PlannedCase[], context: RunContext, command: Run["mode"]): void {
  const { root, replay: mode } = context;
  const disk = diskBaselines(root);
  for (const planned of cases) {
    const { run } = planned;
    if (run.problem !== undefined || planned.recording || isRechecked(planned)) continue;
    if (!planned.isRecorded) {
      if (mode === "replay" && planned.suite.replay === false) run.skipped = "its suite sets replay: false";
      else if (mode === "replay")
        run.problem = `an agent of kind ${planned.agent.kind} can't be replayed. Check it in a live job, and give its suite replay: false to skip it here.${planned.agent.kind === "http" ? " To replay it, start its server with service()." : ""}`;
      continue;
    }
    const own = run.baseline_stamp === undefined ? undefined : (run.replayed_baseline ?? run.baseline);
    const recording = catchHarnessError(() => readRecording(root, run, checkRecording, own, disk));
    // Without its baseline, a recording may lack its texts. It then counts as missing.
    const isOrphan = recording instanceof MismatchError && run.baseline_stamp === undefined;
    if (!isHarnessError(recording)) planned.recording = recording;
    // `record` replaces a recording that it can't read.
    else if (command !== "record" && !isOrphan) run.problem = recording.message;
    if (mode === "replay" && recording === undefined && own?.pair_id !== undefined)
      run.problem = `the recording that was made with its baseline is missing. Restore it from git, or run 'agentprdiff record'.`;
    if (mode === "replay" && !planned.recording && run.problem === undefined && !needsNoModel(planned))
      run.trials = [missFor(planned, context)];
  }
}

function needsNoModel({ run }: PlannedCase): boolean {
  const stored = run.replayed_baseline ?? run.baseline;
  return stored !== undefined && !lacks(stored, "llm_calls") && stored.trace.llm_calls.length === 0;
}

/** The agent isn't started, because its model calls may be of a kind that we can neither see nor stop. */
function missFor(planned: PlannedCase, context: RunContext): Trial {
  const { run } = planned;
  const byHand = run.baseline?.trace.llm_calls.length;
  const hint = byHand ? " (if its model calls are recorded by hand, set replay: false on its suite)" : "";
  const miss = { summary: `there is no recording${hint}`, recorded: "", requested: "" };
  return {
    index: 0,
    trace: maskedBlankTrace(planned, context).trace,
    grades: [],
    logs: "",
    judgements: [],
    judge_cost_usd: 0,
    replay: { replayed_calls: 0, live_calls: 0, saved_usd: 0, miss },
  };
}
