// Amazon Bedrock's InvokeModel, whose bodies are each model's own: Anthropic's Messages, Converse's shape for Nova, or
// Chat Completions. A streamed chunk is held as the JSON inside it, so that masks can reach its text.

import { isObject, type JsonObject } from "../../platform/json.js";
import { countOf, objectOf, objectsOf, stringOf, totalOf } from "../../platform/json-fields.js";
import { stringifyJson } from "../../platform/long-numbers.js";
import { anthropic } from "./anthropic.js";
import { bedrock } from "./bedrock.js";
import { openaiChat } from "./openai-chat.js";
import type { DecodedBody, ParsedReply, Provider } from "./provider.js";
import { BEDROCK_INVOKE_MODEL } from "./table.js";
import { readJson } from "./wire/body.js";
import { errorText, eventsOf } from "./wire/reply.js";
import { modelInPath, withModelInPath } from "./wire/url.js";

const NOVA_KEYS = ["output", "messageStart", "contentBlockStart", "contentBlockDelta"];
const METRICS = "amazon-bedrock-invocationMetrics";

export const bedrockInvoke: Provider = {
  name: "bedrock-invoke",
  namesApi: true,
  accepts: (body) => Array.isArray(body.messages),
  parseRequest: (url, body) => ({
    ...formatOfRequest(body).parseRequest(url, body),
    provider: "bedrock",
    model: modelInPath(url, BEDROCK_INVOKE_MODEL) ?? "",
  }),
  isStreamed: (url) => url.pathname.endsWith("-stream"),
  withModel: (url, body, model) => ({
    url: withModelInPath(url, BEDROCK_INVOKE_MODEL, model),
    body: "model" in body ? { ...body, model } : body,
  }),
  decode(bytes, contentType) {
    const body = bedrock.decode(bytes, contentType);
    return "json" in body ? body : { events: eventsOf(body).flatMap(unwrap) };
  },
  encode: (body) => bedrock.encode("json" in body ? body : { events: eventsOf(body).map(wrap) }),
  parseReply,
  joinDeltas(body) {
    if ("json" in body) return formatOfReply(body).joinDeltas(body);
    const events = eventsOf(body);
    const joined = formatOfReply(body).joinDeltas({ events: events.filter((event) => !isFailure(event)) });
    return { events: [...eventsOf(joined), ...events.filter(isFailure)] };
  },
};

function formatOfRequest(body: JsonObject): Provider {
  if ("anthropic_version" in body) return anthropic;
  const blocks = objectsOf(body.messages).flatMap((message) => objectsOf(message.content));
  return blocks.some((block) => !("type" in block)) ? bedrock : openaiChat;
}

function formatOfReply(body: DecodedBody): Provider {
  const events = eventsOf(body);
  if (events.some((event) => "choices" in event)) return openaiChat;
  return events.some((event) => NOVA_KEYS.some((key) => key in event)) ? bedrock : anthropic;
}

/** Bedrock reports its own failures beside the model's chunks. */
function isFailure(event: JsonObject): boolean {
  const [only, ...more] = Object.keys(event);
  return more.length === 0 && /^error$|Exception$/.test(only ?? "");
}

function unwrap(event: JsonObject): JsonObject[] {
  if (!isObject(event.chunk)) return [event];
  return objectsOf(readJson(Buffer.from(stringOf(event.chunk.bytes), "base64").toString()));
}

function wrap(event: JsonObject): JsonObject {
  return isFailure(event) ? event : { chunk: { bytes: Buffer.from(stringifyJson(event)).toString("base64") } };
}

function parseReply(body: DecodedBody): ParsedReply {
  const reply = formatOfReply(body).parseReply(body);
  const events = eventsOf(body);
  const error = reply.error ?? errorText(Object.values(events.find(isFailure) ?? {})[0]);
  // Bedrock adds its own counts to the last chunk, where some models give none.
  const counts = objectOf(events.findLast((event) => event[METRICS])?.[METRICS]);
  const prompt = totalOf(counts.inputTokenCount, counts.cacheReadInputTokenCount, counts.cacheWriteInputTokenCount);
  return {
    ...reply,
    prompt_tokens: reply.prompt_tokens ?? prompt ?? null,
    completion_tokens: reply.completion_tokens ?? countOf(counts.outputTokenCount) ?? null,
    ...(error !== undefined && { error }),
  };
}
