import { isObject, type Json, type JsonObject } from "../platform/json.js";
import { requestedToolCall } from "./tool-calls.js";
import type { Message, RequestedToolCall } from "./trace.js";

export type ReadCall = (given: Json) => RequestedToolCall;

/** Reads a tool call in our shape or in OpenAI's, where name and arguments sit under `function`. */
export function normalizeRequestedCall(given: Json): RequestedToolCall {
  const call = isObject(given) ? given : { name: given };
  const { name, arguments: args } = isObject(call.function) ? call.function : call;
  const made = requestedToolCall(typeof call.id === "string" ? call.id : null, String(name ?? ""), args);
  return typeof call.namespace === "string" ? { ...made, namespace: call.namespace } : made;
}

/** Reads a tool call of ours, whose arguments must not be parsed a second time. */
export function parsedRequestedCall(given: Json): RequestedToolCall {
  if (!isObject(given) || typeof given.arguments !== "string") return normalizeRequestedCall(given);
  const call = { ...normalizeRequestedCall({ ...given, arguments: null }), arguments: given.arguments };
  return given.invalid_arguments ? { ...call, invalid_arguments: true } : call;
}

/** Reads a message that a user or the Python tool gave: ours, OpenAI's, or plain text. Other keys are kept. */
export function normalizeMessage(given: Json): Message {
  return messageFrom(given, normalizeRequestedCall);
}

export function messageFrom(given: Json, readCall: ReadCall): Message {
  if (!isObject(given)) return { role: "user", content: given };
  const message: JsonObject = typeof given.role === "string" ? given : { ...given, role: "user" };
  if (!("tool_calls" in message)) return message as Message;
  const { tool_calls: calls, ...rest } = message;
  return (Array.isArray(calls) ? { ...rest, tool_calls: calls.map(readCall) } : rest) as Message;
}
