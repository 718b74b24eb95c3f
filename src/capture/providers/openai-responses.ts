// OpenAI's Responses API.

import { requestedToolCall } from "../../core/tool-calls.js";
import type { RequestedToolCall, ToolCall } from "../../core/trace.js";
import { isObject, type Json, type JsonObject } from "../../platform/json.js";
import { type Field, objectOf, objectsOf, stringOf, without } from "../../platform/json-fields.js";
import type { DecodedBody, ParsedReply, ParsedRequest, Provider, WireMessage } from "./provider.js";
import { encodeBody } from "./wire/body.js";
import { withoutCredentials } from "./wire/credentials.js";
import { hostedCall, inNamespace } from "./wire/hosted.js";
import { NOT_SETTINGS, openaiBase, openaiModel, openaiPart, openaiTool } from "./wire/openai.js";
import { errorText, eventsOf, type Fragment, joinFragments, parsedReply } from "./wire/reply.js";
import { messagesOf, parsedRequest, partsOf, toolResult } from "./wire/request.js";
import { vendorOf } from "./wire/url.js";
import { openaiUsage } from "./wire/usage.js";

/** These are ids of history that the provider keeps. They are new in every run, so only their presence is stored. */
const STORED_HISTORY = ["previous_response_id", "conversation"];

/** This maps a delta's type to the field of its item that the text belongs in. */
const DELTA_FIELDS = new Map([
  ["response.output_text.delta", "content"],
  ["response.refusal.delta", "content"],
  ["response.reasoning_text.delta", "content"],
  ["response.reasoning_summary_text.delta", "summary"],
  ["response.function_call_arguments.delta", "arguments"],
  ["response.mcp_call_arguments.delta", "arguments"],
  ["response.custom_tool_call_input.delta", "input"],
]);

export const openaiResponses: Provider = {
  ...openaiBase,
  name: "openai-responses",
  // A survey has responses too, and may ask for a model.
  accepts: (body) =>
    isObject(body.prompt) ||
    (typeof body.model === "string" &&
      ["input", "instructions", "previous_response_id", "conversation"].some((key) => key in body)),
  parseRequest,
  encode: encodeBody,
  parseReply,
  joinDeltas(body) {
    if ("json" in body) return { json: recordable(body.json) };
    return { events: joinFragments(eventsOf(body), fragmentOf).map(recordable) };
  },
};

function parseRequest(url: URL, body: JsonObject): ParsedRequest {
  const items = typeof body.input === "string" ? [{ role: "user", content: body.input }] : objectsOf(body.input);
  const settings = without(body, ...NOT_SETTINGS, "input", "instructions");
  for (const key of STORED_HISTORY) if (key in settings) settings[key] = true;
  return parsedRequest({
    provider: vendorOf(url, "openai"),
    model: openaiModel(url, body),
    messages: messagesOf(items.flatMap(wireMessageOf), [stringOf(body.instructions)]),
    settings,
    // An input item may declare tools too.
    tools: [body, ...items.filter(declaresTools)].flatMap((holder) => objectsOf(holder.tools)).map(openaiTool),
  });
}

function declaresTools(item: JsonObject): boolean {
  return item.type === "additional_tools";
}

function wireMessageOf(item: JsonObject): WireMessage[] {
  if (declaresTools(item)) return [];
  const type = stringOf(item.type);
  const wireMessage: WireMessage = { role: stringOf(item.role), parts: [], calls: [], results: [] };
  if (item.role) wireMessage.parts = partsOf(item.content, openaiPart);
  else if (type.endsWith("_call_output") || type === "tool_search_output") {
    const output = partsOf(item.output ?? item.tools, openaiPart);
    wireMessage.results = [toolResult(item.call_id ?? item.id, output, item.status === "failed")];
  } else if (type === "mcp_approval_response") wireMessage.parts = [without(item, "id", "approval_request_id")];
  else {
    // Reasoning, references to stored items and the provider's own tool calls show only that the model spoke.
    wireMessage.role = "assistant";
    if (isCall(item)) wireMessage.calls = [callOf(item)];
  }
  return [wireMessage];
}

function isCall(item: JsonObject): boolean {
  return item.type === "function_call" || (stringOf(item.type).endsWith("_call") && typeof item.call_id === "string");
}

/** Built-in tools that the agent runs, such as `computer` and `shell`, are named after their type. */
function callOf(item: JsonObject): RequestedToolCall {
  const id = stringOf(item.call_id) || null;
  const name = stringOf(item.name) || stringOf(item.type).replace(/_call$/, "");
  if (item.type === "custom_tool_call") return { id, name, arguments: stringOf(item.input) };
  return requestedToolCall(id, name, item.arguments ?? item.action ?? item.actions ?? item.operation);
}

function hostedCallOf({ name, server_label: server, arguments: input, output, error, status }: JsonObject): ToolCall {
  return hostedCall({ name, server, input, result: output, error: error || status === "failed" });
}

function parseReply(body: DecodedBody): ParsedReply {
  const response = "events" in body ? assemble(eventsOf(body)) : objectOf(body.json);
  const items = objectsOf(response.output);
  const answered = new Set(items.flatMap((item) => (stringOf(item.type).endsWith("_output") && item.call_id) || []));
  const isForAgent = (item: JsonObject): boolean => isCall(item) && !answered.has(stringOf(item.call_id));
  const textsOf = (type: string, list: string): string[] =>
    items
      .flatMap((item) => (item.type === type ? objectsOf(item[list]) : []))
      .map((part) => stringOf(part.text ?? part.refusal));
  const usage = objectOf(response.usage);
  const cache = objectOf(usage.input_tokens_details);
  return parsedReply(body, {
    output_text: textsOf("message", "content").join(""),
    tool_calls: items.filter(isForAgent).map((item) => inNamespace(callOf(item), item.namespace)),
    hosted_calls: items.filter((item) => item.type === "mcp_call").map(hostedCallOf),
    response_model: stringOf(response.model),
    finish_reason: response.status === "in_progress" ? undefined : stringOf(response.status),
    reasoning: textsOf("reasoning", "content").join("") || textsOf("reasoning", "summary").join("\n\n"),
    provider_tools: items
      .flatMap((item) => (isForAgent(item) ? [] : stringOf(item.type)))
      .filter((type) => type.endsWith("_call")),
    ...openaiUsage(usage, {
      prompt: usage.input_tokens,
      completion: usage.output_tokens,
      reasoning: objectOf(usage.output_tokens_details).reasoning_tokens,
      cached: cache.cached_tokens,
      written: cache.cache_write_tokens,
    }),
    error: errorText(response.error),
  });
}

/** The last event holds the whole response. The items are gathered too, for a stream that was cut or that omits them. */
function assemble(events: JsonObject[]): JsonObject {
  let response: JsonObject = {};
  let error: Field;
  const items = new Map<Field, JsonObject>();
  for (const event of joinFragments(events, fragmentOf)) {
    if (isObject(event.response)) response = event.response;
    if (event.type === "error") error = event.error ?? event.message;
    const place = event.output_index ?? event.item_id ?? objectOf(event.item).id ?? items.size;
    if (isObject(event.item)) items.set(place, { ...event.item });
    const field = DELTA_FIELDS.get(stringOf(event.type));
    const item = items.get(place);
    if (!field || !item) continue;
    const text = stringOf(event.delta);
    item[field] = field === "content" || field === "summary" ? [...objectsOf(item[field]), { text }] : text;
  }
  const output = objectsOf(response.output);
  return {
    ...response,
    output: output.length > 0 ? output : [...items.values()],
    error: response.error ?? error ?? null,
  };
}

function fragmentOf(event: JsonObject): Fragment | undefined {
  // Audio comes as base64, whose pieces can't be joined as text.
  if (typeof event.delta !== "string" || event.type === "response.audio.delta") return undefined;
  const key = JSON.stringify([event.type, event.output_index, event.item_id, event.content_index, event.summary_index]);
  return { key, holder: event, field: "delta" };
}

/** Removes log probabilities, padding, and the credentials of MCP tools, which a response repeats from its request. */
function recordable(value: Json): Json {
  if (Array.isArray(value)) return value.map(recordable);
  if (!isObject(value)) return value;
  const { obfuscation: _padding, ...kept } = value;
  if (Array.isArray(kept.logprobs)) kept.logprobs = [];
  if (Array.isArray(kept.tools))
    kept.tools = objectsOf(kept.tools).map((tool) => (tool.type === "mcp" ? withoutCredentials(tool) : tool));
  for (const key of ["response", "output", "item", "content", "part"]) {
    if (kept[key] !== undefined) kept[key] = recordable(kept[key]);
  }
  return kept;
}
