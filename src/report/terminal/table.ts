import Table3 from "cli-table3";
import { truncate } from "../../platform/text.js";
import { isFigure, type Span, spanOf, type Table } from "../document.js";
import { escapeTerminal } from "../escape/terminal.js";
import { clip, indent, paragraphs, textLines, widthOf } from "./layout.js";
import { paint, type TerminalStyle } from "./style.js";

const GAP = 2;
/** In a narrower column than this, a note that doesn't fit goes under its row. */
const MIN_WRAPPED_NOTE = 32;
const MIN_NAME = 8;
const LONG_NAME = 40;
const LINES_PER_CELL = 3;
const MAX_CELL = 1000;
/** cli-table3 takes quadratic time, so a long table is drawn as several short ones with the same columns. */
const ROWS_AT_ONCE = 25;

const EDGES = ["top", "top-mid", "top-left", "top-right", "bottom", "bottom-mid", "bottom-left", "bottom-right"];
const NO_BORDERS = Object.fromEntries(
  [...EDGES, "left", "left-mid", "mid", "mid-mid", "right", "right-mid", "middle"].map((name) => [name, ""]),
);

/** Draws any table within the terminal's width. The first column and the notes give way. */
export function tableLines(table: Table, style: TerminalStyle): string[] {
  const head = table.head.map((text): Span => ({ text, tone: "plain" }));
  const rows = [head, ...table.rows].map((row) =>
    head
      .map((_, at) => spanOf(row[at] ?? ""))
      .map((cell) => ({ ...cell, text: escapeTerminal(truncate(cell.text, MAX_CELL), { oneLine: true }) })),
  );
  const widest = head.map((_, at) => rows.reduce((width, row) => Math.max(width, widthOf(row[at]?.text ?? "")), 0));
  if (table.groups) return groupedLines(table, table.groups, rows, widest, style);
  return rowLines(table, rows, fitWidths(widest, table, style.width), style);
}

/** The room that these columns take, each with its gap. */
function roomFor(widths: readonly number[]): number {
  return widths.reduce((sum, width) => sum + width + GAP, 0);
}

/** The notes get what the names leave. Where that is next to nothing, they get no column. */
function fitWidths([names = 0, ...rest]: number[], { hasNotes }: Table, total: number): number[] {
  const notes = hasNotes ? (rest.pop() ?? 0) : 0;
  const free = total - roomFor(rest) - GAP;
  const first = Math.min(names, Math.max(LONG_NAME, free - Math.min(notes, LONG_NAME)));
  if (hasNotes && free - first >= "Notes".length) return [first, ...rest, free - first];
  return [Math.min(names, Math.max(MIN_NAME, free + GAP)), ...rest];
}

function rowLines(table: Table, rows: Span[][], widths: number[], style: TerminalStyle): string[] {
  // cli-table3's own wrapping drops the end of a word that is wider than its column, such as a path.
  const wrapped = (cell: Span, width: number): string[] =>
    textLines(cell, { ...style, width: Math.max(1, width) }, LINES_PER_CELL);
  const noteWidth = widths[table.head.length - 1] ?? 0;
  const lines: string[] = [];
  let batch: string[][] = [];
  rows.forEach((row, at) => {
    const note = table.hasNotes && at > 0 ? row.at(-1) : undefined;
    const below = note && noteWidth < MIN_WRAPPED_NOTE && widthOf(note.text) > noteWidth ? note : undefined;
    const cells = row.slice(0, widths.length);
    batch.push(cells.map((cell, column) => (cell === below ? "" : wrapped(cell, widths[column] ?? 0).join("\n"))));
    if (!below && batch.length < ROWS_AT_ONCE && at < rows.length - 1) return;
    lines.push(...layOut(table, batch, widths), ...(below ? indent(wrapped(below, style.width - GAP), GAP) : []));
    batch = [];
  });
  return lines;
}

function layOut(table: Table, rows: string[][], widths: number[]): string[] {
  const drawn = new Table3({
    chars: NO_BORDERS,
    style: { head: [], border: [], "padding-left": 0, "padding-right": GAP },
    // The notes have room to spare, since escaping can lengthen a wrapped line.
    colWidths: widths.map((width, at) => width + GAP + (table.hasNotes && at === table.head.length - 1 ? 2 : 0)),
    colAligns: widths.map((_, at) => (isFigure(table, at) ? "right" : "left")),
  });
  drawn.push(...rows);
  return drawn
    .toString()
    .split("\n")
    .map((line) => line.trimEnd());
}

/** As many groups of columns stand side by side as fit, each under its title. The rest go into further tables. */
function groupedLines(
  table: Table,
  titles: readonly string[],
  rows: Span[][],
  [names = 0, ...widths]: number[],
  style: TerminalStyle,
): string[] {
  const size = widths.length / titles.length;
  const rooms = titles.map((_, at) => roomFor(widths.slice(at * size, (at + 1) * size)));
  const first = Math.min(names, LONG_NAME, Math.max(MIN_NAME, style.width - Math.max(...rooms)));
  const perTable = Math.max(1, Math.floor((style.width - first) / Math.max(...rooms)));
  const tables: string[][] = [];
  for (let start = 0; start < titles.length; start += perTable) {
    const [from, to] = [start * size, (start + perTable) * size];
    const headings = titles.slice(start, start + perTable).map((title, at) => {
      const room = (rooms[start + at] ?? 0) - GAP;
      const name = clip(title, room - 2);
      return `${paint(style, name, "bold")} ${paint(style, "─".repeat(room - widthOf(name) - 1), "dim")}`;
    });
    const part = rows.map((row) => [...row.slice(0, 1), ...row.slice(1 + from, 1 + to)]);
    const lines = rowLines(table, part, [first, ...widths.slice(from, to)], style);
    tables.push([[" ".repeat(first), ...headings].join(" ".repeat(GAP)), ...lines]);
  }
  return paragraphs(tables);
}
