// Turns the events of a streamed reply into what its reader would have seen.
import { asText, isObject, type Json, type JsonObject, toJsonValue } from "../../platform/json.js";

/** The stream itself said that the agent failed. */
class StreamError extends Error {}

/** These tell of steps that the trace holds. */
const STEP = /^(?:(?:reasoning|tool)-.+|raw)$/;
/** The SDKs frame their text with these. An app may use the same names for events that say something. */
const FRAMING =
  /^(?:(?:start|finish)(?:-step)?|text-(?:start|end)|message-metadata|object|ping|message_(?:start|delta|stop)|content_block_\w+)$/;
const FAILED = /^(?:error|abort|run_error|response\.(?:failed|error))$/i;
const RESPONSES_API_KEYS = ["sequence_number", "item_id", "output_index"];
const TEXT_KEYS = ["delta", "textDelta", "text", "token", "content"];
/** An event with nothing else has no more to say than its text. */
const PLAIN_KEYS = new Set([...TEXT_KEYS, "type", "id", "index", "role", "done"]);
/** The last three are those of Bedrock, and of LangGraph's `streamEvents()` and its mode `messages`. */
const TEXT_PATHS = [
  ...[...TEXT_KEYS, "answer", "response", "reply", "chunk", "message", "data", "output", "result"],
  ...["delta.text", "delta.content", "message.content", "data.text", "data.content"],
  ...["contentBlockDelta.delta.text", "data.chunk.content", "0.content"],
].map((path) => path.split("."));
const TYPE_OF_TEXT =
  /^(?!data-|.*(?:reason|think|tool)).*(?:text|token|delta|chunk|content|message|answer|assistant|stream|response)/i;

/**
 * Returns the text. If some events say more, it returns `{ text, events }`, and with no text at all, those events.
 * It throws the error that an event reports.
 */
export function replyOf(events: readonly unknown[]): Json {
  const [others, texts]: [Json[], string[]] = [[], []];
  for (const event of events) {
    throwIfFailed(event);
    if (fieldOf(event, "type") === "text-start" && texts.some(Boolean)) texts.push("\n");
    const text = textOf(event);
    // A phrase may be split between events that are kept, and a grader must still find it.
    texts.push(text ?? textWithin(event));
    if (text === undefined) others.push(withoutId(toJsonValue(event)));
  }
  // The Claude Agent SDK ends with the answer, after the messages that led to it.
  const last = events.at(-1);
  const result = fieldOf(last, "type") === "result" && fieldOf(last, "session_id") && fieldOf(last, "result");
  if (typeof result === "string") return result;
  const text = texts.join("");
  return others.length === 0 ? text : text === "" ? others : { text, events: others };
}

function fieldOf(value: unknown, ...path: (string | number)[]): unknown {
  return path.reduce((holder, key) => (holder as Record<string, unknown> | null | undefined)?.[key], value);
}

function throwIfFailed(event: unknown): void {
  const [type, error] = [fieldOf(event, "type"), fieldOf(event, "error")];
  const isFailedRun = type === "result" && fieldOf(event, "is_error");
  const isErrorEvent = [type, fieldOf(event, "event")].some((name) => FAILED.test(String(name)));
  if (event instanceof Error) throw event;
  if (!isFailedRun && !isErrorEvent && (type || !error)) return;
  if (error instanceof Error) throw error;
  const paths = [["errorText"], ["error", "message"], ["error"], ["message"], ["response", "error", "message"]];
  const cause = paths.map((path) => fieldOf(event, ...path)).find(Boolean) ?? event;
  throw new StreamError(`the reply's stream ended with an error: ${asText(toJsonValue(cause))}`);
}

/** It is empty for an event that only frames the text, and undefined for one that says more than its text. */
function textOf(event: unknown): string | undefined {
  if (typeof event === "string") return event;
  if (typeof event !== "object" || event === null) return undefined;
  const type = String(fieldOf(event, "type") ?? "");
  const own = TEXT_KEYS.map((key) => fieldOf(event, key)).filter((one) => one !== undefined && one !== null);
  const [first] = own.filter((one) => typeof one === "string");
  if (type === "text-delta" || type === "response.output_text.delta" || type === "response.refusal.delta") return first;
  if (type === "content_block_delta" && isRecord(fieldOf(event, "delta"))) return partsText([fieldOf(event, "delta")]);
  const isOfResponsesApi = RESPONSES_API_KEYS.some((key) => key in event) || isRecord(fieldOf(event, "response"));
  if (STEP.test(type) || (type.startsWith("response.") && isOfResponsesApi)) return "";
  if (FRAMING.test(type) && firstText(event) === "") return "";
  if (type === "done" || type === "end") return Object.values(event).filter(Boolean).length === 1 ? "" : undefined;
  const ofModel = modelChunkText(event);
  if (ofModel !== undefined) return ofModel;
  if (fieldOf(event, "lc_namespace") && "content" in event) return partsText(event.content);
  const isPlain = Object.keys(event).every((key) => PLAIN_KEYS.has(key));
  const isAllText = own.every((one) => typeof one === "string") && own.filter(Boolean).length <= 1;
  // With no text, an id may be all that the agent has to say.
  const isRecordOfId = own.length === 0 && type === "" && "id" in event;
  return isPlain && isOfText(type) && isAllText && !isRecordOfId ? own.join("") : undefined;
}

/** Reads a chunk of OpenAI, Gemini or Ollama. An app's own `choices` or `candidates` have another shape. */
function modelChunkText(event: object): string | undefined {
  const listOf = (key: string, fields: string[]): unknown[] | undefined => {
    const list = fieldOf(event, key);
    const fits = (one: unknown): boolean => isRecord(one) && fields.some((field) => field in one);
    return Array.isArray(list) && list.every(fits) && (list.length > 0 || firstText(event) === "") ? list : undefined;
  };
  const choices = listOf("choices", ["delta", "finish_reason"]);
  const paths = ["delta.content", "delta.refusal", "text", "message.content"].map((path) => path.split("."));
  if (choices) return partsText(choices.flatMap((one) => paths.map((path) => fieldOf(one, ...path)).find(Boolean)));
  const candidates = listOf("candidates", ["content", "finishReason"]);
  if (candidates)
    return partsText(candidates.flatMap((one) => fieldOf(one, "content", "parts") ?? fieldOf(one, "content")));
  if (!("created_at" in event && "done" in event)) return undefined;
  const text = fieldOf(event, "message", "content") ?? fieldOf(event, "response");
  return typeof text === "string" ? text : undefined;
}

function isRecord(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

function isOfText(type: unknown): boolean {
  return !type || TYPE_OF_TEXT.test(String(type));
}

function firstText(event: unknown): string {
  return (
    TEXT_PATHS.map((path) => fieldOf(event, ...path)).find(
      (one): one is string => typeof one === "string" && one !== "",
    ) ?? ""
  );
}

/** Returns the piece of the reply's text that an event holds beside other things. */
function textWithin(event: unknown): string {
  const type = fieldOf(event, "type") ?? fieldOf(event, "event");
  // LangGraph passes each of a model's chunks on as a chunk of its chain.
  return isOfText(type) && type !== "on_chain_stream" ? firstText(event) : "";
}

function partsText(parts: unknown): string {
  const textOfPart = (part: unknown): unknown =>
    typeof part === "string" ? part : !fieldOf(part, "thought") && fieldOf(part, "text");
  return [parts]
    .flat()
    .map(textOfPart)
    .filter((text) => typeof text === "string")
    .join("");
}

/** The AI SDK makes up an id for each of its parts. */
function withoutId(event: Json): Json {
  if (!isObject(event) || !/^(?:data-|source)/.test(String(event.type))) return event;
  const { id: _id, sourceId: _sourceId, ...rest }: JsonObject = event;
  return rest;
}
