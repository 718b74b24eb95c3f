// Tells whether the order of a trace's tool calls was a matter of chance.

import type { LlmCall, Span, ToolCall } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";

type Step = { start_ms?: number; latency_ms: number; name?: string };

/** Starts and latencies are each rounded, so a step may seem to begin this long before the last one ended. */
const ROUNDING_MS = 1;

export function hasParallelSteps(calls: LlmCall[], tools: ToolCall[], spans: Span[]): boolean {
  const siblingsIn = (steps: (ToolCall | Span)[]): Step[][] => [...groupBy(steps, ({ parent }) => parent).values()];
  return (
    calls.some((call) => new Set(call.tool_calls.map(({ name }) => name)).size > 1) ||
    siblingsIn(tools).some((steps) => hasOverlap(steps, (a, b) => a.name !== b.name)) ||
    [calls, ...siblingsIn(spans)].some((steps) => hasOverlap(steps, () => true))
  );
}

function hasOverlap(steps: readonly Step[], matters: (a: Step, b: Step) => boolean): boolean {
  const startOf = (step: Step): number => step.start_ms ?? 0;
  const endOf = (step: Step): number => startOf(step) + step.latency_ms;
  let longest: Step | undefined;
  for (const step of steps.filter((one) => one.start_ms !== undefined).sort((a, b) => startOf(a) - startOf(b))) {
    const isTogether = longest && (startOf(step) === startOf(longest) || startOf(step) + ROUNDING_MS < endOf(longest));
    if (longest && isTogether && matters(longest, step)) return true;
    if (!longest || endOf(step) >= endOf(longest)) longest = step;
  }
  return false;
}
