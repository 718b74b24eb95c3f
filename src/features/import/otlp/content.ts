// Reads a model span's prompt and reply, in each of the styles that instrumentations use.

import type { Message } from "../../../core/trace.js";
import { asText, isObject, type Json, type JsonObject, parseEmbeddedJson } from "../../../platform/json.js";
import { objectOf, objectsOf, stringOf, without } from "../../../platform/json-fields.js";
import { incomplete, requireWithinLimit } from "../imported.js";
import { loggedPrompt, loggedReply, loggedText } from "../logged/read.js";
import { readMessages } from "../messages.js";
import { type Attributes, firstOf, indexed, type Span } from "./spans.js";

/** By default ADK's events hold this in place of content. Its spans may still have the content. */
const ELIDED = "<elided>";

type Style = (span: Span) => Message[];

const PROMPT_STYLES: Style[] = [
  (span) => (span.logged ? withInstructions(span, loggedPrompt(span.logged)) : []),
  (span) => withInstructions(span, readMessages(objectsOf(structured(span, "gen_ai.input.messages")))),
  (span) => readMessages(flattened(span, "gen_ai.prompt").map(indexedMessage)),
  (span) => readMessages(flattened(span, "llm.input_messages").map(openInferenceMessage)),
  (span) => withInstructions(span, eventPrompt(promptEvents(span))),
  adkPrompt,
];

/** Of several choices, the first is the reply. */
const REPLY_STYLES: Style[] = [
  ({ logged }) => (logged ? loggedReply(logged) : []),
  (span) => asReply(objectsOf(structured(span, "gen_ai.output.messages")).slice(0, 1)),
  (span) => asReply(indexedReply(span)),
  (span) => asReply(flattened(span, "llm.output_messages").map(openInferenceMessage)),
  (span) =>
    choiceEvents(span)
      .slice(0, 1)
      .flatMap((said) => asReply([said], "parts" in said ? "model" : "assistant")),
  (span) => asReply(objectsOf(objectOf(structured(span, "gcp.vertex.agent.llm_response")).content), "model"),
  ({ logged }) => (logged ? loggedText(logged) : []),
];

/** `layers` are the spans of one call, innermost first. The result is empty if content was not recorded. */
export const promptOf = (layers: readonly Span[]): Message[] => firstFound(layers, PROMPT_STYLES);
export const replyOf = (layers: readonly Span[]): Message[] => firstFound(layers, REPLY_STYLES);

function firstFound(layers: readonly Span[], styles: Style[]): Message[] {
  for (const span of layers) {
    for (const style of styles) {
      const messages = style(span);
      requireWithinLimit(messages.length, "messages in one prompt");
      if (messages.length > 0) return messages;
    }
  }
  return [];
}

function asReply(given: JsonObject[], role = "assistant"): Message[] {
  return readMessages(given.map((said) => ({ ...said, role })));
}

/** Reads an attribute that is structured or is JSON text. It throws if an exporter has truncated the text. */
function structured(span: Span, key: string): Json | undefined {
  const value = span.attributes.get(key);
  if (Array.isArray(value)) return value.map((item) => (typeof item === "string" && parseEmbeddedJson(item)) || item);
  if (typeof value !== "string" || !/^\s*(\[\s*(\{|\]|$)|\{\s*("|\}|$))/.test(value)) return value;
  const parsed = parseEmbeddedJson(value);
  if (parsed === undefined) throw incomplete(`${key} of span '${span.name}' is cut short, or is not valid JSON`);
  return parsed;
}

function withInstructions(span: Span, messages: Message[]): Message[] {
  const given = structured(span, "gen_ai.system_instructions");
  if (!given || messages.length === 0 || messages[0]?.role === "system") return messages;
  const parts = typeof given === "string" ? [{ type: "text", content: given }] : objectsOf(given);
  return parts.length === 0 ? messages : [...readMessages([{ role: "system", parts }]), ...messages];
}

function flattened(span: Span, prefix: string): Attributes[] {
  const items = indexed(span.attributes, prefix);
  const gap = [...items.keys()].findIndex((index, at) => index !== at);
  // Some instrumentations count from 1 where there is no system prompt, so only a later gap is a loss.
  const isShifted = gap === 0 && [...items.keys()].every((index, at) => index === at + 1);
  // A product that logged the request has lost nothing, though we can't read that, so the prompt is only unknown.
  if (gap > 0 && span.logged?.input && /input|prompt/.test(prefix)) return [];
  if (gap >= 0 && !isShifted) throw incomplete(`span '${span.name}' lacks some of ${prefix}`);
  return [...items.values()];
}

/** A list of content blocks is written as JSON text. Any other JSON is the message's own text, and stays text. */
function blocksIn(content: Json | undefined): Json | undefined {
  const parsed = typeof content === "string" ? parseEmbeddedJson(content) : undefined;
  const isBlock = (block: Json): boolean =>
    isObject(block) &&
    (/^(text|image|image_url|tool_use|tool_result|thinking|(in|out)put_text)$/.test(stringOf(block.type)) ||
      /^(text|toolUse|toolResult)$/.test(Object.keys(block).join()));
  return Array.isArray(parsed) && parsed.length > 0 && parsed.every(isBlock) ? parsed : content;
}

function indexedMessage(item: Attributes): JsonObject {
  const calls = [...indexed(item, "tool_calls").values()].map((call) => Object.fromEntries(call));
  return without({
    role: item.get("role") ?? "user",
    content: item.get("role") === "tool" ? item.get("content") : blocksIn(item.get("content")),
    refusal: item.get("refusal"),
    tool_call_id: item.get("tool_call_id"),
    tool_calls: calls,
  });
}

/** OpenLLMetry's indexes count choices for OpenAI, but for Anthropic the blocks of one reply, thinking included. */
function indexedReply(span: Span): JsonObject[] {
  const items = flattened(span, "gen_ai.completion").filter((item) => item.get("role") !== "thinking");
  const areChoices = /openai|azure/i.test(stringOf(firstOf(span.attributes, "gen_ai.provider.name", "gen_ai.system")));
  return (areChoices ? items.slice(0, 1) : items).map(indexedMessage);
}

function openInferenceMessage(item: Attributes): JsonObject {
  const parts = [...indexed(item, "message.contents").values()].flatMap((part): JsonObject[] => {
    const [text, url] = [part.get("message_content.text"), part.get("message_content.image.image.url")];
    if (url) return [{ type: "image_url", image_url: { url } }];
    return text === undefined ? [] : [{ type: part.get("message_content.type") ?? "text", text }];
  });
  const calls = [...indexed(item, "message.tool_calls").values()].map((call) =>
    without({
      id: call.get("tool_call.id"),
      name: call.get("tool_call.function.name"),
      arguments: call.get("tool_call.function.arguments"),
    }),
  );
  const legacy = without({
    name: item.get("message.function_call_name"),
    arguments: item.get("message.function_call_arguments_json"),
  });
  return without({
    role: item.has("message.tool_call_id") ? "tool" : (item.get("message.role") ?? "user"),
    content: firstOf(item, "message.content") ?? parts,
    name: item.get("message.name"),
    tool_call_id: item.get("message.tool_call_id"),
    tool_calls: calls.length === 0 && legacy.name ? [legacy] : calls,
  });
}

/** Reads a message from an event's fields. In a span event, the nested fields are JSON text. */
function eventMessage(fields: JsonObject, role: string): JsonObject {
  const { tool_calls: calls } = fields;
  const content = fields.content === ELIDED ? undefined : blocksIn(fields.content);
  // ADK sends messages in Gemini's own shape, and sends even the model's as `gen_ai.user.message`.
  if (role !== "tool" && role !== "system" && isObject(content) && "parts" in content) return content;
  return without({
    role,
    content: role === "tool" && isObject(content) ? asText(content) : content,
    tool_call_id: role === "tool" ? (fields.id ?? fields.tool_call_id) : undefined,
    tool_calls: typeof calls === "string" ? parseEmbeddedJson(calls) : calls,
  });
}

/** With content capture switched off, the events are still sent, but empty. */
function promptEvents({ events }: Span): JsonObject[] {
  const messages = events.flatMap(({ name, fields }) => {
    const role = /^gen_ai\.(system|developer|user|assistant|tool)\.message$/.exec(name)?.[1];
    return role ? [eventMessage(fields, role)] : [];
  });
  return messages.some(({ content, parts }) => (content ?? parts) !== undefined) ? messages : [];
}

/** Gemini's messages have no system role, so that one is read apart. */
function eventPrompt(given: JsonObject[]): Message[] {
  const withParts = given.filter((said) => "parts" in said);
  if (withParts.length === 0) return readMessages(given);
  return [
    ...readMessages(given.filter(({ role, content }) => role === "system" && content)),
    ...readMessages(withParts),
  ];
}

function choiceEvents({ events }: Span): JsonObject[] {
  return events
    .filter(
      ({ name, fields }) =>
        name === "gen_ai.choice" && (fields.message ?? fields.content ?? fields.tool_calls ?? ELIDED) !== ELIDED,
    )
    .map(({ fields }) => {
      const { message } = fields;
      if (message == null) return eventMessage(fields, "assistant");
      const parsed = typeof message === "string" ? parseEmbeddedJson(message) : message;
      const isMessage = isObject(parsed) && (parsed === message || ["role", "tool_calls"].some((key) => key in parsed));
      return eventMessage({ ...fields, ...(isMessage ? parsed : { content: message }) }, "assistant");
    });
}

/** Google's ADK keeps the request as Gemini takes it, in an attribute of its own. */
function adkPrompt(span: Span): Message[] {
  const { contents, config } = objectOf(structured(span, "gcp.vertex.agent.llm_request"));
  const system = stringOf(objectOf(config).system_instruction);
  return [...(system ? [{ role: "system", content: system }] : []), ...readMessages(objectsOf(contents))];
}
