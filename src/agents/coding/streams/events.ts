import { isObject, type Json, type JsonObject, parseEmbeddedJson } from "../../../platform/json.js";
import { objectsOf, stringOf } from "../../../platform/json-fields.js";

/** Output with no line ends must not fill the memory. */
const LONGEST_LINE = 64 * 1024 * 1024;

/** The lines that are not blank, one at a time: a list of them all can take many times the text's own size. */
export function* linesOf(text: string): Generator<{ line: string; number: number }> {
  for (let start = 0, number = 1; start < text.length; number++) {
    const end = text.indexOf("\n", start) + 1 || text.length;
    const line = text.slice(start, end).trim();
    if (line !== "") yield { line, number };
    start = end;
  }
}

/** Each line's event, or null: agents also print warnings. `onDamage` gets the number of a line that only starts as one. */
export function* eventsIn(text: string, onDamage?: (lineNumber: number) => void): Generator<JsonObject | null> {
  for (const { line, number } of linesOf(text)) {
    const event = line.startsWith("{") ? parseEmbeddedJson(line) : undefined;
    if (!event && line.startsWith('{"')) onDamage?.(number);
    yield isObject(event) ? event : null;
  }
}

/** Takes a stream in chunks, and hands on each whole event. The last line needs a final `"\n"`. */
export function eventSplitter(onEvent: (event: JsonObject) => void): (chunk: string) => void {
  let unfinished = "";
  return (chunk) => {
    const end = chunk.lastIndexOf("\n") + 1;
    if (end > 0) for (const event of eventsIn(unfinished + chunk.slice(0, end))) if (event) onEvent(event);
    unfinished = end > 0 ? chunk.slice(end) : unfinished + chunk;
    if (unfinished.length > LONGEST_LINE) unfinished = "";
  };
}

/** A count, which is 0 where there is none. */
export const countAt = (value: Json | undefined): number =>
  typeof value === "number" && value > 0 && value <= Number.MAX_SAFE_INTEGER ? value : 0;

/** The text of a message's content, which is a string or a list of parts. */
export function contentText(content: Json | undefined): string {
  if (typeof content === "string") return content;
  return objectsOf(content)
    .map((part) => stringOf(part.text) || (part.type === "image" ? "[image]" : ""))
    .filter(Boolean)
    .join("\n");
}

/** When an event says that it happened, in milliseconds. */
export function timeOf({ timestamp }: JsonObject): number | undefined {
  return (typeof timestamp === "string" ? Date.parse(timestamp) : countAt(timestamp)) || undefined;
}
