// Amazon Bedrock's Converse API. A streamed event is held as the SDK yields it: `{ contentBlockDelta: {…} }`.

import { requestedToolCall } from "../../core/tool-calls.js";
import type { Message, RequestedToolCall } from "../../core/trace.js";
import { isObject, type JsonObject } from "../../platform/json.js";
import { countOf, type Field, objectOf, objectsOf, stringOf, totalOf, without } from "../../platform/json-fields.js";
import { stringifyJson } from "../../platform/long-numbers.js";
import type { DecodedBody, ParsedReply, ParsedRequest, Part, Provider, WireMessage } from "./provider.js";
import { BEDROCK_MODEL } from "./table.js";
import { type Frame, readFrames, writeFrame } from "./wire/aws-event-stream.js";
import { decodeBody, encodeJson, readJson } from "./wire/body.js";
import { inlineMedia } from "./wire/media.js";
import { errorText, eventsOf, type Fragment, joinFragments, parsedReply } from "./wire/reply.js";
import { messagesOf, parsedRequest, partsOf, toolDefinition, toolResult } from "./wire/request.js";
import { modelInPath, withModelInPath } from "./wire/url.js";

const EVENT_STREAM = "application/vnd.amazon.eventstream";
const NOT_CONTENT = ["toolUse", "toolResult", "reasoningContent", "cachePoint"];
const MEDIA = { image: "image", document: "file", video: "video", audio: "audio" };

export const bedrock: Provider = {
  name: "bedrock",
  accepts: (body) => "messages" in body || "promptVariables" in body,
  parseRequest,
  isStreamed: (url) => url.pathname.endsWith("/converse-stream"),
  withModel: (url, body, model) => ({ url: withModelInPath(url, BEDROCK_MODEL, model), body }),
  decode: (bytes, contentType) =>
    contentType.includes(EVENT_STREAM) ? { events: readFrames(bytes).map(eventOf) } : decodeBody(bytes, contentType),
  encode(body) {
    if ("json" in body) return encodeJson(body.json);
    const frames = eventsOf(body).flatMap((event) =>
      Object.entries(event).map(([type, payload]) => frameOf(type, objectOf(payload))),
    );
    return { bytes: Buffer.concat(frames.map(writeFrame)), contentType: EVENT_STREAM };
  },
  parseReply,
  joinDeltas: (body) => ("json" in body ? body : { events: joinFragments(eventsOf(body), fragmentOf) }),
};

function eventOf({ headers, payload }: Frame): JsonObject {
  const type = headers[":event-type"] ?? headers[":exception-type"];
  if (type === undefined)
    return { error: without({ code: headers[":error-code"], message: headers[":error-message"] }) };
  // `p` is padding of random length.
  return { [type]: without(objectOf(readJson(payload)), "p") };
}

function frameOf(type: string, payload: JsonObject): Frame {
  if (type === "error") {
    const headers = {
      ":message-type": "error",
      ":error-code": stringOf(payload.code),
      ":error-message": stringOf(payload.message),
    };
    return { headers, payload: "" };
  }
  const kind = type.endsWith("Exception") ? "exception" : "event";
  const headers = { [`:${kind}-type`]: type, ":content-type": "application/json", ":message-type": kind };
  return { headers, payload: stringifyJson(payload) };
}

function parseRequest(url: URL, body: JsonObject): ParsedRequest {
  const { messages, system, toolConfig, inferenceConfig, ...settings } = body;
  const { tools, ...toolSettings } = objectOf(toolConfig);
  return parsedRequest({
    provider: "bedrock",
    model: modelInPath(url, BEDROCK_MODEL) ?? "",
    messages: messagesOf(objectsOf(messages).map(wireMessageOf), partsOf(system, partOf)),
    settings: { ...objectOf(inferenceConfig), ...toolSettings, ...settings },
    tools: objectsOf(tools)
      .flatMap((tool) => objectsOf(tool.toolSpec ?? tool.systemTool))
      .map(({ name, description, inputSchema, ...more }) =>
        toolDefinition(name, description, objectOf(inputSchema).json, more),
      ),
  });
}

function wireMessageOf({ role, content }: JsonObject): WireMessage {
  const blocks = objectsOf(content);
  // A result inside the model's own message belongs to a tool that Bedrock ran.
  const results = role === "assistant" ? [] : blocks.flatMap((block) => objectsOf(block.toolResult)).map(resultOf);
  return { role: stringOf(role), parts: partsOf(blocks, partOf), calls: callsOf(blocks), results };
}

function resultOf({ toolUseId, content, status }: JsonObject): Message {
  const result = toolResult(toolUseId, partsOf(content, partOf), status === "error");
  const [only, ...more] = objectsOf(content);
  return only?.json !== undefined && more.length === 0 ? { ...result, content: only.json } : result;
}

function partOf(block: JsonObject): Part | undefined {
  if (NOT_CONTENT.some((key) => key in block)) return undefined;
  if (typeof block.text === "string" || block.citationsContent) return textOf(block);
  if (isObject(block.guardContent)) {
    const { text, image } = block.guardContent;
    return image ? partOf({ image }) : stringOf(objectOf(text).text);
  }
  const [key, type] = Object.entries(MEDIA).find(([name]) => name in block) ?? [];
  if (!key || !type) return block;
  const { source, ...about } = objectOf(block[key]);
  const { bytes, ...place } = objectOf(source);
  return { ...(bytes ? inlineMedia(type, bytes) : { type, ...place }), ...without(about, "format") };
}

function textOf(block: JsonObject): string {
  const cited = objectsOf(objectOf(block.citationsContent).content);
  return [block, ...cited].map((holder) => stringOf(holder.text)).join("");
}

function toolUses(blocks: JsonObject[], runBy: "agent" | "provider"): JsonObject[] {
  const uses = blocks.flatMap((block) => objectsOf(block.toolUse));
  return uses.filter((use) => (use.type === "server_tool_use") === (runBy === "provider"));
}

function callsOf(blocks: JsonObject[]): RequestedToolCall[] {
  return toolUses(blocks, "agent").map((use) =>
    requestedToolCall(stringOf(use.toolUseId) || null, stringOf(use.name), use.input),
  );
}

function parseReply(body: DecodedBody): ParsedReply {
  const reply = "events" in body ? assemble(eventsOf(body)) : objectOf(body.json);
  const blocks = objectsOf(objectOf(objectOf(reply.output).message).content);
  const thoughts = blocks.map((block) => objectOf(block.reasoningContent));
  const usage = objectOf(reply.usage);
  // Nova's own body has other names for these two.
  const cached = countOf(usage.cacheReadInputTokens ?? usage.cacheReadInputTokenCount);
  const written = countOf(usage.cacheWriteInputTokens ?? usage.cacheWriteInputTokenCount);
  return parsedReply(body, {
    output_text: blocks.map(textOf).join(""),
    tool_calls: callsOf(blocks),
    prompt_tokens: totalOf(usage.inputTokens, cached, written),
    completion_tokens: countOf(usage.outputTokens),
    response_model: stringOf(objectOf(objectOf(reply.trace).promptRouter).invokedModelId),
    finish_reason: stringOf(reply.stopReason),
    reasoning: thoughts.map((thought) => stringOf(objectOf(thought.reasoningText ?? thought).text)).join(""),
    provider_tools: toolUses(blocks, "provider").map((use) => stringOf(use.name)),
    cached_tokens: cached,
    cache_write_tokens: written,
    error: errorText(reply.exception),
  });
}

/** Builds the whole response from a stream's events. */
function assemble(events: JsonObject[]): JsonObject {
  let reply: JsonObject = {};
  const blocks = new Map<Field, JsonObject>();
  for (const event of joinFragments(events, fragmentOf)) {
    const exception = Object.entries(event).find(([type]) => type.endsWith("Exception"))?.[1];
    reply = { ...reply, ...objectOf(event.messageStop ?? event.metadata), ...without({ exception }) };
    const { contentBlockIndex: index, start, delta } = objectOf(event.contentBlockStart ?? event.contentBlockDelta);
    const block = blocks.get(index) ?? {};
    const added = Object.entries(objectOf(start ?? delta)).map(([key, piece]) => [
      key,
      isObject(piece) ? { ...objectOf(block[key]), ...piece } : piece,
    ]);
    blocks.set(index, { ...block, ...Object.fromEntries(added) });
  }
  return { ...reply, output: { message: { content: [...blocks.values()] } } };
}

function fragmentOf(event: JsonObject): Fragment | undefined {
  const { contentBlockIndex: index, delta } = objectOf(event.contentBlockDelta);
  const { toolUse, reasoningContent } = objectOf(delta);
  const holder = objectOf(toolUse ?? reasoningContent ?? delta);
  const field = toolUse ? "input" : "text";
  const key = `${countOf(index)} ${field} ${Boolean(reasoningContent)}`;
  return typeof holder[field] === "string" ? { key, holder, field } : undefined;
}
