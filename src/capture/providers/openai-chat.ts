// OpenAI Chat Completions, and the many servers that imitate it.

import { requestedToolCall } from "../../core/tool-calls.js";
import type { Message, RequestedToolCall } from "../../core/trace.js";
import { isObject, type Json, type JsonObject } from "../../platform/json.js";
import { objectOf, objectsOf, stringOf, without } from "../../platform/json-fields.js";
import { fromChoices } from "../choices.js";
import type { DecodedBody, ParsedReply, Provider } from "./provider.js";
import { encodeBody } from "./wire/body.js";
import { assemble, interruptionIn, withoutTokenFields } from "./wire/chat-deltas.js";
import { NOT_SETTINGS, openaiBase, openaiModel, openaiPart, openaiTool } from "./wire/openai.js";
import { errorText, eventsOf, parsedReply } from "./wire/reply.js";
import { message, parsedRequest, partsOf, toolResult } from "./wire/request.js";
import { vendorOf } from "./wire/url.js";
import { chatUsage } from "./wire/usage.js";

export const openaiChat: Provider = {
  ...openaiBase,
  name: "openai-chat",
  accepts: (body) => Array.isArray(body.messages),
  parseRequest: (url, body) =>
    parsedRequest({
      provider: vendorOf(url, "openai"),
      model: openaiModel(url, body),
      messages: chatMessages(body.messages),
      settings: without(body, ...NOT_SETTINGS, "messages", "functions"),
      tools: [...objectsOf(body.tools), ...objectsOf(body.functions)].map(openaiTool),
    }),
  encode: (body) => encodeBody(body, "data: [DONE]\n\n"),
  parseReply,
  joinDeltas,
};

/** Converts messages from OpenAI's shape to ours. */
export function chatMessages(messages: Json | undefined): Message[] {
  return objectsOf(messages).map((given) => {
    const parts = partsOf(given.content ?? given.refusal, openaiPart);
    const isResult = given.role === "tool" || given.role === "function";
    const made = isResult
      ? toolResult(given.tool_call_id, parts)
      : message(stringOf(given.role), parts, callsOf(given));
    if (typeof given.name === "string") made.name = given.name;
    return made;
  });
}

function callsOf(said: JsonObject): RequestedToolCall[] {
  if (!said.tool_calls && !said.function_call) return [];
  const legacy = objectsOf(said.function_call).map((call): JsonObject => ({ function: call }));
  return [...objectsOf(said.tool_calls), ...legacy].map((call) => {
    const id = stringOf(call.id) || null;
    // A custom tool takes free text, which is not meant to be JSON.
    if (isObject(call.custom)) return { id, name: stringOf(call.custom.name), arguments: stringOf(call.custom.input) };
    const { name, arguments: args } = objectOf(call.function ?? call);
    return requestedToolCall(id, stringOf(name), args);
  });
}

function parseReply(body: DecodedBody): ParsedReply {
  const completion = "events" in body ? assemble(eventsOf(body)) : objectOf(body.json);
  const choice = objectsOf(completion.choices)[0] ?? {};
  const said = objectOf(choice.message);
  const text = partsOf(said.content, openaiPart).filter((part) => typeof part === "string");
  const thoughts = objectsOf(said.content).flatMap((part) => partsOf(part.thinking, (piece) => stringOf(piece.text)));
  return parsedReply(body, {
    output_text: text.join("") || stringOf(said.refusal) || stringOf(objectOf(said.audio).transcript),
    ...fromChoices(objectsOf(completion.choices).map((one) => callsOf(objectOf(one.message)))),
    response_model: stringOf(completion.model),
    finish_reason: stringOf(choice.finish_reason),
    reasoning: stringOf(said.reasoning_content) || stringOf(said.reasoning) || thoughts.join(""),
    ...chatUsage(objectOf(completion.usage ?? objectOf(completion.x_groq).usage ?? choice.usage)),
    error: errorText(choice.error ?? completion.error) ?? interruptionIn(completion),
  });
}

function joinDeltas(body: DecodedBody): DecodedBody {
  if ("json" in body) return { json: isObject(body.json) ? withoutTokenFields(body.json) : body.json };
  const { choices, usage, error, ...head } = assemble(eventsOf(body));
  const events: JsonObject[] = objectsOf(choices).flatMap(({ message: delta = {}, ...choice }) => {
    const said = { ...head, choices: [{ index: choice.index ?? 0, delta, finish_reason: null }] };
    return Object.keys(choice).length > 1 ? [said, { ...head, choices: [{ ...choice, delta: {} }] }] : [said];
  });
  // Mistral sends its usage with the last choice, and an agent written for it may expect a choice in every chunk.
  const last = events.at(-1);
  const hasOwnChunk = eventsOf(body).some((event) => event.usage && objectsOf(event.choices).length === 0);
  if (usage && last && !hasOwnChunk) last.usage = usage;
  else if (usage || (!last && Object.keys(head).length > 0)) events.push(without({ ...head, choices: [], usage }));
  if (error) events.push({ error });
  return { events };
}
