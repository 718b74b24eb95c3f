// Decodes the body of an agent's reply: JSON, text, or one of the ways in which a route streams.
import { createParser } from "eventsource-parser";
import { isObject, type Json, tryParseJson } from "../../platform/json.js";
import { replyOf } from "./events.js";

/** The lines of the AI SDK's data stream, before its version 5, start with a code. Those of tools and steps are left out. */
const DATA_STREAM_TYPES: Record<string, string> = { 2: "data", 3: "error", 8: "annotations", h: "source", k: "file" };

/** A bare stream has no headers, and a route's are often wrong, so the text itself tells whether it holds events. */
export function decodeReply(text: string, headers?: Headers): Json {
  const type = headers?.get("content-type") ?? "";
  const looksLikeEvents = /^(?::.*\s+)*(?:data|event|id):.*(?:\r?\n.*)*?\r?\n\r?\n/.test(text.slice(0, 4096));
  // Text that is called text may start as events do, so there it takes an event of JSON to say otherwise.
  const mayBeEvents = /event-stream/i.test(type) || (looksLikeEvents && (type === "" || /^data: ?\{"/m.test(text)));
  if (mayBeEvents && /^data:/m.test(text)) return replyOf(serverSentEvents(text));
  const lines = (): string[] => text.split(/\r?\n/).filter(Boolean);
  if (headers?.has("x-vercel-ai-data-stream")) return replyOf(lines().flatMap(dataStreamEvent));
  const isObjectLine = (line: string): boolean => line.startsWith("{") && isObject(tryParseJson(line));
  const looksLikeLines =
    !/^text\//i.test(type) && text.startsWith("{") && lines().length > 1 && lines().every(isObjectLine);
  if (/ndjson|jsonl/i.test(type) || looksLikeLines) return replyOf(lines().map(jsonOrText));
  return /\bjson\b/i.test(type) ? jsonOrText(text) : text;
}

function jsonOrText(text: string): Json {
  const parsed = tryParseJson(text);
  return parsed === undefined ? text : parsed;
}

function serverSentEvents(text: string): Json[] {
  const events: Json[] = [];
  // These are the lines of an event that name no field, as when a token with a line break is sent as it is.
  let strayText = "";
  const parser = createParser({
    onError({ line }) {
      if (line) strayText += `\n${line}`;
    },
    onEvent({ event: type, data }) {
      if (data === "[DONE]") return;
      const parsed = tryParseJson(data);
      // A token such as ` 42` or `true` is text, though it would parse.
      const value = typeof parsed === "string" || (typeof parsed === "object" && parsed !== null) ? parsed : data;
      if (type === undefined || type === "message") events.push(value);
      else if (isObject(value)) events.push({ type, ...value, ...(type === "error" && { type }) });
      else events.push({ type, [type === "error" ? "error" : "content"]: value });
    },
  });
  for (const block of text.split(/\r?\n\r?\n/)) {
    parser.feed(`${block}\n\n`);
    if (strayText) events.push(strayText);
    strayText = "";
  }
  return events;
}

function dataStreamEvent(line: string): Json[] {
  const [code, value] = [line.charAt(0), jsonOrText(line.slice(2))];
  const type = DATA_STREAM_TYPES[code];
  return code === "0" ? [value] : type ? [{ type, [type === "error" ? "error" : "value"]: value }] : [];
}
