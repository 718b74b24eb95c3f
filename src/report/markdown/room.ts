import { truncate } from "../../platform/text.js";
import { markdownBlock } from "../escape/markdown.js";

/** Sizes are in bytes of UTF-8, so they also keep within a limit on characters. */
export function sizeOf(parts: readonly string[]): number {
  return parts.reduce((size, part) => size + Buffer.byteLength(part) + 2, 0);
}

/** The leading items that fit, rendered. Parts are whole or absent, so no fence or fold is ever left open. */
export function fitting<Item>(items: readonly Item[], room: number, render: (item: Item) => string): string[] {
  const parts: string[] = [];
  let left = room;
  for (const item of items) {
    const part = render(item);
    left -= sizeOf([part]);
    if (left < 0) break;
    parts.push(part);
  }
  return parts;
}

const LEAST_SHOWN = 40;

/** A fenced block of as much of a text as fits, which says how much it left out. */
export function fittingBlock(text: string, room: number, language?: string): string {
  // Escapes and wide characters make the size known only afterwards.
  for (let length = Math.max(LEAST_SHOWN, Math.floor(room)); ; length = Math.floor(length * 0.8)) {
    const rest = text.length > length ? `\n\\ ${text.length - length + 1} more characters, in the HTML report` : "";
    const block = markdownBlock(truncate(text, length) + rest, language);
    if (sizeOf([block]) <= room || length <= LEAST_SHOWN) return block;
  }
}
