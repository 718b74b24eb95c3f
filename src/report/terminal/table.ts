import Table from "cli-table3";
import type { Run } from "../../core/run.js";
import { formatDuration, formatUsd, truncate } from "../../platform/text.js";
import { escapeTerminal } from "../escape/terminal.js";
import { formatCostDelta, formatLatencyDelta } from "../wording.js";
import { indent, widthOf, wrap } from "./layout.js";
import type { Row } from "./rows.js";
import { LOOKS, paint, type TerminalStyle } from "./style.js";

const GAP = 2;
/** In a narrower column, a note that doesn't fit goes under its row. */
const MIN_WRAPPED_NOTE = 32;
const LONG_NAME = 40;
const CELL_ROWS = 3;
const MAX_CELL = 1000;
/** cli-table3 lays out in quadratic time, so a long table is made of short ones with the same columns. */
const ROWS_AT_ONCE = 25;

const LINES = ["top", "top-mid", "top-left", "top-right", "bottom", "bottom-mid", "bottom-left", "bottom-right"];
const NO_BORDERS = Object.fromEntries(
  [...LINES, "left", "left-mid", "mid", "mid-mid", "right", "right-mid", "middle"].map((name) => [name, ""]),
);

export function tableLines(rows: Row[], mode: Run["mode"], style: TerminalStyle): string[] {
  const delta = mode === "record" ? "" : " Δ";
  const head = ["Case", "Result", `Cost${delta}`, `Latency${delta}`, "Notes"];
  const texts = rows.map((row) => cellTexts(row, mode));
  const widths = columnWidths([head, ...texts], style.width);
  const [nameWidth = 0, , , , noteWidth = 0] = widths;
  const lines: string[] = [];
  let waiting = [head.slice(0, widths.length).map((title) => paint(style, title, "dim"))];

  rows.forEach((row, at) => {
    const [name = "", result = "", cost = "", latency = "", note = ""] = texts[at] ?? [];
    const quiet = (text: string, isQuiet = row.plain): string => (isQuiet ? paint(style, text, "dim") : text);
    const goesBelow = noteWidth < MIN_WRAPPED_NOTE && widthOf(note) > noteWidth;
    const noteRows = wrap(note, goesBelow ? style.width - 2 * GAP : noteWidth, CELL_ROWS).map((line) => quiet(line));
    const cells = [
      wrap(name, nameWidth, CELL_ROWS).join("\n"),
      paint(style, result, LOOKS[row.outcome].ink),
      quiet(cost, !row.cost),
      quiet(latency),
      goesBelow ? "" : noteRows.join("\n"),
    ];
    waiting.push(cells.slice(0, widths.length));
    if (!goesBelow && waiting.length < ROWS_AT_ONCE && at < rows.length - 1) return;
    lines.push(...layOut(waiting, widths), ...(goesBelow ? indent(noteRows, 2 * GAP) : []));
    waiting = [];
  });
  return lines;
}

function cellTexts({ name, outcome, cost, latency, note }: Row, mode: Run["mode"]): string[] {
  const figures =
    mode === "record"
      ? [cost === null ? "–" : formatUsd(cost), latency === null ? "–" : formatDuration(latency)]
      : [formatCostDelta(cost), formatLatencyDelta(latency)];
  const oneLine = (text: string): string => escapeTerminal(truncate(text, MAX_CELL), { oneLine: true });
  const words = truncate(note, MAX_CELL).replace(/\s*\n\s*/g, " ");
  return [oneLine(name), `${LOOKS[outcome].mark} ${outcome}`, ...figures, oneLine(words)];
}

/** Notes get what the names leave, and no column where that is next to nothing. */
function columnWidths(texts: string[][], total: number): number[] {
  const widest = (column: number): number =>
    texts.reduce((width, row) => Math.max(width, widthOf(row[column] ?? "")), 0);
  const fixed = [widest(1), widest(2), widest(3)];
  const free = total - 5 * GAP - fixed.reduce((sum, width) => sum + width);
  const name = Math.min(widest(0), Math.max(LONG_NAME, free - Math.min(widest(4), LONG_NAME)));
  if (free - name >= "Notes".length) return [name, ...fixed, free - name];
  return [Math.min(widest(0), Math.max(8, free + GAP)), ...fixed];
}

function layOut(cells: string[][], widths: number[]): string[] {
  const table = new Table({
    chars: NO_BORDERS,
    style: { head: [], border: [], "padding-left": GAP, "padding-right": 0 },
    // The notes have room to spare for what escaping a wrapped row adds.
    colWidths: widths.map((width, at) => width + GAP + (at === 4 ? 2 : 0)),
    colAligns: ["left", "left", "right", "right", "left"],
  });
  table.push(...cells);
  return table
    .toString()
    .split("\n")
    .map((line) => line.trimEnd());
}
