import { timestampNow } from "../../capture/current-trial.js";
import type { TrialRecorder } from "../../capture/recorder.js";
import { unwatchedUuid } from "../../capture/volatile/hooks.js";
import { buildTrace, type Trace } from "../../core/trace.js";
import { withReachingInputs } from "../../core/tracked-inputs.js";
import { describeError } from "../../platform/errors.js";
import { type JsonObject, toJsonValue } from "../../platform/json.js";
import type { PlannedCase } from "../planned-case.js";
import type { AgentRun } from "./agent-run.js";

/** Makes the unmasked trace of what a trial's agent has done so far. */
export function traceSoFar(planned: PlannedCase, recorder: TrialRecorder, { turns, wallMs, ending }: AgentRun): Trace {
  const { llm_calls, tool_calls, http_calls, spans } = recorder.steps();
  const { baseline, replayed_baseline } = planned.run;
  return buildTrace({
    case_name: planned.run.case_name,
    suite_name: planned.run.suite_name,
    input: turns[0]?.input ?? toJsonValue(planned.inputs[0]),
    output: turns.at(-1)?.output,
    llm_calls,
    tool_calls,
    spans,
    // What another kind of agent sends is not seen, so its requests stay unknown.
    http_calls: planned.agent.replayable ? http_calls : undefined,
    total_latency_ms: recorder.timedByHand ? undefined : Math.round(wallMs),
    error: ending ? describeError(ending.error).toWellFormed() : null,
    metadata: toJsonValue(recorder.metadata) as JsonObject,
    run_id: unwatchedUuid().slice(-12),
    created_at: `${timestampNow().slice(0, 19)}+00:00`,
    turns: planned.isConversation ? turns.map((turn) => ({ ...turn })) : undefined,
    simulated_user: planned.user?.signature,
    coding: recorder.coding && withReachingInputs(recorder.coding, [baseline?.trace, replayed_baseline?.trace]),
  });
}
