// Google's Interactions API. Its first version had `outputs` and `content.*` events where it now has steps.

import { requestedToolCall } from "../../core/tool-calls.js";
import type { Message, RequestedToolCall, ToolCall } from "../../core/trace.js";
import { isObject, type Json, type JsonObject } from "../../platform/json.js";
import { countOf, type Field, objectOf, objectsOf, stringOf, totalOf, without } from "../../platform/json-fields.js";
import type { DecodedBody, ParsedReply, ParsedRequest, Part, Provider, WireMessage } from "./provider.js";
import { decodeBody, encodeBody } from "./wire/body.js";
import { withoutCredentials } from "./wire/credentials.js";
import { hostedCall } from "./wire/hosted.js";
import { inlineMedia, mediaKind } from "./wire/media.js";
import { errorText, eventsOf, type Fragment, joinFragments, parsedReply } from "./wire/reply.js";
import { messagesOf, parsedRequest, partsOf, toolDefinition, toolResult } from "./wire/request.js";

const NOT_SETTINGS = ["model", "input", "system_instruction", "tools", "generation_config", "stream"];
/** These stand for history that Google keeps. They are new in every run, so only their presence is stored. */
const STORED_HISTORY = ["previous_interaction_id", "continuation_token"];
/** Tool calls and results are stored apart. Thoughts and the provider's own tools are not part of the answer. */
const NOT_CONTENT = /^thought$|_(call|result)$/;

export const geminiInteractions: Provider = {
  name: "gemini-interactions",
  namesApi: true,
  accepts: (body) => typeof body.model === "string" && ["input", ...STORED_HISTORY].some((key) => key in body),
  parseRequest,
  isStreamed: (_url, body) => body.stream === true,
  withModel: (url, body, model) => ({ url, body: { ...body, model } }),
  decode: decodeBody,
  encode: (body) => encodeBody(body, "data: [DONE]\n\n"),
  parseReply,
  joinDeltas(body) {
    if ("json" in body) return { json: recordable(body.json) };
    return { events: joinFragments(eventsOf(body), fragmentOf).map(recordable) };
  },
};

function parseRequest(_url: URL, body: JsonObject): ParsedRequest {
  const settings = { ...objectOf(body.generation_config), ...without(body, ...NOT_SETTINGS) };
  for (const key of STORED_HISTORY) if (key in settings) settings[key] = true;
  const items = objectsOf(body.input);
  const isStep = ({ type, role }: JsonObject): boolean =>
    role !== undefined || /_(input|output)$/.test(stringOf(type)) || NOT_CONTENT.test(stringOf(type));
  const steps = items.some(isStep) ? items : body.input ? [{ type: "user_input", content: body.input }] : [];
  return parsedRequest({
    provider: "google",
    model: stringOf(body.model),
    messages: messagesOf(steps.map(wireMessageOf), [stringOf(body.system_instruction)]),
    settings,
    tools: objectsOf(body.tools).map(({ type, name, description, parameters, ...more }) =>
      toolDefinition(
        name ?? type,
        description,
        parameters,
        name && type !== "function" ? without({ type, ...more }) : more,
      ),
    ),
  });
}

function wireMessageOf(step: JsonObject): WireMessage {
  const content = step.content ?? [step];
  const blocks = objectsOf(content);
  const type = stringOf(step.type);
  const isOfModel = step.role === "model" || type === "model_output" || NOT_CONTENT.test(type);
  const results = blocks.filter((block) => block.type === "function_result").map(resultOf);
  const role = isOfModel && results.length === 0 ? "assistant" : "user";
  return { role, parts: partsOf(content, partOf), calls: callsOf(blocks), results };
}

function resultOf({ call_id: id, result = null, is_error }: JsonObject): Message {
  const isParts = Array.isArray(result) && result.every((part) => /^(text|image)$/.test(stringOf(objectOf(part).type)));
  const made = toolResult(id, isParts ? partsOf(result, partOf) : [], is_error === true);
  return isParts ? made : { ...made, content: result };
}

function partOf(block: JsonObject): Part | undefined {
  if (block.type === "text") return stringOf(block.text);
  if (NOT_CONTENT.test(stringOf(block.type)) || block.type === "model_output") return undefined;
  if (!block.data && !block.uri) return block;
  const type = mediaKind(block.type);
  const media = block.data ? inlineMedia(type, block.data) : { type, url: stringOf(block.uri) };
  return { ...media, ...without(block, "type", "data", "uri", "mime_type") };
}

function callsOf(steps: JsonObject[]): RequestedToolCall[] {
  return steps
    .filter((step) => step.type === "function_call")
    .map((step) => requestedToolCall(stringOf(step.id) || null, stringOf(step.name), step.arguments));
}

function parseReply(body: DecodedBody): ParsedReply {
  const interaction = "events" in body ? assemble(eventsOf(body)) : objectOf(body.json);
  const all = objectsOf(interaction.steps ?? interaction.outputs);
  const steps = all.slice(all.findLastIndex(({ type }) => type === "user_input" || type === "function_result") + 1);
  const textOf = (type: string, list: string): string =>
    steps
      .flatMap((step) => (step.type === type ? objectsOf(step[list]) : []))
      .map((part) => stringOf(part.text))
      .join("");
  const usage = objectOf(interaction.usage);
  const failure = objectsOf(interaction.errors)[0] ?? steps.find((step) => step.type === "model_output")?.error;
  return parsedReply(body, {
    output_text: textOf("model_output", "content") + steps.map((step) => stringOf(step.text)).join(""),
    tool_calls: callsOf(steps),
    hosted_calls: steps.filter(({ type }) => type === "mcp_server_tool_call").map((step) => hostedCallOf(step, steps)),
    provider_tools: steps.map(({ type }) => stringOf(type)).filter((type) => /(?<!^function)_call$/.test(type)),
    prompt_tokens: totalOf(usage.total_input_tokens, usage.total_tool_use_tokens),
    completion_tokens: totalOf(usage.total_output_tokens, usage.total_thought_tokens),
    response_model: stringOf(interaction.model),
    finish_reason: interaction.status === "in_progress" ? undefined : stringOf(interaction.status),
    reasoning: textOf("thought", "summary"),
    cached_tokens: countOf(usage.total_cached_tokens),
    reasoning_tokens: countOf(usage.total_thought_tokens),
    error: interaction.status === "failed" ? errorText(failure) : undefined,
  });
}

function hostedCallOf({ id, name, server_name: server, arguments: input }: JsonObject, steps: JsonObject[]): ToolCall {
  const answer = steps.find((step) => step.type === "mcp_server_tool_result" && step.call_id === id);
  return hostedCall({ name, server, input, result: answer?.result, error: answer?.is_error === true });
}

/** Builds the whole interaction from a stream's events. The last one may leave the steps out. */
function assemble(events: JsonObject[]): JsonObject {
  let interaction: JsonObject = {};
  const steps = new Map<Field, JsonObject>();
  for (const event of joinFragments(events, fragmentOf)) {
    const { status, usage } = event;
    interaction = { ...interaction, ...without({ status, usage }), ...without(objectOf(event.interaction)) };
    const started = event.step ?? event.content;
    if (isObject(started)) steps.set(event.index, started);
    if (isObject(event.delta)) steps.set(event.index, withDelta(steps.get(event.index) ?? {}, event.delta));
  }
  return steps.size > 0 ? { ...interaction, steps: [...steps.values()] } : interaction;
}

function withDelta(step: JsonObject, delta: JsonObject): JsonObject {
  if (delta.type === "text") return { ...step, type: "model_output", content: [...objectsOf(step.content), delta] };
  if (delta.type === "thought_summary")
    return { ...step, summary: [...objectsOf(step.summary), ...objectsOf(delta.content)] };
  if (delta.type === "arguments_delta") return { ...step, ...without({ arguments: delta.arguments || null }) };
  return NOT_CONTENT.test(stringOf(delta.type)) ? { ...step, ...delta } : step;
}

function fragmentOf(event: JsonObject): Fragment | undefined {
  const delta = objectOf(event.delta);
  const holder = delta.type === "thought_summary" ? objectOf(delta.content) : delta;
  const field = delta.type === "arguments_delta" ? "arguments" : "text";
  return typeof holder[field] === "string"
    ? { key: JSON.stringify([event.index, delta.type]), holder, field }
    : undefined;
}

/** Removes the logins of MCP servers, which an interaction repeats from its request. */
function recordable(value: Json): Json {
  if (!isObject(value)) return value;
  if (value.interaction) return { ...value, interaction: recordable(value.interaction) };
  return value.tools ? { ...value, tools: objectsOf(value.tools).map(withoutCredentials) } : value;
}
