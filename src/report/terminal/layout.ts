import { truncate } from "../../platform/text.js";
import { escapeTerminal } from "../escape/terminal.js";
import { type Ink, paint, type TerminalStyle } from "./style.js";

const WIDE = String.raw`[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{1f300}-\u{1faff}\u{20000}-\u{3fffd}\p{Emoji_Presentation}]`;
/** Made on first use: a pattern with Unicode properties takes milliseconds to read. */
let wide: RegExp | undefined;

function isWide(character: string): boolean {
  // Our own marks and dashes are in every report.
  if ("✓✗–…→─".includes(character)) return false;
  wide ??= new RegExp(WIDE, "u");
  return wide.test(character);
}

function cellsOf(character: string): number {
  if (character < "\u0300") return 1;
  return character >= "\u0300" && character <= "\u036f" ? 0 : character >= "\u1100" && isWide(character) ? 2 : 1;
}

/** The terminal cells that unpainted text takes. */
export function widthOf(text: string): number {
  let width = 0;
  for (const character of text) width += cellsOf(character);
  return width;
}

/** How much of a text's start fits in `width` cells: always at least one character. */
function fittingLength(text: string, width: number): number {
  let [length, used] = [0, 0];
  for (const character of text) {
    used += cellsOf(character);
    if (used > width && length > 0) break;
    length += character.length;
  }
  return length;
}

/** Where to end the first row of a text: behind a space, if one is near the edge or that keeps a word whole. */
export function breakAt(text: string, width: number): number {
  const fits = fittingLength(text, width);
  if (fits === text.length) return fits;
  const space = text.lastIndexOf(" ", fits - 1);
  if (space >= fits / 2) return space + 1;
  const [word = ""] = text.slice(space + 1, space + 2 + width).split(" ", 1);
  return space > 0 && widthOf(word) <= width && text.slice(0, space).trim() !== "" ? space + 1 : fits;
}

/** Any text as one safe line of at most `width` cells. */
export function clip(text: string, width: number): string {
  const safe = escapeTerminal(truncate(text, 2 * width + 2), { oneLine: true });
  return widthOf(safe) <= width ? safe : `${safe.slice(0, fittingLength(safe, width - 1))}…`;
}

/** Any text as safe rows of at most `width` cells. Past `maxRows` it ends in `…`. */
export function wrap(text: string, width: number, maxRows = 40): string[] {
  const rows: string[] = [];
  const safe = escapeTerminal(truncate(text, 2 * width * maxRows)).replaceAll("\t", "  ");
  for (let line of safe.split("\n")) {
    do {
      const end = breakAt(line, width);
      // A break may have brought a CI runner's command to the start of a row.
      rows.push(escapeTerminal(line.slice(0, end).trimEnd()));
      line = line.slice(end);
    } while (line !== "");
  }
  if (rows.length <= maxRows) return rows;
  return [...rows.slice(0, maxRows - 1), clip(`${rows[maxRows - 1]} …`, width)];
}

export function indent(lines: readonly string[], spaces: number): string[] {
  return lines.map((line) => (line === "" ? "" : " ".repeat(spaces) + line));
}

export function narrower<Style extends TerminalStyle>(style: Style, by: number): Style {
  return { ...style, width: style.width - by };
}

/** Text that hangs behind a short label of ours. */
export function labelled(style: TerminalStyle, label: string, labelInk: Ink, text: string, ...inks: Ink[]): string[] {
  const rows = wrap(text, Math.max(10, style.width - label.length - 1)).map((row) => paint(style, row, ...inks));
  return [`${paint(style, label, labelInk)} ${rows[0]}`.trimEnd(), ...indent(rows.slice(1), label.length + 1)];
}

/** The blocks that have lines, with an empty line between each two. */
export function paragraphs(blocks: readonly (readonly string[])[]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, at) => (at === 0 ? block : ["", ...block]));
}

export function titled(style: TerminalStyle, title: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : [paint(style, clip(title, style.width), "bold"), ...indent(lines, 2)];
}

/** The finished text. With no colour codes between them, pieces that are safe alone could join into a CI command. */
export function finish(style: TerminalStyle, lines: readonly string[]): string {
  const text = `${lines.join("\n")}\n`;
  return style.color ? text : escapeTerminal(text);
}

/** Short items of ours on as few rows as hold them, none split. They may be painted, so each says how wide it is. */
export function pack(items: readonly { text: string; width: number }[], joint: string, width: number): string[] {
  const rows: string[] = [];
  let used = Number.POSITIVE_INFINITY;
  for (const item of items) {
    const fits = used + joint.length + item.width <= width;
    rows.push(fits ? `${rows.pop()}${joint}${item.text}` : item.text);
    used = item.width + (fits ? used + joint.length : 0);
  }
  return rows;
}

export function item(style: TerminalStyle, text: string, ink: Ink): { text: string; width: number } {
  const safe = clip(text, style.width);
  return { text: paint(style, safe, ink), width: widthOf(safe) };
}
