import { clip, widthOf } from "./terminal/layout.js";
import { type Ink, paint, type TerminalStyle } from "./terminal/style.js";

export type Cell = string | { text: string; ink: Ink };

const GAP = "   ";

/** Columns under dim headings. The first gives way in a narrow terminal, and those from `figuresFrom` on align right. */
export function terminalTable(
  style: TerminalStyle,
  [headings = [], ...rows]: readonly [readonly string[], ...(readonly Cell[])[]] | readonly string[][],
  figuresFrom: number = headings.length,
): string[] {
  const textOf = (cell: Cell | undefined): string => clip(typeof cell === "object" ? cell.text : (cell ?? ""), 200);
  const all = [headings.map((text): Cell => ({ text, ink: "dim" })), ...rows];
  const [first = 0, ...rest] = headings.map((_, at) => Math.max(...all.map((row) => widthOf(textOf(row[at])))));
  const room = style.width - rest.reduce((sum, width) => sum + width + GAP.length, 0);
  const widths = [Math.min(first, Math.max(12, room)), ...rest];
  const show = (cell: Cell, at: number): string => {
    const width = widths[at] ?? 0;
    const text = clip(textOf(cell), width);
    const [painted, padding] = [
      typeof cell === "object" ? paint(style, text, cell.ink) : text,
      " ".repeat(width - widthOf(text)),
    ];
    return at < figuresFrom ? painted + padding : padding + painted;
  };
  return all.map((row) => row.map(show).join(GAP).trimEnd());
}

/** A head, then rows. Cells are markup. */
export function htmlTable([head = [], ...rows]: readonly (readonly string[])[], kind = ""): string {
  const line = (tag: string, cells: readonly string[]): string =>
    `<tr>${cells.map((cell) => `<${tag}>${cell}</${tag}>`).join("")}</tr>`;
  return `<table${kind && ` class="${kind}"`}>${line("th", head)}${rows.map((row) => line("td", row)).join("\n")}</table>`;
}

/** `12,345`. `toLocaleString` would load ICU's data for it. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(?:\d{3})+$)/g, ",");
}
