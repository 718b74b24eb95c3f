import { PROVIDERS } from "../../capture/providers/formats.js";
import type { ParsedReply } from "../../capture/providers/provider.js";
import { toolCallsCarriedBy } from "../../core/tool-calls.js";
import { type LlmCall, llmCall, UNKNOWN_MODEL } from "../../core/trace.js";
import { isObject, type Json, type JsonObject } from "../../platform/json.js";
import { objectOf, objectsOf, stringOf } from "../../platform/json-fields.js";
import { conversation, joinInputs, type TurnStart } from "./conversation.js";
import { incomplete, type Parsed, type ReadResult, requireKnown, requireWithinLimit, tryRead } from "./imported.js";
import { isResponsesItem, readMessages, textOf } from "./messages.js";

function isMessageList(value: Json | undefined): value is JsonObject[] {
  const isMessage = (item: Json): boolean => isObject(item) && (typeof item.role === "string" || isResponsesItem(item));
  return Array.isArray(value) && value.length > 0 && value.every(isMessage);
}

/** Accepts a bare list of messages, a request, or a request that was logged with its response. */
function recordOf(value: Json): JsonObject | undefined {
  if (isMessageList(value)) return { messages: value };
  const record = objectOf(value);
  const joined = { ...record, ...objectOf(record.request) };
  return isMessageList(joined.messages) ? joined : undefined;
}

/** `values` are a file's lines, or the items of its one list. Nothing is yielded unless they are conversations. */
export function* readMessageLists(file: string, values: Json[]): Generator<ReadResult> {
  const items = isMessageList(values) ? [values] : values;
  if (!items.some(recordOf)) return;
  for (const [at, item] of items.entries()) {
    const [record, origin] = [recordOf(item), { file, part: items.length > 1 ? String(at + 1) : undefined }];
    yield record ? tryRead(origin, () => readRecord(record)) : { ...origin, reason: "it is not a list of messages" };
  }
}

/** Reads the response that was logged with a request, in any provider's shape. */
function replyOf({ response, choices, usage = null }: JsonObject): ParsedReply | undefined {
  const json = response ?? (choices ? { choices, usage } : undefined);
  if (json === undefined) return undefined;
  if (typeof json === "string")
    return { output_text: json, tool_calls: [], prompt_tokens: null, completion_tokens: null };
  const replies = PROVIDERS.map((provider) => provider.parseReply({ json }));
  const reply = replies.find(({ output_text, tool_calls }) => output_text !== "" || tool_calls.length > 0);
  if (!reply) throw incomplete("its response holds no answer that can be read");
  return reply;
}

function readRecord(record: JsonObject): Parsed {
  const reply = replyOf(record);
  const system = record.system ? [{ role: "system", content: record.system }] : [];
  const given = [...system, ...objectsOf(record.messages)];
  requireWithinLimit(given.length, "messages");
  const messages = readMessages(given);
  // In other APIs one message may hold any number of tool results, so we count again.
  requireWithinLimit(messages.length, "messages");
  if (reply) messages.push({ role: "assistant" });

  const model = stringOf(record.model) || UNKNOWN_MODEL;
  const calls: LlmCall[] = [];
  const turnStarts: TurnStart[] = [];
  let unanswered: Json[] = [];
  for (const [at, { role, content = "", tool_calls }] of messages.entries()) {
    requireKnown("a message's role", role, ["system", "user", "assistant", "tool"]);
    if (role === "user") unanswered.push(content);
    if (role !== "assistant") continue;
    if (unanswered.length > 0) turnStarts.push({ input: joinInputs(unanswered), at: calls.length });
    unanswered = [];
    calls.push(llmCall({ model, input_messages: messages.slice(0, at), output_text: textOf(content), tool_calls }));
  }
  const last = calls.at(-1);
  if (!last) throw incomplete("no message in it is the assistant's");
  Object.assign(last, reply);

  requireWithinLimit(calls.flatMap((call) => call.tool_calls).length, "tool calls");
  const tools = toolCallsCarriedBy(calls, messages.slice(last.input_messages.length));
  const notes = unanswered.length > 0 ? ["the user's last message has no answer, so it is left out of the case"] : [];
  return { format: "messages", trace: conversation(turnStarts, calls, tools), notes };
}
