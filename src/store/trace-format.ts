import { messageFrom, normalizeRequestedCall, parsedRequestedCall, type ReadCall } from "../core/messages.js";
import { buildTrace, type LlmCall, llmCall, type Message, type ToolCall, type Trace, toolCall } from "../core/trace.js";
import type { JsonObject } from "../platform/json.js";
import { abridgeCalls, expandInPlace } from "./abridge.js";
import { requireShape, type Shape, shapedItems } from "./stored-json.js";

const TRACE: Shape = {
  required: { case_name: "string", suite_name: "string" },
  optional: {
    llm_calls: "objects",
    tool_calls: "objects",
    total_cost_usd: "number",
    total_latency_ms: "number",
    total_prompt_tokens: "number",
    total_completion_tokens: "number",
    error: "string",
    metadata: "object",
    run_id: "string",
    created_at: "string",
    turns: "objects",
    simulated_user: "string",
    coding: "object",
  },
};
const LLM_CALL: Shape = {
  required: { model: "string" },
  optional: {
    provider: "string",
    input_messages: "objects",
    output_text: "string",
    tool_calls: "objects",
    prompt_tokens: "number",
    completion_tokens: "number",
    cost_usd: "number",
    latency_ms: "number",
    timestamp: "string",
    parameters: "object",
    tools: "objects",
    response_model: "string",
    finish_reason: "string",
    reasoning: "string",
    provider_tools: "strings",
    cached_tokens: "number",
    cache_write_tokens: "number",
    reasoning_tokens: "number",
    error: "string",
  },
};
const TOOL_CALL: Shape = {
  required: { name: "string" },
  optional: { latency_ms: "number", error: "string", llm_call: "number" },
};
const TURN: Shape = { required: { llm_calls: "number", tool_calls: "number" } };
const CODING: Shape = {
  required: {
    agent: "string",
    agent_version: "string",
    model: "string",
    skills_installed: "objects",
    skills_used: "strings",
    changes: "objects",
  },
};
const SKILL: Shape = { required: { name: "string", sha256: "string" } };
const FILE_CHANGE: Shape = { required: { path: "string", status: "string", patch: "string" } };

/** The keys of a stored file that belong to its trace. */
export const TRACE_KEYS: readonly string[] = [
  "input",
  "output",
  ...Object.keys({ ...TRACE.required, ...TRACE.optional }),
];

/** Where null means "unknown" or "none". Elsewhere it reads as a missing field. */
const NULLABLE = new Set(["cost_usd", "prompt_tokens", "completion_tokens"]);

function withoutStrayNulls(call: JsonObject, shape: Shape): JsonObject {
  for (const key in call)
    if (call[key] === null && shape.optional?.[key] && !NULLABLE.has(key))
      (call as Record<string, unknown>)[key] = undefined;
  return call;
}

function readMessage(message: Message, readCall: ReadCall): Message {
  return "same_as_call" in message || "reply_of_call" in message ? message : messageFrom(message, readCall);
}

export function encodeTrace(trace: Trace): JsonObject {
  return Object.assign({}, trace, { llm_calls: abridgeCalls(trace.llm_calls) });
}

/** Reads a trace of ours or of the Python tool. It takes `stored` over. */
export function decodeTrace(stored: JsonObject): Trace {
  // The Python tool may hold arguments as JSON text. Ours are parsed, and a string among them is just that.
  const readCall = stored.format_version === undefined ? normalizeRequestedCall : parsedRequestedCall;
  requireShape(stored, TRACE);
  shapedItems(stored.turns, TURN, "turns");
  if (stored.coding) {
    requireShape(stored.coding as JsonObject, CODING, "coding.");
    shapedItems((stored.coding as JsonObject).skills_installed, SKILL, "coding.skills_installed");
    shapedItems((stored.coding as JsonObject).changes, FILE_CHANGE, "coding.changes");
  }
  const calls = shapedItems(stored.llm_calls, LLM_CALL, "llm_calls").map((given) => {
    const call = llmCall(withoutStrayNulls(given, LLM_CALL) as LlmCall);
    // Before they are expanded, so that each message is read once and stays shared.
    call.input_messages = call.input_messages.map((message) => readMessage(message, readCall));
    call.tool_calls = call.tool_calls.map(readCall);
    return call;
  });
  stored.llm_calls = expandInPlace(calls);
  stored.tool_calls = shapedItems(stored.tool_calls, TOOL_CALL, "tool_calls").map((call) =>
    toolCall(withoutStrayNulls(call, TOOL_CALL) as ToolCall),
  );
  return buildTrace(stored as Trace);
}
