// OpenAI Chat Completions, and the many servers that imitate it.
import { isObject, type Json, type JsonObject } from "../core/json.js";
import { requestedToolCall } from "../core/tool-calls.js";
import type { Message, RequestedToolCall } from "../core/trace.js";
import type { DecodedBody, ParsedReply, Provider } from "./provider.js";
import { encodeBody, readJson } from "./wire/body.js";
import { countOf, type Field, objectOf, objectsOf, stringOf, totalOf, without } from "./wire/fields.js";
import { NOT_SETTINGS, openaiBase, openaiModel, openaiPart, openaiTool } from "./wire/openai.js";
import { errorText, eventsOf, parsedReply } from "./wire/reply.js";
import { message, parsedRequest, partsOf, toolResult } from "./wire/request.js";
import { vendorOf } from "./wire/url.js";

/** Fields that spell the text out again, token by token, or only pad it. */
const SPELLINGS = ["logprobs", "prompt_logprobs", "token_ids", "prompt_token_ids", "obfuscation"];

/** Strings that a server may repeat in every delta, where all others are fragments. */
const LABELS = ["role", "id", "type", "name", "format", "channel"];

export const openaiChat: Provider = {
  ...openaiBase,
  name: "openai-chat",
  matches: (url) => /\/chat\/completions\/?$/.test(url.pathname),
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

/** A list of messages in OpenAI's shape, in ours. */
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
    tool_calls: callsOf(said),
    response_model: stringOf(completion.model),
    finish_reason: stringOf(choice.finish_reason),
    reasoning: stringOf(said.reasoning_content) || stringOf(said.reasoning) || thoughts.join(""),
    ...readUsage(objectOf(completion.usage ?? objectOf(completion.x_groq).usage ?? choice.usage)),
    error: errorText(choice.error),
  });
}

function readUsage(usage: JsonObject): Partial<ParsedReply> {
  const prompt = countOf(usage.prompt_tokens);
  const completion = countOf(usage.completion_tokens);
  const cache = objectOf(usage.prompt_tokens_details);
  const reasoning = countOf(objectOf(usage.completion_tokens_details).reasoning_tokens);
  // xAI counts reasoning beside the completion and not in it, which only the total shows.
  const isApart = totalOf(prompt, completion, reasoning) === usage.total_tokens;
  return {
    prompt_tokens: prompt,
    completion_tokens: isApart ? totalOf(completion, reasoning) : completion,
    cached_tokens: countOf(cache.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens),
    cache_write_tokens: countOf(cache.cache_write_tokens ?? usage.cache_creation_input_tokens),
    reasoning_tokens: reasoning,
  };
}

function joinDeltas(body: DecodedBody): DecodedBody {
  if ("json" in body) return { json: isObject(body.json) ? withoutSpellings(body.json) : body.json };
  const { choices, usage, error, ...head } = assemble(eventsOf(body));
  const events: JsonObject[] = objectsOf(choices).flatMap(({ message: delta = {}, ...choice }) => {
    const said = { ...head, choices: [{ index: choice.index ?? 0, delta, finish_reason: null }] };
    return Object.keys(choice).length > 1 ? [said, { ...head, choices: [{ ...choice, delta: {} }] }] : [said];
  });
  if (usage || (events.length === 0 && Object.keys(head).length > 0))
    events.push(without({ ...head, choices: [], usage }));
  if (error) events.push({ error });
  return { events };
}

function withoutSpellings(object: JsonObject): JsonObject {
  const entries = Object.entries(object).map(([key, value]) => {
    if (key === "choices" && Array.isArray(value)) return [key, objectsOf(value).map(withoutSpellings)];
    return [key, SPELLINGS.includes(key) ? null : value];
  });
  return Object.fromEntries(entries);
}

type ChoiceSoFar = { fields: JsonObject; said: JsonObject; calls: JsonObject[] };

/** The completion that a stream's chunks add up to. */
function assemble(chunks: JsonObject[]): JsonObject {
  let head: JsonObject = {};
  const choices = new Map<number, ChoiceSoFar>();
  for (const chunk of chunks) {
    head = { ...head, ...stated(chunk, "choices") };
    for (const piece of objectsOf(chunk.choices)) {
      const index = countOf(piece.index) ?? 0;
      const choice = choices.get(index) ?? { fields: {}, said: { role: "assistant" }, calls: [] };
      choices.set(index, choice);
      const { tool_calls: calls, ...delta } = objectOf(piece.delta);
      choice.fields = { ...choice.fields, ...stated(piece, "delta", "message"), index };
      choice.said = addDelta(choice.said, delta);
      for (const call of objectsOf(calls)) addCallDelta(choice.calls, call);
    }
  }
  const whole = [...choices]
    .sort(([a], [b]) => a - b)
    .map(([, { fields, said, calls }]) => {
      const numbered = calls.map((call, index) => ({ type: "function", ...call, index }));
      return { ...fields, message: calls.length > 0 ? { ...said, tool_calls: numbered } : said };
    });
  return { ...head, choices: whole };
}

/** Azure opens and annotates a stream with chunks whose id and model are empty. */
function stated(object: JsonObject, ...apart: string[]): JsonObject {
  return without(object, ...apart, ...SPELLINGS, ...Object.keys(object).filter((key) => object[key] === ""));
}

function addDelta(whole: JsonObject, delta: JsonObject): JsonObject {
  const sums = Object.entries(delta).map(([key, piece]) => {
    const before = Object.hasOwn(whole, key) ? whole[key] : undefined;
    return [key, LABELS.includes(key) ? before || piece : addPiece(before, piece)];
  });
  return { ...whole, ...Object.fromEntries(sums) };
}

function addPiece(before: Field, piece: Json): Json {
  if (before == null || piece === null) return before ?? (Array.isArray(piece) ? addParts([], piece) : piece);
  if (typeof before === "string" && typeof piece === "string") return before + piece;
  if (isObject(before) && isObject(piece)) return addDelta(before, piece);
  if (!Array.isArray(before) && !Array.isArray(piece)) return piece;
  // Mistral sends content now as text, now as a list of parts.
  const listed = (value: Json): Json[] => (Array.isArray(value) ? value : value ? [{ type: "text", text: value }] : []);
  return addParts(listed(before), listed(piece));
}

/** A part that continues the text of the one before it is joined to it. */
function addParts(parts: Json[], more: Json[]): Json[] {
  const all = [...parts];
  for (const part of more) {
    const last = all.at(-1);
    const continues = isObject(last) && isObject(part) && last.type === part.type && last.index === part.index;
    if (continues && /text|thinking|summary/.test(stringOf(part.type))) all[all.length - 1] = addDelta(last, part);
    else all.push(part);
  }
  return all;
}

/** Servers leave `index` out, start it at 1, or give every call 0, so it only narrows down which call is meant. */
function addCallDelta(calls: JsonObject[], delta: JsonObject): void {
  const fits = (call: JsonObject): boolean => delta.index == null || call.index === delta.index;
  const known = delta.id ? calls.findLastIndex((call) => fits(call) && call.id === delta.id) : -1;
  const at = known >= 0 ? known : calls.findLastIndex(fits);
  const current = calls[at];
  if (current && !startsAnother(current, delta)) calls[at] = addDelta(current, delta);
  else calls.push(delta);
}

function startsAnother(current: JsonObject, delta: JsonObject): boolean {
  const before = objectOf(current.function ?? current.custom);
  const after = objectOf(delta.function ?? delta.custom);
  if (!before.name || !after.name) return false;
  if (before.name !== after.name || (current.id && delta.id && current.id !== delta.id)) return true;
  return stringOf(after.arguments).startsWith("{") && readJson(stringOf(before.arguments)) !== undefined;
}
