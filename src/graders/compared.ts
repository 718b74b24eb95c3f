import { comparable } from "../compare/behaviour.js";
import type { Json } from "../core/json.js";
import type { ToolCall, Trace } from "../core/trace.js";

// Each of these hands `comparable` only the part that it needs, since prompts are most of a trace.

export function comparedOutput(trace: Trace, ignore: readonly string[]): Json {
  return comparable({ ...trace, llm_calls: [], tool_calls: [] }, ignore).output;
}

/** The tool calls without their results. */
export function comparedCalls(trace: Trace, ignore: readonly string[]): ToolCall[] {
  const calls = trace.tool_calls.map((call) => ({ ...call, result: null }));
  return comparable({ ...trace, llm_calls: [], tool_calls: calls }, ignore).tool_calls;
}
