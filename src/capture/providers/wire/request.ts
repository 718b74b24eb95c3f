import type { Message, RequestedToolCall } from "../../../core/trace.js";
import { isObject, type Json, type JsonObject } from "../../../platform/json.js";
import { type Field, stringOf, without } from "../../../platform/json-fields.js";
import type { ParsedRequest, Part, WireMessage } from "../provider.js";
import { withoutCredentials } from "./credentials.js";

/** Reads content that is text or a list of blocks. `read` gives undefined for a block that is left out. */
export function partsOf(content: Field, read: (block: JsonObject) => Part | undefined): Part[] {
  if (typeof content === "string") return [content];
  return (Array.isArray(content) ? content : [content])
    .map((block) => (typeof block === "string" ? block : isObject(block) ? read(block) : undefined))
    .filter((part) => part !== undefined);
}

/** Text parts become a plain string however an SDK wraps them, so that an SDK upgrade doesn't change a request. */
function contentOf(parts: Part[], separator: string): Json {
  if (parts.length === 1 && typeof parts[0] === "string") return parts[0];
  const joined: Part[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (typeof part === "string" && typeof last === "string") joined[joined.length - 1] += part && separator + part;
    else if (part !== "") joined.push(part);
  }
  if (joined.every((part) => typeof part === "string")) return joined[0] ?? "";
  return joined.map((part) => (typeof part === "string" ? { type: "text", text: part } : part));
}

/** A model's text is joined as its stream was, so the message is the same wherever the stream was cut. */
export function message(role: string, parts: Part[], calls: RequestedToolCall[] = []): Message {
  const content = contentOf(parts, role === "assistant" ? "" : "\n");
  const made: Message = { role: role === "developer" ? "system" : role || "user" };
  if (content !== "" || role !== "assistant") made.content = content;
  if (calls.length > 0) made.tool_calls = calls;
  return made;
}

export function toolResult(id: Field, parts: Part[], isError = false): Message {
  const made = message("tool", parts);
  if (typeof id === "string") made.tool_call_id = id;
  if (isError) made.is_error = true;
  return made;
}

/** Each tool result becomes a message of its own, and consecutive assistant messages become one. */
export function messagesOf(wireMessages: WireMessage[], system: Part[] = []): Message[] {
  const merged: WireMessage[] = system.some((part) => part !== "")
    ? [{ role: "system", parts: system, calls: [], results: [] }]
    : [];
  for (const wireMessage of wireMessages) {
    const last = merged.at(-1);
    if (wireMessage.role === "assistant" && last?.role === "assistant" && wireMessage.results.length === 0) {
      for (const part of wireMessage.parts) last.parts.push(part);
      for (const call of wireMessage.calls) last.calls.push(call);
    } else merged.push(wireMessage);
  }
  return merged.flatMap(({ role, parts, calls, results }) => {
    const hasOnlyResults = results.length > 0 && calls.length === 0 && parts.every((part) => part === "");
    return hasOnlyResults ? results : [...results, message(role, parts, calls)];
  });
}

/** `more` holds the other fields, such as `strict`. `$schema` is dropped, since only some SDKs send it. */
export function toolDefinition(name: Field, description: Field, schema: Field, more: JsonObject = {}): JsonObject {
  const parameters = isObject(schema) && "$schema" in schema ? without(schema, "$schema") : schema;
  return without({
    name: stringOf(name),
    description: description || undefined,
    parameters,
    ...withoutCredentials(more),
  });
}

type RequestFields = {
  provider: string;
  model: string;
  messages: Message[];
  settings: JsonObject;
  tools: JsonObject[];
};

/** Settings that hold nothing are left out: SDKs differ in which of them they send. */
export function parsedRequest({ provider, model, messages, settings, tools }: RequestFields): ParsedRequest {
  const request: ParsedRequest = { provider, model, input_messages: messages };
  const said = Object.entries(withoutCredentials(settings)).filter(
    ([, value]) => value !== null && (typeof value !== "object" || Object.keys(value).length > 0),
  );
  if (said.length > 0) request.parameters = Object.fromEntries(said);
  if (tools.length > 0) request.tools = tools;
  return request;
}
