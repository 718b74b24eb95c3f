import { comparable } from "../compare/behaviour.js";
import { type Baseline, lacks } from "../core/baseline.js";
import type { Verdict } from "../core/grader.js";
import type { ToolCall, Trace } from "../core/trace.js";
import type { Json } from "../platform/json.js";
import { rounded } from "../platform/long-numbers.js";
import { volatileReadings } from "../redact/volatile-trace.js";
import { notMeasured } from "./verdict.js";

// Each of these hands `comparable` only the part that it needs, since prompts are most of a trace.

export function comparedOutput(trace: Trace, ignore: readonly string[]): Json {
  return comparable({ ...trace, llm_calls: [], tool_calls: [] }, ignore).output;
}

/** The tool calls without their results. */
export function comparedCalls(trace: Trace, ignore: readonly string[]): ToolCall[] {
  if (ignore.length === 0 && !trace.volatile) return trace.tool_calls;
  const calls = trace.tool_calls.map((call) => ({ ...call, result: null }));
  return comparable({ ...trace, llm_calls: [], tool_calls: calls }, ignore).tool_calls;
}

/** The forms of a trace to look for among the fingerprints of a baseline's other trials. */
export function readingsOf(trace: Trace, { noise, trace: recorded }: Baseline): Trace[] {
  return noise ? volatileReadings(trace, recorded).map((volatile) => ({ ...trace, volatile })) : [];
}

/** The verdict to give where the baseline lacks the part to compare with. */
export function ifUnrecorded(baseline: Baseline, part: "output" | "tool_calls"): Verdict | undefined {
  return lacks(baseline, part) ? notMeasured(`the baseline did not record its ${part.replace("_", " ")}`) : undefined;
}

/** Rounds the long numbers in a value if the baseline's file may have done so. */
export function asPreciseAs<Value>(baseline: Baseline, value: Value): Value {
  return lacks(baseline, "digits") ? rounded(value) : value;
}
