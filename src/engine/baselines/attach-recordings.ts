import { checkRecording } from "../../capture/recording-format.js";
import { isForeign } from "../../core/baseline.js";
import type { Trial } from "../../core/run.js";
import { buildTrace } from "../../core/trace.js";
import type { ReplayMode } from "../../core/transport.js";
import { isHarnessError } from "../../platform/errors.js";
import { toJsonValue } from "../../platform/json.js";
import { maskTrace } from "../../redact/masks.js";
import { credentialsIn } from "../../redact/secrets.js";
import { readRecording } from "../../store/baselines.js";
import type { PlannedCase } from "../plan.js";

/** Reads the recordings that a run will replay, and settles the cases that `--replay` must not start. */
export function attachRecordings(
  plans: readonly PlannedCase[],
  root: string,
  mode: ReplayMode,
  replaceBroken: boolean,
): void {
  for (const plan of plans) {
    const { run } = plan;
    if (run.problem !== undefined) continue;
    if (!plan.isRecorded) {
      const why = plan.agent.replayable
        ? "its suite sets replay: false"
        : `an agent of kind ${plan.agent.kind} can't be replayed`;
      if (mode === "replay") run.skipped = why;
      continue;
    }
    try {
      plan.recording = readRecording(root, run, checkRecording);
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      if (!replaceBroken) run.problem = error.message;
    }
    if (mode === "replay" && !plan.recording && run.problem === undefined && !needsNoModel(plan))
      run.trials = [missFor(plan)];
  }
}

function needsNoModel({ run }: PlannedCase): boolean {
  const stored = run.replayed_baseline ?? run.baseline;
  return stored !== undefined && !isForeign(stored) && stored.trace.llm_calls.length === 0;
}

/** The agent isn't started, because its model calls may be of a kind that we can neither see nor stop. */
function missFor({ run, inputs, suite }: PlannedCase): Trial {
  const trace = buildTrace({ suite_name: run.suite_name, case_name: run.case_name, input: toJsonValue(inputs[0]) });
  const byHand = run.baseline?.trace.llm_calls.length && !isForeign(run.baseline);
  const hint = byHand ? " (if its model calls are recorded by hand, set replay: false on its suite)" : "";
  const miss = { summary: `there is no recording${hint}`, recorded: "", requested: "" };
  return {
    index: 0,
    trace: maskTrace(trace, suite.mask ?? [], credentialsIn(process.env)).trace,
    grades: [],
    logs: "",
    judgements: [],
    judge_cost_usd: 0,
    replay: { replayed_calls: 0, live_calls: 0, saved_usd: 0, miss },
  };
}
