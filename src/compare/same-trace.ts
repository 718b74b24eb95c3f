import { haveSameSettings } from "../core/field-order.js";
import { sharedStart } from "../core/prompts.js";
import type { LlmCall, Trace } from "../core/trace.js";
import { jsonEqual } from "../platform/json.js";

/** These fields are never behaviour. Any other field is compared, so leaving one out can only cost time. */
const VOLATILE: ReadonlySet<string> = new Set([
  ...["run_id", "created_at", "timestamp", "latency_ms", "total_latency_ms", "cost_usd", "total_cost_usd"],
  "start_ms",
]);
const SKIPPED_IN_TRACE: ReadonlySet<string> = new Set([...VOLATILE, "llm_calls", "tool_calls", "http_calls", "spans"]);
const SKIPPED_IN_CALL: ReadonlySet<string> = new Set([...VOLATILE, "input_messages", "parameters", "tools"]);

function isSameExcept(
  skipped: ReadonlySet<string>,
  left: Record<string, unknown>,
  right: Record<string, unknown>,
): boolean {
  for (const key in left)
    if (left[key] !== right[key] && !skipped.has(key) && !jsonEqual(left[key], right[key])) return false;
  for (const key in right) if (right[key] !== undefined && left[key] === undefined) return false;
  return true;
}

function areSameSteps(before: readonly Record<string, unknown>[], after: readonly Record<string, unknown>[]): boolean {
  return before.length === after.length && before.every((step, at) => isSameExcept(VOLATILE, step, after[at] ?? {}));
}

/** Whether two lists of model calls are the same apart from times and prices. */
export function areSameCalls(before: readonly LlmCall[], after: readonly LlmCall[]): boolean {
  const isSame = (call: LlmCall, index: number): boolean => {
    const other = after[index] as LlmCall;
    const compared = Math.min(
      sharedStart(call.input_messages, before[index - 1]?.input_messages),
      sharedStart(other.input_messages, after[index - 1]?.input_messages),
    );
    return (
      isSameExcept(SKIPPED_IN_CALL, call, other) &&
      haveSameSettings(call, other) &&
      jsonEqual(call.input_messages.slice(compared), other.input_messages.slice(compared))
    );
  };
  return before.length === after.length && before.every(isSame);
}

/** Whether two traces are the same apart from times and prices, as they usually are for a replay or a stubbed agent. */
export function isSameTrace(before: Trace, after: Trace): boolean {
  return (
    isSameExcept(SKIPPED_IN_TRACE, before, after) &&
    areSameSteps(before.tool_calls, after.tool_calls) &&
    areSameSteps(before.spans ?? [], after.spans ?? []) &&
    (!before.http_calls || !after.http_calls || areSameSteps(before.http_calls, after.http_calls)) &&
    areSameCalls(before.llm_calls, after.llm_calls)
  );
}
