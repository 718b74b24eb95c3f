import stringWidth from "string-width";
import { truncate } from "../../platform/text.js";
import { spanOf, type Text } from "../document.js";
import { escapeTerminal } from "../escape/terminal.js";
import { type Ink, paint, paintSpan, type TerminalStyle } from "./style.js";

/** The terminal cells that a text takes. cli-table3 measures with the same library. */
export function widthOf(text: string): number {
  // Most text is ASCII, for which the library's Unicode patterns are needlessly slow.
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

/** How much of a text's start fits in `width` cells: always at least one character. */
function fittingLength(text: string, width: number): number {
  let [length, used] = [0, 0];
  for (const character of text) {
    used += widthOf(character);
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

/** Wraps a text, and paints each row. */
export function textLines(text: Text, style: TerminalStyle, maxRows?: number): string[] {
  const span = spanOf(text);
  return wrap(span.text, style.width, maxRows).map((row) => paintSpan(style, { ...span, text: row }));
}

export function faintLines(text: string, style: TerminalStyle, maxRows?: number): string[] {
  return textLines({ text, tone: "plain" }, style, maxRows);
}

export function indent(lines: readonly string[], spaces: number): string[] {
  return lines.map((line) => (line === "" ? "" : " ".repeat(spaces) + line));
}

export function narrower<Style extends TerminalStyle>(style: Style, by: number): Style {
  return { ...style, width: style.width - by };
}

/** Wraps a text beside a short label, which must already be safe to print. */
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

/** Joins the lines. Without colour codes, pieces that are safe alone could form a CI command, so all is escaped again. */
export function finish(style: TerminalStyle, lines: readonly string[]): string {
  const text = `${lines.join("\n")}\n`;
  return style.color ? text : escapeTerminal(text);
}

/** Joins short, safe items with dots, on as few rows as hold them. They may be painted, and none is split. */
export function pack(items: readonly string[], width: number): string[] {
  const rows: string[] = [];
  for (const item of items) {
    const fits = rows.length > 0 && widthOf(`${rows.at(-1)} · ${item}`) <= width;
    rows.push(fits ? `${rows.pop()} · ${item}` : item);
  }
  return rows;
}

/** A command to type. It is never wrapped, so that it can be copied. */
export function commandText(command: string, style: TerminalStyle): string {
  return paint(style, escapeTerminal(command, { oneLine: true }), "cyan");
}
