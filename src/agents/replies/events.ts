// Turns the events of a streamed reply into what its reader would have seen.
import { asText, isObject, type Json, type JsonObject, toJsonValue } from "../../platform/json.js";

/** The stream itself said that the agent failed. */
class StreamError extends Error {}

/** These frame the text, or tell of steps that the trace holds. Any other event is kept, so that no grader misses it. */
const FRAMING =
  /^(?:(?:start|finish)(?:-step)?|(?:text|reasoning|tool)-.+|message-metadata|raw|object|ping|message_(?:start|delta|stop)|content_block_\w+|response\..+)$/;
const TEXT_KEYS = ["delta", "textDelta", "text", "token", "content"];
/** An event with nothing else has no more to say than its text. */
const PLAIN_KEYS = new Set([...TEXT_KEYS, "type", "id", "index", "role", "done"]);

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
    if (text !== undefined) texts.push(text);
    else others.push(withoutId(toJsonValue(event)));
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
  if (!isFailedRun && !["error", "abort", "response.failed"].includes(type as string) && (type || !error)) return;
  if (error instanceof Error) throw error;
  const paths = [["errorText"], ["error", "message"], ["error"], ["message"], ["response", "error", "message"]];
  const cause = paths.map((path) => fieldOf(event, ...path)).find(Boolean) ?? event;
  throw new StreamError(`the reply's stream ended with an error: ${asText(toJsonValue(cause))}`);
}

/** It is empty for an event that only frames the text, and undefined for one that says something else. */
function textOf(event: unknown): string | undefined {
  if (typeof event === "string") return event;
  if (typeof event !== "object" || event === null) return undefined;
  const type = fieldOf(event, "type");
  const own = TEXT_KEYS.map((key) => fieldOf(event, key)).find((one) => typeof one === "string");
  if (type === "text-delta" || type === "response.output_text.delta" || type === "response.refusal.delta") return own;
  if (type === "content_block_delta") return partsText([fieldOf(event, "delta")]);
  if (typeof type === "string" && FRAMING.test(type)) return "";
  if (type === "done" || type === "end") return Object.values(event).filter(Boolean).length === 1 ? "" : undefined;
  const choices = fieldOf(event, "choices");
  if (Array.isArray(choices))
    return partsText(choices.map(({ delta, text }) => delta?.content ?? delta?.refusal ?? text));
  if (fieldOf(event, "candidates")) return partsText(fieldOf(event, "candidates", 0, "content", "parts"));
  // These are LangChain's message chunks, and Ollama's.
  if (fieldOf(event, "lc_namespace")) return partsText(fieldOf(event, "content"));
  if (fieldOf(event, "created_at") && fieldOf(event, "message")) return partsText(fieldOf(event, "message", "content"));
  const isPlain = Object.keys(event).every((key) => PLAIN_KEYS.has(key));
  const isOfText = type === undefined || /^(?:text|token|delta|chunk|content|message)/.test(String(type));
  const hasData = TEXT_KEYS.some((key) => typeof fieldOf(event, key) === "object");
  return isPlain && isOfText && !hasData ? (own ?? "") : undefined;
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
