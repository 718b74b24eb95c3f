import { createRequire } from "node:module";
import type * as Csv from "csv-parse/sync";
import { codeOf, messageOf } from "../platform/errors.js";
import { plural } from "../platform/text.js";
import { checkRowCount, checkSeparatorCount, checkValueCount, DataError, type DataRow } from "./cases-from-rows.js";
import { isTotalsRow, swallowsRows } from "./cases-from-slips.js";

export interface TableOptions {
  /** By default, this is whichever of comma, semicolon, tab and `|` gives the most even table. */
  delimiter?: string;
  /** This is the line of the column names, counted from 1. By default it is the first row after any titles. */
  headerLine?: number;
}

type Line = { cells: string[]; line: number };
/** The parser reports its progress in this form, with each record and each error. */
type Progress = { lines: number; empty_lines: number };

const DELIMITERS = [",", ";", "\t", "|"];
const SAMPLED_ROWS = 50;
/** Excel has the same limit. */
const MAX_COLUMNS = 16_384;
const LONG_LINE = new RegExp(`^.{${MAX_COLUMNS}}.*`, "gm");

const filled = ({ cells }: Line): number => cells.filter((cell) => cell !== "").length;

const isTooWide = (line: string, delimiter: string): boolean =>
  line.split(delimiter, MAX_COLUMNS + 1).length > MAX_COLUMNS;

/** Column names match whatever their letter case, spaces, `_` and `-`. */
const columnKey = (name: string): string =>
  name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]+/g, "");

/** Reads the rows of a CSV or TSV file as objects of strings. */
export function readTable(given: string, options: TableOptions): DataRow[] {
  // Excel's `sep=` line is emptied and not removed, so that the other lines keep their numbers.
  const [hint = "", hinted] = /^"?sep=(.)"?\1*(?=\n)/i.exec(given) ?? [];
  const text = given.slice(hint.length);
  const delimiter = options.delimiter ?? hinted ?? likeliestDelimiter(text, options);
  const lines = parseLines(text, delimiter);
  if (lines.length === 0) return [];
  const at = headerIndex(lines, options);
  const header = lines[at];
  if (!header) throw new DataError(`headerLine is ${options.headerLine}, and no row starts on that line`);
  checkValueCount(lines.length * filled(header));
  const toRow = rowMaker(header);
  const headerText = JSON.stringify(header.cells);
  // Joined exports repeat their header.
  const rows = lines.slice(at + 1).filter(({ cells }) => cells.length === 1 || JSON.stringify(cells) !== headerText);
  const source = text.split("\n");
  return rows.map((row, index) => {
    checkQuotes(row, header, source, delimiter);
    checkWidth(row, header);
    return { value: toRow(row.cells), line: () => row.line, isTotals: isTotalsRow(rows, index) };
  });
}

function checkQuotes({ cells, line }: Line, header: Line, source: readonly string[], delimiter: string): void {
  const spread = cells.filter((cell) => cell.includes("\n"));
  if (spread.length === 0) return;
  const last = line + spread.join("").split("\n").length - 1;
  const written = source.slice(line - 1, last).join("\n");
  if (!spread.some((cell) => swallowsRows(cell, written, source[header.line - 1] ?? "", delimiter))) return;
  throw new DataError(
    `a quoted cell in this row seems not to be closed, so it runs on to line ${last}. Close it, and write a quote ` +
      'inside it as "". If those lines are one cell, end it with a line break',
    line,
  );
}

/** Returns the rows that are not blank, each with the line on which it starts. */
function parseLines(text: string, delimiter: string, limit?: number): Line[] {
  checkSeparatorCount(text, [delimiter, "\n"]);
  // `casesFrom` is synchronous, and a suite that doesn't call it must not pay for the parser.
  const { parse } = createRequire(import.meta.url)("csv-parse/sync") as typeof Csv;
  const lines: Line[] = [];
  let last: Progress = { lines: 0, empty_lines: 0 };
  const startOf = (now: Progress): number => last.lines + 1 + now.empty_lines - last.empty_lines;
  const checkColumns = (count: number, now: Progress): void => {
    if (count <= MAX_COLUMNS) return;
    throw new DataError(`this row has over ${MAX_COLUMNS} columns, the limit. Put each case on a line`, startOf(now));
  };
  const watchCell = (cell: string, now: Progress & { index: number }): string => {
    checkColumns(now.index + 1, now);
    return cell;
  };
  // Watching each cell slows the parser, so it is done only where a row may be too wide to wait for its end.
  const cast = text.match(LONG_LINE)?.some((line) => isTooWide(line, delimiter)) ? watchCell : undefined;
  const keep = (cells: string[], now: Csv.InfoRecord): null => {
    // A row of another width is slow to parse even where it is empty.
    checkRowCount(Math.max(lines.length, now.invalid_field_length - 1));
    checkColumns(cells.length, now);
    if (cells.some((cell) => cell.trim() !== "")) lines.push({ cells, line: startOf(now) });
    last = now;
    return null;
  };
  const leniency = { relax_column_count: true, relax_quotes: true, trim: true, skip_empty_lines: true };
  try {
    parse(text, { delimiter, record_delimiter: "\n", ...leniency, to: limit, cast, on_record: keep });
  } catch (error) {
    if (error instanceof DataError) throw error;
    const line = startOf(error as Progress) || undefined;
    if (!/QUOTE/.test(codeOf(error) ?? "")) throw new DataError(messageOf(error), line);
    throw new DataError(
      'a quoted cell in this row is not closed, or goes on after its quote. Quote the whole cell, and write a quote inside it as ""',
      line,
    );
  }
  return lines;
}

/** A title above the header fills one cell, where the table fills several. */
function headerIndex(lines: Line[], { headerLine }: TableOptions): number {
  if (headerLine !== undefined) return lines.findIndex(({ line }) => line === headerLine);
  return Math.max(
    0,
    lines.findIndex((line) => filled(line) > 1 && !line.cells[0]?.startsWith("# ")),
  );
}

function likeliestDelimiter(text: string, options: TableOptions): string {
  // A header of countless columns would be one huge cell to the other delimiters, and slow to try.
  const [first = ""] = text.split("\n", 1);
  const excessive = DELIMITERS.find((delimiter) => isTooWide(first, delimiter));
  if (excessive) return excessive;
  const scored = DELIMITERS.map((delimiter) => {
    if (!text.includes(delimiter)) return { delimiter, width: 0, even: 0 };
    try {
      const lines = parseLines(text, delimiter, SAMPLED_ROWS + (options.headerLine ?? 0));
      const table = lines.slice(headerIndex(lines, options));
      const width = table[0]?.cells.length ?? 0;
      const even = width > 1 ? table.filter(({ cells }) => cells.length === width).length : 0;
      // In a file of one column, a row that happens to hold a semicolon must not be taken for the header.
      const isStray = table.length < lines.length && (even < 2 || even * 2 <= table.length);
      return { delimiter, width, even: isStray ? 0 : even };
    } catch {
      // This may still be the right delimiter if a quote is broken, and the full parse will then report the line.
      return { delimiter, width: 0, even: first.includes(delimiter) ? 0.5 : 0 };
    }
  });
  scored.sort((a, b) => b.even - a.even || (a.even > 0 ? b.width - a.width : 0));
  return scored[0]?.delimiter ?? ",";
}

/** A short row is allowed, since exports drop empty cells at the end. A long row or a lone cell is refused. */
function checkWidth(row: Line, header: Line): void {
  const width = header.cells.findLastIndex((name) => name !== "") + 1;
  const columns = `the header on line ${header.line} has ${plural(width, "column")}`;
  if (row.cells.slice(header.cells.length).some((cell) => cell !== "")) {
    const advice = "Put quotes around a cell that holds the delimiter, or set headerLine or delimiter";
    throw new DataError(`this row has ${row.cells.length} cells, and ${columns}. ${advice}`, row.line);
  }
  if (row.cells.length === 1 && width > 1) {
    throw new DataError(
      `this row has 1 cell, and ${columns}. Remove it if it is a note, or quote the cell that it belongs to`,
      row.line,
    );
  }
}

function rowMaker(header: Line): (cells: string[]) => object {
  const columns = new Map<string, { name: string; at: number }>();
  for (const [at, cell] of header.cells.entries()) {
    const name = cell.trim();
    if (name === "") continue;
    if (columns.has(columnKey(name))) throw new DataError(`two columns are named '${name}'. Rename one`, header.line);
    columns.set(columnKey(name), { name, at });
  }
  const names = [...columns.values()].map(({ name }) => name);
  const find = (key: string | symbol): string | undefined =>
    typeof key === "string" ? columns.get(columnKey(key))?.name : undefined;
  // A mistyped column would be `undefined`, and silently drop an assertion. The proxy that catches it is the row's
  // prototype and not the row itself, so that a row can still be cloned as a case's input.
  const lookup = new Proxy(
    {},
    {
      has: (plain, key) => find(key) !== undefined || key in plain,
      get(plain, key, row) {
        const name = find(key);
        if (name !== undefined && Object.hasOwn(row, name)) return row[name];
        if (typeof key === "symbol" || key in plain || key === "toJSON" || key === "then")
          return Reflect.get(plain, key, row);
        const has = `The header on line ${header.line} has: ${names.join(", ")}`;
        throw new Error(`there is no column '${key}'. ${has}. If that is misread, set headerLine or delimiter`);
      },
    },
  );
  return (cells) => {
    const entries = [...columns.values()].map(({ name, at }) => [name, cells[at] ?? ""]);
    return Object.setPrototypeOf(Object.fromEntries(entries), lookup);
  };
}
