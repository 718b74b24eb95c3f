import { agentsOf } from "../core/agent-names.js";
import { type Baseline, lacks } from "../core/baseline.js";
import { withFieldOrder } from "../core/field-order.js";
import { promptMapper } from "../core/prompts.js";
import {
  type HttpCall,
  type LlmCall,
  type Message,
  type RequestedToolCall,
  type ToolCall,
  type Trace,
  toolCall,
} from "../core/trace.js";
import { asText, isObject, type Json, type JsonObject, parseEmbeddedJson } from "../platform/json.js";
import { rounded } from "../platform/long-numbers.js";
import { withoutIgnored } from "../redact/field-paths.js";
import { withoutVolatile, withoutVolatilePair } from "../redact/volatile-trace.js";
import { hasForeignAgents } from "./agent-names.js";
import { baselineInOrderOf } from "./branch-order.js";
import { withCommonInputs } from "./changed-inputs.js";
import { excuseEchoes } from "./echoes.js";
import { traceWithLf } from "./line-ends.js";
import { withoutUnknownMcp } from "./mcp-calls.js";
import { movedMark, withMovedWrites } from "./mcp-write-order.js";
import { parsedFrom } from "./number-spelling.js";
import { isComparedRequest } from "./requests.js";
import { withoutServerNumber, withServerSettings } from "./server-settings.js";
import { withoutUnrecorded } from "./unrecorded.js";
import { withoutUnseenCalls } from "./unseen-calls.js";

/**
 * A trace as it is compared: without ignored paths, volatile values, ids, times, prices, cache splits or a model's hidden reasoning,
 * with LF for CRLF, and with JSON text in tool results parsed. Two traces behave alike when these are equal, key order aside.
 */
export function comparable(trace: Trace, ignore: readonly string[]): Trace {
  const kept = withoutIgnored(traceWithLf(withoutVolatile(trace)), ignore);
  const comparablePrompt = promptMapper(comparableMessage);
  return Object.assign({}, kept, {
    input: kept.input ?? null,
    output: kept.output ?? null,
    error: kept.error ?? null,
    llm_calls: present(kept.llm_calls).map((call) =>
      comparableLlmCall(call, comparablePrompt(present(call.input_messages))),
    ),
    tool_calls: present(kept.tool_calls).map(comparableToolCall),
    http_calls: kept.http_calls && present(kept.http_calls).filter(isComparedRequest).map(comparableRequest),
    spans: kept.spans?.map((span) => ({ name: "", latency_ms: 0, parent: span?.parent })),
    turns: kept.turns?.map((turn) => turn && { ...turn, http_calls: undefined }),
    total_cost_usd: null,
    total_latency_ms: 0,
    total_prompt_tokens: null,
    total_completion_tokens: null,
    metadata: {},
    run_id: "",
    created_at: "",
  });
}

/** Two traces as they are compared with each other. A volatile value is left out only where both have one. */
export function comparableBoth(before: Trace, after: Trace, ignore: readonly string[]): [Trace, Trace] {
  const [left, right] = withoutVolatilePair(...withServerSettings(before, after));
  const pair: [Trace, Trace] = [comparable(left, ignore), comparable(withMovedWrites(left, right, ignore), ignore)];
  if (ignore.length > 0) excuseEchoes(pair, [withoutVolatile(left), withoutVolatile(right)], ignore);
  // A trace that names no agent doesn't say who made its steps, so naming them is no change.
  if (pair.some((trace) => agentsOf(trace).length === 0)) for (const trace of pair) removeAgents(trace);
  return before.coding || after.coding ? withCommonInputs(pair) : pair;
}

function removeAgents({ llm_calls, tool_calls, http_calls = [] }: Trace): void {
  for (const steps of [llm_calls, tool_calls, http_calls]) for (const step of steps) step.agent &&= undefined;
}

/** The two sides of a comparison. What the baseline did not record is left out of both. */
export function comparablePair(stored: Baseline, whole: Trace, ignore: readonly string[]): [Trace, Trace] {
  const [trace, seen] = withoutUnseenCalls(stored, whole);
  const current = withoutUnknownMcp(stored, seen);
  const baseline = baselineInOrderOf(trace === stored.trace ? stored : { ...stored, trace }, current);
  const both = comparableBoth(baseline.trace, current, ignore);
  if (hasForeignAgents(baseline, current)) both.forEach(removeAgents);
  const [before, after] = lacks(baseline, "digits") ? rounded(both) : both;
  if (!before.http_calls || !after.http_calls) before.http_calls = after.http_calls = undefined;
  return baseline.unrecorded ? withoutUnrecorded(baseline, before, after, current) : [before, after];
}

/** An ignored list is missing, and an ignored item is null. */
function present<Item>(items: Item[] = []): Item[] {
  return items.includes(null as Item) ? items.filter((item) => item !== null) : items;
}

function comparableLlmCall(call: LlmCall, prompt: Message[]): LlmCall {
  return {
    provider: call.provider ?? "",
    model: call.model ?? "",
    input_messages: prompt,
    output_text: call.output_text ?? "",
    tool_calls: present(call.tool_calls).map(withoutId),
    prompt_tokens: null,
    completion_tokens: null,
    cost_usd: null,
    latency_ms: 0,
    timestamp: "",
    ...withFieldOrder({
      parameters: call.parameters && Object.keys(call.parameters).length > 0 ? call.parameters : undefined,
      tools: call.tools?.length ? present(call.tools) : undefined,
    }),
    provider_tools: call.provider_tools,
    error: call.error,
    agent: call.agent,
  };
}

function comparableToolCall(call: ToolCall): ToolCall {
  const { name = "", namespace, arguments: args, result, error, llm_call, agent } = call;
  const server = withoutServerNumber(call.server);
  const fields = { name, namespace, server, arguments: args, result: parsed(result ?? null), error, llm_call, agent };
  return Object.assign(toolCall(fields), movedMark(call));
}

function comparableRequest(call: HttpCall): HttpCall {
  const { method = "", url = "", body = null, status = null, error, read, llm_call, parent, agent } = call;
  const { branch, by_arrival, waited } = call;
  const place = { llm_call, parent, agent, branch, by_arrival, waited, ...movedMark(call) };
  return { method, url, body, status, latency_ms: 0, error, read, ...place };
}

function withoutId(call: RequestedToolCall): RequestedToolCall {
  return {
    id: null,
    name: call.name,
    arguments: call.arguments ?? {},
    ...(call.namespace && { namespace: call.namespace }),
  };
}

function comparableMessage(message: Message): Message {
  const content = plainContent(message.content);
  if (message.role === "tool") return { role: "tool", content: parsed(content), is_error: message.is_error };
  const calls = present(message.tool_calls);
  return {
    role: message.role,
    content,
    name: message.name,
    tool_calls: calls.length ? calls.map(withoutId) : undefined,
  };
}

/** SDKs send the same text as a string or as one text part, and no text as null or as nothing. */
function plainContent(content: Json | undefined): Json {
  const [only] = Array.isArray(content) && content.length === 1 ? content : [];
  return isTextPart(only) ? asText(only.text) : (content ?? "");
}

function isTextPart(part: Json | undefined): part is JsonObject {
  return isObject(part) && part.type === "text";
}

function parsed(value: Json): Json {
  const json = typeof value === "string" && parseEmbeddedJson(value);
  return json ? parsedFrom(value, json) : value;
}
