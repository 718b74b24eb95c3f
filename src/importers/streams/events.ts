import { isObject, type Json, type JsonObject, parseEmbeddedJson } from "../../core/json.js";

/** Output with no line ends must not fill the memory. */
const LONGEST_LINE = 64 * 1024 * 1024;

/** The event on one line of a stream. Agents also print warnings there, and a killed one leaves half a line. */
export function eventOn(line: string): JsonObject | undefined {
  const value = parseEmbeddedJson(line.trim());
  return isObject(value) ? value : undefined;
}

/** Takes a stream in chunks, and hands on each whole event. The last line needs a final `"\n"`. */
export function eventSplitter(onEvent: (event: JsonObject) => void): (chunk: string) => void {
  let unfinished = "";
  return (chunk) => {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    if (unfinished.length > LONGEST_LINE) unfinished = "";
    for (const line of lines) {
      const event = eventOn(line);
      if (event) onEvent(event);
    }
  };
}

export const objectAt = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});
export const objectsAt = (value: Json | undefined): JsonObject[] =>
  Array.isArray(value) ? value.filter(isObject) : [];
export const textAt = (value: Json | undefined): string => (typeof value === "string" ? value : "");
export const countAt = (value: Json | undefined): number =>
  typeof value === "number" && value > 0 && value <= Number.MAX_SAFE_INTEGER ? value : 0;

/** The text of a message's content, which is a string or a list of parts. */
export function contentText(content: Json | undefined): string {
  if (typeof content === "string") return content;
  return objectsAt(content)
    .map((part) => textAt(part.text) || (part.type === "image" ? "[image]" : ""))
    .filter(Boolean)
    .join("\n");
}

/** When an event says that it happened, in milliseconds. */
export function timeOf({ timestamp }: JsonObject): number | undefined {
  return (typeof timestamp === "string" ? Date.parse(timestamp) : countAt(timestamp)) || undefined;
}
