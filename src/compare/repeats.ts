import { sharedStart } from "../core/prompts.js";
import type { LlmCall, Trace } from "../core/trace.js";
import { jsonEqual } from "../platform/json.js";

/** Never behaviour. A field that isn't named here is compared, so leaving one out can only cost time. */
const VOLATILE: ReadonlySet<string> = new Set([
  ...["run_id", "created_at", "timestamp", "latency_ms", "total_latency_ms", "cost_usd", "total_cost_usd"],
]);
const APART_IN_TRACE: ReadonlySet<string> = new Set([...VOLATILE, "llm_calls", "tool_calls"]);
const APART_IN_CALL: ReadonlySet<string> = new Set([...VOLATILE, "input_messages"]);

function isSameBut(apart: ReadonlySet<string>, left: Record<string, unknown>, right: Record<string, unknown>): boolean {
  for (const key in left)
    if (left[key] !== right[key] && !apart.has(key) && !jsonEqual(left[key], right[key])) return false;
  for (const key in right) if (right[key] !== undefined && left[key] === undefined) return false;
  return true;
}

/** Whether two lists of model calls are the same but for times and prices. */
export function areSameCalls(before: readonly LlmCall[], after: readonly LlmCall[]): boolean {
  const isSame = (call: LlmCall, index: number): boolean => {
    const other = after[index] as LlmCall;
    const compared = Math.min(
      sharedStart(call.input_messages, before[index - 1]?.input_messages),
      sharedStart(other.input_messages, after[index - 1]?.input_messages),
    );
    return (
      isSameBut(APART_IN_CALL, call, other) &&
      jsonEqual(call.input_messages.slice(compared), other.input_messages.slice(compared))
    );
  };
  return before.length === after.length && before.every(isSame);
}

/** Whether a trace is another over again but for times and prices, as a replay's or a stubbed agent's usually is. */
export function repeats(before: Trace, after: Trace): boolean {
  return (
    isSameBut(APART_IN_TRACE, before, after) &&
    before.tool_calls.length === after.tool_calls.length &&
    before.tool_calls.every((call, at) => isSameBut(VOLATILE, call, after.tool_calls[at] ?? {})) &&
    areSameCalls(before.llm_calls, after.llm_calls)
  );
}
