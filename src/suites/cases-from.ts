import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, extname, isAbsolute, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Case } from "../core/suite.js";
import { HarnessError, messageOf } from "../platform/errors.js";
import { isObject } from "../platform/json.js";
import { NOT_EMPTY, oneOf, optionsOf, TEXT, validate, wholeNumber } from "../platform/schema.js";
import { decodeStrictly } from "../platform/text.js";
import { MAX_YAML_MEBIBYTES } from "../platform/yaml.js";
import { readJson, readJsonLines, readYaml, type YamlRowOptions } from "./cases-from-documents.js";
import { checkRowCount, DataError, type DataRow } from "./cases-from-rows.js";
import { readTable, type TableOptions } from "./cases-from-table.js";
import { dataFiles } from "./data-files.js";

export interface CasesFromOptions extends TableOptions, YamlRowOptions {
  /** This is any label that `TextDecoder` knows, such as `utf-16le` or `windows-1252`. The default is `utf-8`. */
  encoding?: string;
}

const READERS: Record<string, (text: string, options: CasesFromOptions) => DataRow[]> = {
  ".csv": readTable,
  ".tsv": (text, options) => readTable(text, { delimiter: "\t", ...options }),
  ".jsonl": readJsonLines,
  ".ndjson": readJsonLines,
  ".json": readJson,
  ".yaml": readYaml,
  ".yml": readYaml,
};

const MAX_MEBIBYTES = 32;
const OPTIONS = optionsOf({
  delimiter: NOT_EMPTY,
  headerLine: wholeNumber(1),
  encoding: TEXT,
  ambiguousNumbers: oneOf(["text", "number"]),
});
const USAGE = 'casesFrom("cases.csv", (row) => ({ name: row.name, input: row.input }))';

/**
 * Makes a case for each row of a .csv, .tsv, .jsonl, .json or .yaml file. A relative path is looked up beside the
 * calling file, then in the working folder. `toCase` returns `null` to leave a row out.
 */
export function casesFrom<Row = Record<string, string>, Input = unknown>(
  path: string | URL,
  toCase: (row: Row, index: number) => Case<Input> | null,
  options: CasesFromOptions = {},
): Case<Input>[] {
  if (!(path instanceof URL || typeof path === "string") || typeof toCase !== "function" || !isObject(options)) {
    throw new HarnessError(`casesFrom() needs a path and a function: ${USAGE}.`);
  }
  const shown = path instanceof URL ? fileURLToPath(path) : path;
  try {
    validate(OPTIONS, options);
    const read = READERS[extname(shown).toLowerCase()];
    if (!read) throw new DataError(`casesFrom() reads ${Object.keys(READERS).join(", ")}. Save it as one of those`);
    const mebibytes = read === readYaml ? MAX_YAML_MEBIBYTES : MAX_MEBIBYTES;
    const rows = read(readDataFile(locate(shown), mebibytes, options), options);
    if (rows.length === 0) throw new DataError("it has no rows. Add one for each case");
    checkRowCount(rows.length);
    return buildCases(rows, toCase);
  } catch (error) {
    const line = error instanceof DataError ? error.line : undefined;
    throw new HarnessError(
      `${shown}${line === undefined ? "" : `, line ${line}`}: ${messageOf(error).replace(/\.$/, "")}.`,
      { cause: error },
    );
  }
}

function locate(path: string): string {
  const caller = callerFile();
  const places = new Set([...(caller ? [resolve(dirname(caller), path)] : []), resolve(path)]);
  const found = [...places].find((place) => existsSync(place));
  if (found === undefined) throw new DataError(`no such file. Looked for ${[...places].join(" and ")}`);
  dataFiles.add(found);
  return found;
}

function callerFile(): string | undefined {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Object.assign(Error, { stackTraceLimit: 1, prepareStackTrace: (_: Error, sites: NodeJS.CallSite[]) => sites });
    const holder: { stack?: NodeJS.CallSite[] } = {};
    Error.captureStackTrace(holder, casesFrom);
    const name = holder.stack?.[0]?.getFileName() ?? "";
    return name.startsWith("file:") ? fileURLToPath(name) : isAbsolute(name) ? name : undefined;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/** Converts line ends to LF, so that a checkout on Windows gives the same inputs. */
function readDataFile(path: string, mebibytes: number, { encoding = "utf-8" }: CasesFromOptions): string {
  const stats = statSync(path);
  if (!stats.isFile()) throw new DataError("it is not a file");
  if (stats.size > mebibytes * 2 ** 20)
    throw new DataError(`it is over ${mebibytes} MiB, the limit for its format. Split it`);
  const text = decodeStrictly(readFileSync(path), encoding);
  if (text?.trimStart().startsWith("```"))
    throw new DataError("it is in a Markdown fence. Remove the ``` lines around it");
  if (text !== undefined) return text.replace(/\r\r?\n|\r/g, "\n");
  throw new DataError(
    `it is not ${encoding} text, or holds a NUL. Save it as UTF-8 ("CSV UTF-8" in Excel), or name its encoding: ` +
      '{ encoding: "windows-1252" } for Excel\'s plain CSV, or "utf-16le" for what PowerShell writes',
  );
}

function buildCases<Row, Input>(
  rows: DataRow[],
  toCase: (row: Row, index: number) => Case<Input> | null,
): Case<Input>[] {
  const named = new Map<string, DataRow>();
  return rows.flatMap((row, index) => {
    try {
      const made = toCase(row.value as Row, index);
      if (made === null) return [];
      if (row.isTotals) {
        throw new Error(
          "this looks like a row of totals. Remove it, return null for it, or if it is a case, reword it",
        );
      }
      if (typeof made?.name !== "string" || made.name.trim() === "") {
        throw new Error(
          `the row gave no case with a name (a string). Return one, as in ${USAGE}, or null to skip the row`,
        );
      }
      const duplicate = named.get(made.name);
      if (duplicate)
        throw new Error(`the case name '${made.name}' is already used on line ${duplicate.line()}. Rename one`);
      named.set(made.name, row);
      return [plainCase(made, row.value)];
    } catch (error) {
      throw new DataError(messageOf(error), row.line());
    }
  });
}

/** Copies a table row to a plain object, since a row throws on unknown columns and isn't cloned for each trial. */
function plainCase<Input>(made: Case<Input>, row: unknown): Case<Input> {
  const entries = Object.entries(made).map(([key, value]) => [
    made === row && /^(?:name|input)$/i.test(key) ? key.toLowerCase() : key,
    key === "input" && value === row && isObject(value) ? { ...value } : value,
  ]);
  return Object.fromEntries(entries);
}
