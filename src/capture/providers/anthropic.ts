// Anthropic's Messages API, also as Vertex AI serves it.

import { requestedToolCall } from "../../core/tool-calls.js";
import type { RequestedToolCall, ToolCall } from "../../core/trace.js";
import { describeBytes, isObject, type JsonObject } from "../../platform/json.js";
import { countOf, type Field, objectOf, objectsOf, stringOf, totalOf, without } from "../../platform/json-fields.js";
import type { DecodedBody, ParsedReply, ParsedRequest, Part, Provider, WireMessage } from "./provider.js";
import { VERTEX_CLAUDE_MODEL } from "./table.js";
import { decodeBody, encodeBody } from "./wire/body.js";
import { withoutSessionFacts } from "./wire/claude-agent.js";
import { hostedCall, inNamespace } from "./wire/hosted.js";
import { inlineMedia } from "./wire/media.js";
import { eventsOf, type Fragment, joinFragments, parsedReply } from "./wire/reply.js";
import { messagesOf, parsedRequest, partsOf, toolDefinition, toolResult } from "./wire/request.js";
import { modelInPath, vendorOf, withModelInPath } from "./wire/url.js";
import { reportedCost } from "./wire/usage.js";

const NOT_SETTINGS = ["model", "messages", "system", "tools", "stream", "cache_control", "anthropic_version"];

/** These settings only hand back an id or token from an earlier answer, which is new in every run. */
const CONTINUATION_FIELDS = ["diagnostics", "resumption", "fallback_credit_token"];

/** Tool calls and results are stored apart. Thinking and the provider's own tools come back with new ids each run. */
const NOT_CONTENT = /(tool_use|tool_result|thinking)$/;

export const anthropic: Provider = {
  name: "anthropic",
  accepts: (body) => Array.isArray(body.messages) && ("model" in body || "anthropic_version" in body),
  parseRequest: (url, body) => parseRequest(url, withoutSessionFacts(body)),
  isStreamed: (_url, body) => body.stream === true,
  withModel(url, body, model) {
    if (VERTEX_CLAUDE_MODEL.test(url.pathname)) return { url: withModelInPath(url, VERTEX_CLAUDE_MODEL, model), body };
    return { url, body: { ...body, model } };
  },
  decode: decodeBody,
  encode: encodeBody,
  parseReply,
  joinDeltas(body) {
    if ("json" in body) return body;
    return { events: joinFragments(eventsOf(body), fragmentOf).filter((event) => event.type !== "ping") };
  },
};

function parseRequest(url: URL, body: JsonObject): ParsedRequest {
  const settings = without(body, ...NOT_SETTINGS, ...CONTINUATION_FIELDS);
  const { container, thread } = settings;
  if (container) settings.container = isObject(container) && container.skills ? without(container, "id") : true;
  if (thread) settings.thread = without(objectOf(thread), "previous_message_id");
  return parsedRequest({
    provider: vendorOf(url, "anthropic"),
    model: modelInPath(url, VERTEX_CLAUDE_MODEL) ?? stringOf(body.model),
    messages: messagesOf(objectsOf(body.messages).map(wireMessageOf), partsOf(body.system, partOf)),
    settings,
    tools: objectsOf(body.tools).map(({ name, description, input_schema: schema, ...more }) => {
      const streamingOnly = ["cache_control", "eager_input_streaming"];
      const said = without(more, ...streamingOnly, ...(more.type === "custom" ? ["type"] : []));
      return toolDefinition(name ?? more.type, description, schema, said);
    }),
  });
}

function wireMessageOf({ role, content }: JsonObject): WireMessage {
  const blocks = objectsOf(content);
  const results = blocks
    .filter((block) => block.type === "tool_result")
    .map(({ tool_use_id: id, content: result, is_error, status }) =>
      toolResult(id, partsOf(result, partOf), is_error === true || status === "failed"),
    );
  return {
    role: stringOf(role),
    parts: partsOf(content, partOf),
    calls: blocks.filter(isForAgent).map(callOf),
    results,
  };
}

function partOf(block: JsonObject): Part | undefined {
  if (block.type === "text") return stringOf(block.text);
  if (NOT_CONTENT.test(stringOf(block.type))) return undefined;
  if (block.type !== "image" && block.type !== "document")
    return without(block, "cache_control", "encrypted_content", "signature");
  const type = block.type === "image" ? "image" : "file";
  return { ...sourceOf(type, objectOf(block.source)), ...without(block, "type", "source", "cache_control") };
}

function sourceOf(type: string, source: JsonObject): JsonObject {
  if (source.type === "base64") return inlineMedia(type, source.data);
  if (source.url || source.file_id) return { ...source, type };
  return { type, ...describeBytes(Buffer.from(stringOf(source.data) || JSON.stringify(source.content ?? ""))) };
}

function isForAgent(block: JsonObject): boolean {
  return block.type === "tool_use";
}

function callOf(block: JsonObject): RequestedToolCall {
  return requestedToolCall(stringOf(block.id) || null, stringOf(block.name), block.partial_json || block.input);
}

function hostedCallOf(
  { id, name, server_name: server, partial_json, input }: JsonObject,
  blocks: JsonObject[],
): ToolCall {
  const answer = blocks.find((block) => block.type === "mcp_tool_result" && block.tool_use_id === id);
  return hostedCall({
    name,
    server,
    input: partial_json || input,
    result: answer?.content,
    error: answer?.is_error === true,
  });
}

function parseReply(body: DecodedBody): ParsedReply {
  const reply = "events" in body ? assemble(eventsOf(body)) : objectOf(body.json);
  const blocks = objectsOf(reply.content);
  const joined = (type: string): string =>
    blocks.map((block) => (block.type === type ? stringOf(block[type]) : "")).join("");
  const usage = objectOf(reply.usage);
  // Compacting the history is billed, but left out of the message's own counts.
  const compactions = objectsOf(usage.iterations).filter((iteration) => iteration.type === "compaction");
  const count = (key: string): number | undefined => totalOf(usage[key], ...compactions.map((spent) => spent[key]));
  const cached = count("cache_read_input_tokens");
  const written = count("cache_creation_input_tokens");
  return parsedReply(body, {
    output_text: joined("text"),
    tool_calls: blocks.filter(isForAgent).map((block) => inNamespace(callOf(block), block.toolset_name)),
    hosted_calls: blocks.filter((block) => block.type === "mcp_tool_use").map((block) => hostedCallOf(block, blocks)),
    prompt_tokens: totalOf(count("input_tokens"), cached, written),
    completion_tokens: count("output_tokens"),
    response_model: stringOf(reply.model),
    finish_reason: stringOf(reply.stop_reason),
    reasoning: joined("thinking"),
    provider_tools: blocks
      .filter((block) => stringOf(block.type).endsWith("_tool_use"))
      .map((block) => stringOf(block.name)),
    cached_tokens: cached,
    cache_write_tokens: written,
    reasoning_tokens: countOf(objectOf(usage.output_tokens_details).thinking_tokens),
    cost_usd: reportedCost(usage),
  });
}

/** Builds the whole message from a stream's events. */
function assemble(events: JsonObject[]): JsonObject {
  let reply: JsonObject = {};
  let usage: JsonObject = {};
  const blocks = new Map<Field, JsonObject>();
  for (const event of events) {
    if (event.type === "message_start") {
      reply = objectOf(event.message);
      // The output count at the start is a placeholder: for a stream that is cut, the true one is unknown.
      usage = without(objectOf(reply.usage), "output_tokens");
    } else if (event.type === "message_delta") {
      reply = { ...reply, ...objectOf(event.delta) };
      // The event's counts are running totals, and it may leave out those that haven't grown.
      usage = { ...usage, ...without(objectOf(event.usage)) };
    } else if (event.type === "content_block_start") {
      const started = objectOf(event.content_block);
      blocks.set(event.index, { ...started });
      // The stream began with the name of the model that declined, so we take the fallback model's name.
      if (started.type === "fallback") reply = { ...reply, ...without({ model: objectOf(started.to).model }) };
    } else if (event.type === "content_block_stop" && event.incomplete) {
      // The model was stopped within this block, which is no part of its answer.
      blocks.delete(event.index);
    }
    const fragment = fragmentOf(event);
    const block = fragment && blocks.get(event.index);
    if (block) block[fragment.field] = stringOf(block[fragment.field]) + stringOf(fragment.holder[fragment.field]);
  }
  return { ...reply, usage, content: [...objectsOf(reply.content), ...blocks.values()] };
}

function fragmentOf(event: JsonObject): Fragment | undefined {
  if (event.type !== "content_block_delta") return undefined;
  const holder = objectOf(event.delta);
  const field = ["text", "thinking", "partial_json"].find((name) => typeof holder[name] === "string");
  return field === undefined ? undefined : { key: `${countOf(event.index)} ${field}`, holder, field };
}
