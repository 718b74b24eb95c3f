import { haveSameSettings } from "../core/field-order.js";
import { promptMapper } from "../core/prompts.js";
import type { LlmCall, Message, RequestedToolCall, Trace } from "../core/trace.js";
import { jsonEqual } from "../platform/json.js";
import { reordered } from "./branch-order.js";
import { pairRequests } from "./requests.js";

/** Two timings count as the same if they are within this factor, or this many milliseconds, of each other. */
const SIMILAR_TIMING = { factor: 1.25, ms: 50 };

const KNOWN_KEYS = new Set([
  ...["parameters", "tools", "response_model", "finish_reason", "reasoning", "provider_tools", "cached_tokens"],
  ...["cache_write_tokens", "reasoning_tokens", "cost_estimated", "error", "invalid_arguments", "llm_call", "kind"],
  ...["parent", "agent", "start_ms", "branch", "by_arrival", "read", "shared", "waited", "write_order", "unreadable"],
  ...[
    "api",
    "client",
    "namespace",
    "hosted",
    "inferred",
    "server",
    "server_settings",
    "server_tool",
    "unconfirmed_tools",
  ],
]);

type Timed = { latency_ms: number; start_ms?: number };

/**
 * A rewritten trace, with the old one's unknown keys and, where asked, its ids, timestamps and similar timings.
 * `git diff` then shows the change in behaviour and little else.
 */
export function carryOver(stored: Trace, fresh: Trace, keep: { ids: boolean; latencies: boolean }): Trace {
  const old = reordered(stored, fresh).trace;
  const timing = (was: number, now: number): number => {
    const isSimilar =
      Math.abs(was - now) <= SIMILAR_TIMING.ms || Math.max(was, now) <= Math.min(was, now) * SIMILAR_TIMING.factor;
    return keep.latencies && isSimilar ? was : now;
  };
  const carried = <Step extends Timed>(step: Step, was: Step | undefined): Step => {
    if (!was) return step;
    const merged = { ...mergedWithOld(step, was), latency_ms: timing(was.latency_ms, step.latency_ms) };
    if (was.start_ms !== undefined && step.start_ms !== undefined)
      merged.start_ms = timing(was.start_ms, step.start_ms);
    return merged;
  };
  const rename = idRenamer(keep.ids ? old.llm_calls : [], fresh.llm_calls);
  const llmCalls = fresh.llm_calls.map((given, at): LlmCall => {
    const call = rename(given);
    const was = old.llm_calls[at];
    if (!was) return call;
    const timestamp = (keep.ids && was.timestamp) || call.timestamp;
    const merged = { ...carried(call, was), timestamp };
    if (haveSameSettings(merged, call)) return merged;
    return { ...merged, parameters: call.parameters, ...(call.tools && { tools: call.tools }) };
  });
  const carriedByName = <Step extends Timed & { name: string }>(steps: Step[], olds: Step[] = []): Step[] =>
    steps.map((step, at) => carried(step, olds[at]?.name === step.name ? olds[at] : undefined));
  const partners = new Map(pairRequests(old, fresh).map(({ before = -1, after }) => [after, old.http_calls?.[before]]));
  return {
    ...fresh,
    output: jsonEqual(old.output, fresh.output) ? old.output : fresh.output,
    llm_calls: llmCalls,
    tool_calls: carriedByName(fresh.tool_calls, old.tool_calls),
    ...(fresh.http_calls && { http_calls: fresh.http_calls.map((call, at) => carried(call, partners.get(at))) }),
    ...(fresh.spans && { spans: carriedByName(fresh.spans, old.spans) }),
    total_latency_ms: timing(old.total_latency_ms, fresh.total_latency_ms),
    ...(keep.ids && old.run_id && { run_id: old.run_id, created_at: old.created_at }),
  };
}

/** Keeps the old call's unknown keys, and its order of keys in values that are otherwise the same. */
function mergedWithOld<Call extends Record<string, unknown>>(call: Call, old: Call): Call {
  const kept = Object.entries(old).filter(([key, value]) =>
    key in call ? key !== "input_messages" && jsonEqual(call[key], value) : !KNOWN_KEYS.has(key),
  );
  return { ...call, ...Object.fromEntries(kept) };
}

/** Gives tool calls the ids that the same calls had before, wherever the conversation mentions them. */
function idRenamer(old: readonly LlmCall[], fresh: readonly LlmCall[]): (call: LlmCall) => LlmCall {
  const inUse = new Set(fresh.flatMap((call) => call.tool_calls.map(({ id }) => id)));
  const ids = new Map<string, string>();
  for (const [index, call] of fresh.entries()) {
    for (const [at, { id, name }] of call.tool_calls.entries()) {
      const was = old[index]?.tool_calls[at];
      if (!id || !was?.id || was.name !== name || ids.has(id) || inUse.has(was.id)) continue;
      ids.set(id, was.id);
      inUse.add(was.id);
    }
  }
  const renameAsked = (asked: RequestedToolCall): RequestedToolCall => ({
    ...asked,
    id: ids.get(asked.id ?? "") ?? asked.id,
  });
  const renamePrompt = promptMapper(
    (message: Message): Message => ({
      ...message,
      ...(message.tool_calls && { tool_calls: message.tool_calls.map(renameAsked) }),
      ...(message.tool_call_id && { tool_call_id: ids.get(message.tool_call_id) ?? message.tool_call_id }),
    }),
  );
  if (ids.size === 0) return (call) => call;
  return (call) => ({
    ...call,
    input_messages: renamePrompt(call.input_messages),
    tool_calls: call.tool_calls.map(renameAsked),
  });
}
