import { isObject, type Json, type JsonObject, parseEmbeddedJson } from "../../../platform/json.js";
import { objectsOf, stringOf } from "../../../platform/json-fields.js";

/** Output with no line ends must not fill the memory. */
const LONGEST_LINE = 64 * 1024 * 1024;

/** Yields the lines that are not blank. A list of them all could take many times the text's own size. */
export function* linesOf(text: string): Generator<{ line: string; number: number }> {
  for (let start = 0, number = 1; start < text.length; number++) {
    const end = text.indexOf("\n", start) + 1 || text.length;
    const line = text.slice(start, end).trim();
    if (line !== "") yield { line, number };
    start = end;
  }
}

/** Yields each line's event, or null for a warning or other text. `onDamage` is told of a line with a broken event. */
export function* eventsIn(text: string, onDamage?: (lineNumber: number) => void): Generator<JsonObject | null> {
  for (const { line, number } of linesOf(text)) {
    const event = line.startsWith("{") ? parseEmbeddedJson(line) : undefined;
    if (!event && line.startsWith('{"')) onDamage?.(number);
    yield isObject(event) ? event : null;
  }
}

/** Takes a stream in chunks, and hands on each whole event. The last line needs a final `"\n"`. */
export function eventSplitter(onEvent: (event: JsonObject) => void, onDamage?: () => void): (chunk: string) => void {
  let unfinished = "";
  return (chunk) => {
    const end = chunk.lastIndexOf("\n") + 1;
    if (end > 0) for (const event of eventsIn(unfinished + chunk.slice(0, end), onDamage)) if (event) onEvent(event);
    unfinished = end > 0 ? chunk.slice(end) : unfinished + chunk;
    if (unfinished.length <= LONGEST_LINE) return;
    unfinished = "";
    onDamage?.();
  };
}

/** Reads a count, or 0 if the value is none. */
export const countAt = (value: Json | undefined): number =>
  typeof value === "number" && value > 0 && value <= Number.MAX_SAFE_INTEGER ? value : 0;

/** Extracts the text of a message's content, which is a string or a list of parts. */
export function contentText(content: Json | undefined): string {
  if (typeof content === "string") return content;
  return objectsOf(content)
    .map((part) => stringOf(part.text) || (part.type === "image" ? "[image]" : ""))
    .filter(Boolean)
    .join("\n");
}

/** Reads an event's timestamp, in milliseconds. */
export function timeOf({ timestamp }: JsonObject): number | undefined {
  return (typeof timestamp === "string" ? Date.parse(timestamp) : countAt(timestamp)) || undefined;
}
