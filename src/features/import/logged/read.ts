// A tracing product stores whatever a model's client took and returned. This finds the messages in that.
// What has no known shape gives no messages, and so is unknown: a guess would show as a change in every check.

import type { Message } from "../../../core/trace.js";
import { asText, isObject, type Json, type JsonObject, parseEmbeddedJson } from "../../../platform/json.js";
import { type Field, objectOf, objectsOf, stringOf, without } from "../../../platform/json-fields.js";
import { requireWithinLimit } from "../imported.js";
import { isResponsesItem, readMessages, textOf } from "../messages.js";
import type { Logged } from "../otlp/spans.js";
import { fromLangChain } from "./langchain.js";
import { fromPydanticAi } from "./pydantic-ai.js";

const ROLE = /^(system|developer|user|human|assistant|ai|model|agent|tool|function)$/i;

export function loggedPrompt({ input, output }: Logged): Message[] {
  const request = objectOf(objectOf(input).kwargs ?? input);
  const config = objectOf(request.config);
  const system = [
    ...[request.system, request.instructions, objectOf(output).instructions],
    ...[request, config].flatMap((one) => [one.system_instruction, one.systemInstruction]),
  ].find(Boolean);
  const given = request.messages ?? request.contents ?? request.input ?? request.prompt ?? request.args ?? input;
  // Text with no request around it may be a function's argument, or a summary of the prompt.
  const isText = typeof given === "string" && (request.model ?? system) !== undefined;
  const messages = messagesIn(isText ? { role: "user", content: given } : given);
  const text = typeof system === "string" ? system : textOf(objectOf(system).parts ?? system);
  const lacksSystem = text !== "" && messages.length > 0 && messages[0]?.role !== "system";
  return lacksSystem ? [{ role: "system", content: text }, ...messages] : messages;
}

export function loggedReply({ output }: Logged): Message[] {
  return messagesIn(replyIn(output)).filter(({ role }) => role === "assistant");
}

/** Takes the reply out of a response. Of several choices, the first is the reply. */
function replyIn(given: Field): Field {
  if (Array.isArray(given)) {
    const [first = {}] = objectsOf(given);
    if (first.message) return replyIn(first);
    if (first.toolName && !first.type) return { role: "assistant", tool_calls: given };
    return /^(text|tool_use|tool-call|thinking)$/.test(stringOf(first.type))
      ? { role: "assistant", content: given }
      : given;
  }
  if (!isObject(given) || "role" in fromLangChain(given)) return given;
  const { generations, choices, candidates, message, content, text, toolCalls } = given;
  const [choice] = objectsOf([generations ?? choices ?? candidates ?? []].flat(2));
  if (choice) return replyIn(choice.message ?? choice.content ?? choice.text);
  if (isObject(message) || isObject(content)) return replyIn(isObject(message) ? message : content);
  if (Array.isArray(given.parts)) return { role: "model", ...given };
  if (Array.isArray(content)) return { role: "assistant", content };
  if (Array.isArray(toolCalls) || (typeof text === "string" && "finishReason" in given))
    return without({ role: "assistant", content: text, tool_calls: toolCalls });
  if (Array.isArray(given.messages)) return given.messages.at(-1);
  return replyIn(given.output ?? given.outputs ?? given.response);
}

/** Reads a reply that was logged as bare text. It may lack the tool calls, so a span's attributes come before it. */
export function loggedText({ output }: Logged): Message[] {
  const text = replyIn(output);
  return typeof text === "string" && text !== "" ? [{ role: "assistant", content: text }] : [];
}

function messagesIn(given: Field): Message[] {
  // LangChain logs a batch of prompts, which in an agent holds one.
  const list = Array.isArray(given) && Array.isArray(given[0]) ? given[0] : [given ?? []].flat();
  requireWithinLimit(list.length, "messages in one prompt");
  if (!list.every(isObject)) return [];
  const items = list
    .map(fromLangChain)
    .map(fromAgentsSdk)
    .flatMap(fromPydanticAi)
    .filter((item) => !isToolDefinition(item));
  if (!items.every((item) => typeof item.role === "string" || isResponsesItem(item))) return [];
  if (items.some((item) => isResponsesItem(item) || "parts" in item)) return readMessages(items);
  // A framework mixes its own shape with its provider's in one list, so each message is read alone.
  return withCallIds(items.flatMap((item) => readMessages([tidied(item)])));
}

/** OpenAI Agents for JavaScript has its own names for the items of the Responses API. */
function fromAgentsSdk(item: JsonObject): JsonObject {
  const { type, callId, output } = item;
  if (typeof callId !== "string") return item;
  if (type !== "function_call_result") return { ...item, call_id: callId };
  return { type: "function_call_output", call_id: callId, output: objectOf(output).text ?? output ?? "" };
}

/** Langfuse's handler for LangChain appends the tools' definitions to the prompt. */
function isToolDefinition({ role, content, tool_call_id }: JsonObject): boolean {
  const definition = objectOf(content);
  return role === "tool" && !tool_call_id && (definition.type === "function" || "input_schema" in definition);
}

function tidied(item: JsonObject): JsonObject {
  const more = objectOf(item.additional_kwargs);
  // Koog logs a reply's calls in place of its content.
  const listed = objectsOf(typeof item.content === "string" ? parseEmbeddedJson(item.content) : item.content);
  const isCalls =
    item.role === "assistant" && listed.length > 0 && listed.every((one) => one.type === "function" && one.id);
  const calls = [item.tool_calls, more.tool_calls, isCalls ? listed : []]
    .map((given) => objectsOf(typeof given === "string" ? parseEmbeddedJson(given) : given))
    .find((list) => list.length > 0);
  // Where a message lists its calls, its content may repeat them.
  const dropped = calls
    ? /^(reasoning|(redacted_)?thinking|tool[_-](use|call)|function_call)$/
    : /^reasoning$|thinking$/;
  const isKept = (block: Json): boolean => !dropped.test(stringOf(objectOf(block).type));
  // That handler also gives a tool's result the tool's name as its role.
  const isNamedAfterTool = !ROLE.test(stringOf(item.role)) && "additional_kwargs" in item;
  const content = isCalls ? undefined : item.content;
  return without({
    role: isNamedAfterTool ? "tool" : item.role,
    name: isNamedAfterTool ? item.role : item.name,
    content: Array.isArray(content) ? content.filter(isKept) : content == null ? undefined : asText(content),
    refusal: item.refusal,
    function_call: calls ? undefined : (item.function_call ?? more.function_call),
    tool_call_id: item.tool_call_id ?? (item.role === "tool" ? item.id : undefined),
    tool_calls: calls?.map((call) =>
      call.function || call.custom
        ? call
        : without({
            id: call.id ?? call.toolCallId,
            name: call.name ?? call.toolName,
            arguments: call.args ?? call.arguments ?? call.input,
          }),
    ),
  });
}

/** A result that was logged without its call's id answers the first open call to its tool. */
function withCallIds(messages: Message[]): Message[] {
  let open: NonNullable<Message["tool_calls"]> = [];
  for (const message of messages) {
    if (message.role === "assistant") open = message.tool_calls ?? [];
    if (message.role !== "tool") continue;
    const { tool_call_id: id, name } = message;
    const call = open.find((one) => (id === undefined ? !name || one.name === name : one.id === id));
    if (call?.id) message.tool_call_id = call.id;
    open = open.filter((one) => one !== call);
  }
  return messages;
}
