import { createRequire } from "node:module";
import type CliTable from "cli-table3";
import type { Run } from "../../core/run.js";
import { formatDuration, formatUsd } from "../../core/text.js";
import { escapeTerminal } from "../escape-terminal.js";
import { formatCostDelta, formatLatencyDelta } from "../wording.js";
import { indent, widthOf, wrap } from "./layout.js";
import type { Row } from "./rows.js";
import { LOOKS, paint, type TerminalStyle } from "./style.js";

// `require` skips the export scan and loader hooks that importing a CommonJS package would pay for.
const require = createRequire(import.meta.url);

const GAP = 2;
const MIN_NOTES = 18;
const LONG_NAME = 40;
const NOTE_ROWS = 3;
/** cli-table3 lays out in quadratic time, so a long table is made of short ones with the same columns. */
const ROWS_AT_ONCE = 25;

const LINES = ["top", "top-mid", "top-left", "top-right", "bottom", "bottom-mid", "bottom-left", "bottom-right"];
const NO_BORDERS = Object.fromEntries(
  [...LINES, "left", "left-mid", "mid", "mid-mid", "right", "right-mid", "middle"].map((name) => [name, ""]),
);

export function tableLines(rows: Row[], mode: Run["mode"], style: TerminalStyle): string[] {
  const delta = mode === "record" ? "" : " Δ";
  const head = ["Case", "Result", `Cost${delta}`, `Latency${delta}`, "Notes"];
  const texts = rows.map((row) => [
    escapeTerminal(row.name, { oneLine: true }),
    `${LOOKS[row.outcome].mark} ${row.outcome}`,
    ...(mode === "record"
      ? [row.cost === null ? "–" : formatUsd(row.cost), row.latency === null ? "–" : formatDuration(row.latency)]
      : [formatCostDelta(row.cost), formatLatencyDelta(row.latency)]),
    row.note.replace(/\s*\n\s*/g, " "),
  ]);
  const widths = columnWidths([head, ...texts], style.width);
  const body = rows.map((row, at) => {
    const [name = "", result = "", cost = "", latency = "", note = ""] = texts[at] ?? [];
    const quiet = (text: string, isQuiet: boolean): string => (isQuiet ? paint(style, text, "dim") : text);
    return [
      wrap(name, widths[0] as number, NOTE_ROWS).join("\n"),
      paint(style, result, LOOKS[row.outcome].ink),
      quiet(cost, !row.cost),
      quiet(latency, row.plain),
      wrap(note, widths[4] ?? style.width - 2 * GAP, NOTE_ROWS)
        .map((line) => quiet(line, row.plain))
        .join("\n"),
    ];
  });
  const cells = [head.map((title) => paint(style, title, "dim")), ...body];
  if (widths[4] === undefined) {
    return cells.flatMap((row, at) => [
      ...layOut([row.slice(0, 4)], widths),
      ...(at > 0 && row[4] ? indent(row[4].split("\n"), 2 * GAP) : []),
    ]);
  }
  const lines: string[] = [];
  for (let at = 0; at < cells.length; at += ROWS_AT_ONCE)
    lines.push(...layOut(cells.slice(at, at + ROWS_AT_ONCE), widths));
  return lines;
}

/** Notes get what the names leave. Where that is too little to read, they get no column, and go under their rows. */
function columnWidths(texts: string[][], total: number): number[] {
  const widest = (column: number): number =>
    texts.reduce((width, row) => Math.max(width, widthOf(row[column]?.slice(0, total) ?? "")), 0);
  const fixed = [widest(1), widest(2), widest(3)];
  const free = total - 5 * GAP - fixed.reduce((sum, width) => sum + width);
  const name = Math.min(widest(0), Math.max(LONG_NAME, free - Math.min(widest(4), LONG_NAME)));
  if (free - name >= Math.min(widest(4), MIN_NOTES)) return [name, ...fixed, free - name];
  return [Math.min(widest(0), Math.max(8, free + GAP)), ...fixed];
}

function layOut(cells: string[][], widths: number[]): string[] {
  const Table = require("cli-table3") as typeof CliTable;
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
