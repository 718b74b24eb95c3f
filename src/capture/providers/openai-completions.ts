// OpenAI's legacy Completions, which servers for open models still offer.

import { isObject, type JsonObject } from "../../platform/json.js";
import { countOf, objectOf, objectsOf, stringOf, without } from "../../platform/json-fields.js";
import type { DecodedBody, ParsedReply, Provider } from "./provider.js";
import { encodeBody } from "./wire/body.js";
import { withoutTokenFields } from "./wire/chat-deltas.js";
import { NOT_SETTINGS, openaiBase, openaiModel } from "./wire/openai.js";
import { eventsOf, type Fragment, joinFragments, parsedReply } from "./wire/reply.js";
import { parsedRequest } from "./wire/request.js";
import { vendorOf } from "./wire/url.js";
import { chatUsage } from "./wire/usage.js";

export const openaiCompletions: Provider = {
  ...openaiBase,
  name: "openai-completions",
  namesApi: true,
  accepts: (body, url) =>
    openaiModel(url, body) !== "" && (typeof body.prompt === "string" || Array.isArray(body.prompt)),
  parseRequest(url, body) {
    const { prompt = "" } = body;
    // A list is a batch of prompts, or one prompt as token ids.
    const prompts = Array.isArray(prompt) && prompt.every((one) => typeof one === "string") ? prompt : [prompt];
    return parsedRequest({
      provider: vendorOf(url, "openai"),
      model: openaiModel(url, body),
      messages: prompts.map((content) => ({ role: "user", content })),
      settings: without(body, ...NOT_SETTINGS, "prompt"),
      tools: [],
    });
  },
  encode: (body) => encodeBody(body, "data: [DONE]\n\n"),
  parseReply,
  joinDeltas(body) {
    if ("json" in body) return { json: isObject(body.json) ? withoutTokenFields(body.json) : body.json };
    return { events: joinFragments(eventsOf(body).flatMap(withTextApart), fragmentOf).map(withoutTokenFields) };
  },
};

function parseReply(body: DecodedBody): ParsedReply {
  const chunks = eventsOf(body);
  const pieces = chunks.flatMap((chunk) => objectsOf(chunk.choices)).filter((choice) => !choice.index);
  return parsedReply(body, {
    output_text: pieces.map((piece) => stringOf(piece.text)).join(""),
    response_model: stringOf(chunks.findLast((chunk) => chunk.model)?.model),
    finish_reason: stringOf(pieces.findLast((piece) => piece.finish_reason)?.finish_reason),
    ...chatUsage(objectOf(chunks.findLast((chunk) => chunk.usage)?.usage)),
  });
}

/** A chunk may hold text for several choices, or text with the finish reason or usage, which joining must not lose. */
function withTextApart(chunk: JsonObject): JsonObject[] {
  const choices = objectsOf(chunk.choices);
  const texts = choices
    .filter(({ text }) => text)
    .map((choice) => ({ ...without(chunk, "usage", "error"), choices: [{ ...choice, finish_reason: null }] }));
  const saysMore = texts.length === 0 || chunk.usage || chunk.error || choices.some((choice) => choice.finish_reason);
  const rest = choices.length > 0 ? { ...chunk, choices: choices.map((choice) => ({ ...choice, text: "" })) } : chunk;
  return saysMore ? [...texts, rest] : texts;
}

function fragmentOf(chunk: JsonObject): Fragment | undefined {
  const [holder] = objectsOf(chunk.choices);
  return holder?.text ? { key: String(countOf(holder.index) ?? 0), holder, field: "text" } : undefined;
}
