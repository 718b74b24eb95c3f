// Reads message lists, in OpenAI's shape and in those of other APIs and instrumentations.

import { anthropic } from "../../capture/providers/anthropic.js";
import { bedrock } from "../../capture/providers/bedrock.js";
import { gemini } from "../../capture/providers/gemini.js";
import { chatMessages } from "../../capture/providers/openai-chat.js";
import { openaiResponses } from "../../capture/providers/openai-responses.js";
import type { Part, WireMessage } from "../../capture/providers/provider.js";
import { inlineMedia, linkedMedia } from "../../capture/providers/wire/media.js";
import { messagesOf, toolResult } from "../../capture/providers/wire/request.js";
import { requestedToolCall } from "../../core/tool-calls.js";
import type { Message } from "../../core/trace.js";
import { asText, isObject, type Json, type JsonObject } from "../../platform/json.js";
import { objectOf, objectsOf, stringOf, without } from "../../platform/json-fields.js";

/** A request's parser takes the vendor and model from its URL, and only its messages are wanted here. */
const NOWHERE = new URL("about:blank");

const ROLES = new Map([
  ["human", "user"],
  ["ai", "assistant"],
  ["agent", "assistant"],
  ["model", "assistant"],
]);

function roleOf(given: Json | undefined): string {
  const role = stringOf(given).trim().toLowerCase();
  return ROLES.get(role) ?? role;
}

/** Detects the list's shape, since reading every list as OpenAI's would silently lose tool calls among the content. */
export function readMessages(given: readonly JsonObject[]): Message[] {
  const items = given.map((item): JsonObject => ("role" in item ? { ...item, role: roleOf(item.role) } : item));
  const hasBlock = (key: string, fits: (block: JsonObject) => boolean): boolean =>
    items.some((item) => objectsOf(item[key]).some(fits));
  if (hasBlock("parts", (part) => "type" in part)) return messagesOf(items.map(genAiMessage));
  if (items.some((item) => "parts" in item))
    return gemini.parseRequest(NOWHERE, { contents: [...given] }).input_messages;
  if (hasBlock("content", ({ type }) => type === "tool-call" || type === "tool-result")) {
    return messagesOf(items.map(fromAiSdk).map(genAiMessage));
  }
  if (items.some(isResponsesItem)) return openaiResponses.parseRequest(NOWHERE, { input: items }).input_messages;
  const parser = hasBlock("content", ({ type }) => type === "tool_use" || type === "tool_result")
    ? anthropic
    : hasBlock("content", (block) => "toolUse" in block || "toolResult" in block) && bedrock;
  if (!parser) return chatMessages(items);
  const isSystem = ({ role }: JsonObject): boolean => role === "system";
  // Converse takes no plain string as content, but its users' logs have them.
  const asBlocks = (item: JsonObject): JsonObject =>
    typeof item.content === "string" ? { ...item, content: [{ type: "text", text: item.content }] } : item;
  const rest = parser.parseRequest(NOWHERE, { messages: items.filter((item) => !isSystem(item)).map(asBlocks) });
  return [...chatMessages(items.filter(isSystem)), ...rest.input_messages];
}

export function isResponsesItem({ type, role }: JsonObject): boolean {
  return role === undefined && /^reasoning$|_call(_output)?$/.test(stringOf(type));
}

/** Converts a message of Vercel's AI SDK to the shape of the GenAI conventions. */
export function fromAiSdk({ role = "", content }: JsonObject): JsonObject {
  const blocks: JsonObject[] = typeof content === "string" ? [{ type: "text", content }] : objectsOf(content);
  const parts = blocks.map((block) => {
    const { type, toolCallId: id, toolName: name, input, args, output, result } = block;
    if (type === "tool-call") return without({ type: "tool_call", id, name, arguments: input ?? args });
    if (type === "file" && typeof block.data === "string") {
      const modality = stringOf(block.mediaType).startsWith("image/") ? "image" : "file";
      const isUri = /^[a-z][\w+.-]*:/i.test(block.data);
      return without({
        modality,
        ...(isUri ? { type: "uri", uri: block.data } : { type: "blob", content: block.data }),
      });
    }
    const response = objectOf(output).value ?? output ?? result;
    return type === "tool-result" ? without({ type: "tool_call_response", id, response }) : block;
  });
  return { role, parts };
}

/** Reads a message of OpenTelemetry's GenAI conventions. */
function genAiMessage(given: JsonObject): WireMessage {
  const message: WireMessage = { role: stringOf(given.role), parts: [], calls: [], results: [] };
  for (const part of objectsOf(given.parts)) {
    if (part.type === "tool_call") {
      message.calls.push(requestedToolCall(stringOf(part.id) || null, stringOf(part.name), part.arguments));
    } else if (part.type === "tool_call_response") {
      message.results.push(toolResult(part.id, resultParts(part.response ?? part.result ?? "")));
    } else if (part.type !== "reasoning" && part.type !== "thinking") message.parts.push(genAiPart(part));
  }
  return message;
}

/** Anthropic's SDK writes every result as a list of parts, even plain text. Any other list is the tool's own data. */
function resultParts(response: Json): Part[] {
  const isPart = (part: Json): part is JsonObject =>
    isObject(part) && (part.type === "text" ? typeof (part.text ?? part.content) === "string" : part.type === "image");
  const isParts = Array.isArray(response) && response.length > 0 && response.every(isPart);
  return isParts ? response.map(genAiPart) : [asText(response)];
}

function genAiPart(part: JsonObject): Part {
  if (part.type === "text") return asText(part.content ?? part.text ?? "");
  const modality = stringOf(part.modality) || "file";
  if (part.type === "uri") return linkedMedia(modality, stringOf(part.uri));
  return part.type === "blob" ? inlineMedia(modality, part.content) : without(part);
}

/** Extracts the text of some content, without its images and files. */
export function textOf(content: Json | undefined): string {
  if (!Array.isArray(content)) return stringOf(content);
  return content.map((part) => (isObject(part) ? stringOf(part.text) : "")).join("");
}
