// Ollama's own /api/chat and /api/generate. A stream is one JSON object a line.

import { requestedToolCall } from "../../core/tool-calls.js";
import type { Message, RequestedToolCall } from "../../core/trace.js";
import { isObject, type JsonObject } from "../../platform/json.js";
import { countOf, objectOf, objectsOf, stringOf, without } from "../../platform/json-fields.js";
import { stringifyJson } from "../../platform/long-numbers.js";
import { decodeText } from "../../platform/text.js";
import type { DecodedBody, ParsedReply, ParsedRequest, Part, Provider } from "./provider.js";
import { decodeBody, encodeJson, readJson } from "./wire/body.js";
import { inlineMedia } from "./wire/media.js";
import { openaiTool } from "./wire/openai.js";
import { eventsOf, parsedReply } from "./wire/reply.js";
import { message, parsedRequest, toolResult } from "./wire/request.js";

const LINES = "application/x-ndjson";
const NOT_SETTINGS = ["model", "messages", "prompt", "system", "images", "tools", "options", "stream", "keep_alive"];
const OWN_KEYS = ["stream", "options", "keep_alive", "think", "format"];

export const ollama: Provider = {
  name: "ollama",
  namesApi: true,
  accepts,
  parseRequest,
  isStreamed: (_url, body) => body.stream !== false,
  withModel: (url, body, model) => ({ url, body: { ...body, model } }),
  decode(bytes, contentType) {
    const body = decodeBody(bytes, contentType);
    // A proxy may have changed the content type.
    if (!contentType.includes(LINES) && !("json" in body && typeof body.json === "string")) return body;
    const events = decodeText(bytes).split("\n").map(readJson).filter(isObject);
    return events.length > 0 ? { events } : body;
  },
  encode(body) {
    if ("json" in body) return encodeJson(body.json);
    return {
      bytes: Buffer.from(body.events.map((event) => `${stringifyJson(event)}\n`).join("")),
      contentType: LINES,
    };
  },
  parseReply,
  joinDeltas,
};

/** Many apps have an /api/chat that takes a model's name, so something else must point to Ollama too. */
function accepts(body: JsonObject, url: URL): boolean {
  const messages = objectsOf(body.messages);
  // A request with no prompt only loads or unloads the model.
  const hasPrompt = stringOf(body.prompt) !== "" || (messages.length > 0 && messages.every((one) => !one.parts));
  const isOllama = OWN_KEYS.some((key) => key in body) || /ollama|:11434$/.test(url.host);
  return typeof body.model === "string" && hasPrompt && isOllama;
}

function parseRequest(_url: URL, body: JsonObject): ParsedRequest {
  const settings = { ...objectOf(body.options), ...without(body, ...NOT_SETTINGS) };
  // This is the conversation so far as token ids, which no mask could read.
  if ("context" in settings) settings.context = true;
  const ofGenerate = [
    ...(body.system ? [{ role: "system", content: body.system }] : []),
    without({ role: "user", content: body.prompt, images: body.images }),
  ];
  return parsedRequest({
    provider: "ollama",
    model: stringOf(body.model),
    messages: (body.messages ? objectsOf(body.messages) : ofGenerate).map(messageOf),
    settings,
    tools: objectsOf(body.tools).map(openaiTool),
  });
}

function messageOf(given: JsonObject): Message {
  const images = Array.isArray(given.images) ? given.images.map((image) => inlineMedia("image", image)) : [];
  const parts: Part[] = [stringOf(given.content), ...images];
  if (given.role !== "tool") return message(stringOf(given.role), parts, callsOf(given));
  const name = stringOf(given.tool_name);
  return { ...toolResult(given.tool_call_id, parts), ...(name && { name }) };
}

function callsOf(said: JsonObject): RequestedToolCall[] {
  return objectsOf(said.tool_calls).map(({ id, function: call }) =>
    requestedToolCall(stringOf(id) || null, stringOf(objectOf(call).name), objectOf(call).arguments),
  );
}

function parseReply(body: DecodedBody): ParsedReply {
  const whole = assemble(eventsOf(body));
  const said = objectOf(whole.message);
  const completion = countOf(whole.eval_count);
  return parsedReply(body, {
    output_text: stringOf(said.content ?? whole.response),
    tool_calls: callsOf(said),
    // Ollama leaves out a count of 0, as for a prompt that it had cached whole.
    prompt_tokens: countOf(whole.prompt_eval_count) ?? (completion === undefined ? undefined : 0),
    completion_tokens: completion,
    response_model: stringOf(whole.model),
    finish_reason: stringOf(whole.done_reason) || (whole.done === true ? "stop" : undefined),
    reasoning: stringOf(said.thinking ?? whole.thinking),
  });
}

/** Builds the whole response from a stream's lines. */
function assemble(lines: JsonObject[]): JsonObject {
  const joined = (holders: JsonObject[], texts: string[]): JsonObject => {
    const whole: JsonObject = {};
    for (const holder of holders) Object.assign(whole, without(holder, "logprobs"));
    for (const key of texts) if (key in whole) whole[key] = holders.map((holder) => stringOf(holder[key])).join("");
    return whole;
  };
  const whole = joined(lines, ["response", "thinking"]);
  const pieces = lines.flatMap((line) => objectsOf(line.message));
  const calls = pieces.flatMap((piece) => objectsOf(piece.tool_calls));
  if (pieces.length > 0)
    whole.message = { ...joined(pieces, ["content", "thinking"]), ...(calls.length > 0 && { tool_calls: calls }) };
  return whole;
}

/** The text stays out of the line that ends the stream, since clients may read only its counts. */
function joinDeltas(body: DecodedBody): DecodedBody {
  const recordable = (line: JsonObject): JsonObject => ({ ...line, ...("context" in line && { context: [] }) });
  if ("json" in body) return isObject(body.json) ? { json: recordable(assemble([body.json])) } : body;
  const lines = eventsOf(body);
  const open = lines.findIndex((line) => line.done || line.error);
  const [pieces, rest] = open < 0 ? [lines, []] : [lines.slice(0, open), lines.slice(open)];
  const whole = pieces.length > 0 ? [assemble(pieces)] : [];
  return { events: [...whole, ...rest.map((line) => without(line, "logprobs"))].map(recordable) };
}
