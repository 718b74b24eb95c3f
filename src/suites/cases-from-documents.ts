import { messageOf } from "../platform/errors.js";
import { isObject, MAX_DEPTH, nestsDeeperThan } from "../platform/json.js";
import { longDigits, parseJson, wouldBeRounded } from "../platform/long-numbers.js";
import { lineAt } from "../platform/text.js";
import { YamlError, yamlAdvice, yamlDocuments } from "../platform/yaml.js";
import { strayList, strayListAdvice } from "../platform/yaml-losses.js";
import { checkRowCount, checkSeparatorCount, DataError, type DataRow } from "./cases-from-rows.js";

export interface YamlRowOptions {
  /** This says how to read an unquoted `1.10` or `1e3` in YAML. By default it is refused, unless its key names a quantity. */
  ambiguousNumbers?: "text" | "number";
}

/** Under a key with one of these words, `79.90` and `1.0` are numbers. Elsewhere they may be a version or a section. */
const QUANTITY = new RegExp(
  `^(?:${`amount price total subtotal cost fee tax tip balance budget refund discount charge payment credit debit salary revenue
    usd eur gbp dollar euro rate ratio percent percentage pct score threshold confidence probability temperature top tolerance
    weight height width length distance size quantity qty count factor multiplier rating latitude longitude lat lon lng
    duration latency timeout second minute hour day ms kg km min max minimum maximum limit`.replace(/\s+/g, "|")})s?$`,
  "i",
);
const LABEL = /^(?:version|id|code|number|no|name|section|ref|sku)s?$/i;

function namesQuantity(key: string): boolean {
  const words = key.split(/[^A-Za-z]+|(?<=[a-z])(?=[A-Z])/);
  return words.some((word) => QUANTITY.test(word)) && !words.some((word) => LABEL.test(word));
}

const JSON_SEPARATORS = [",", "[", "{"];

/** A document is either a list of rows, or an object that has one list among its keys, such as `cases`. */
function listIn(document: unknown): { path: string[]; items: unknown[] } {
  if (Array.isArray(document)) return { path: [], items: document };
  const lists = isObject(document) ? Object.keys(document).filter((key) => Array.isArray(document[key])) : [];
  const key = lists.includes("cases") ? "cases" : lists.length === 1 ? lists[0] : undefined;
  if (key === undefined) throw new DataError('it must hold a list of rows, at its top or under a key such as "cases"');
  const fields = document as Record<string, unknown[]>;
  const stray = strayList(fields, [key]);
  if (stray) throw new DataError(strayListAdvice(stray, `'${key}'`));
  return { path: [key], items: fields[key] as unknown[] };
}

/** Finds the line of a list item in valid JSON. The list is the whole document, or the value under `key`. */
function lineOfJsonItem(text: string, [key]: string[], index: number): number | undefined {
  const listDepth = key === undefined ? 1 : 2;
  let [depth, passed, isInList, previous] = [0, 0, false, ""];
  for (const { 0: token, index: offset } of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[^\s:]/g)) {
    if (isInList && passed === index) return lineAt(text, offset);
    if (token === "[" || token === "{") depth++;
    else if (token === "]" || token === "}") depth--;
    else if (token === "," && isInList && depth === listDepth) passed++;
    isInList ||= token === "[" && depth === listDepth && (key === undefined || JSON.parse(previous) === key);
    previous = token;
  }
  return undefined;
}

/** A number that a double can't hold, such as a long id, becomes the text of its digits. */
function withDigitsAsText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withDigitsAsText);
  if (!isObject(value)) return longDigits(value) ?? value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withDigitsAsText(item)]));
}

function parseRows(text: string, firstLine: number, advice: string): unknown {
  if (nestsDeeperThan(text, MAX_DEPTH)) throw new DataError(`it nests over ${MAX_DEPTH} deep, the limit`, firstLine);
  try {
    return withDigitsAsText(parseJson(text));
  } catch (error) {
    // V8 gives a position for some faults, and for the others quotes the text around them.
    const [, cause = "", position, quote] =
      /^(.*?)(?: at position (\d+).*|, (?:\.\.\.)?"(.*)"(?:\.\.\.)? is not valid JSON)?$/s.exec(messageOf(error)) ?? [];
    const quoted = quote === undefined ? text.trimEnd().length : text.indexOf(quote) + Math.min(10, quote.length - 1);
    const line = firstLine - 1 + lineAt(text, position === undefined ? quoted : Number(position));
    throw new DataError(`it is not valid JSON (${cause}). ${advice}`, line);
  }
}

export function readJson(text: string): DataRow[] {
  if (text.trim() === "") return [];
  checkSeparatorCount(text, JSON_SEPARATORS);
  const advice = "JSON has no comments or trailing commas, and a file with a row on each line is named .jsonl";
  const { path, items } = listIn(parseRows(text, 1, advice));
  checkRowCount(items.length);
  return items.map((value, at) => ({ value, line: () => lineOfJsonItem(text, path, at) }));
}

export function readJsonLines(text: string): DataRow[] {
  checkSeparatorCount(text, [...JSON_SEPARATORS, "\n"]);
  const rows: DataRow[] = [];
  for (const [at, line] of text.split("\n").entries()) {
    // `trim` also drops the BOM that joining two files leaves in the middle.
    const row = line.trim();
    if (row === "") continue;
    rows.push({ value: parseRows(row, at + 1, "Each line must hold one whole row"), line: () => at + 1 });
    checkRowCount(rows.length);
  }
  return rows;
}

function parseYaml(text: string, { ambiguousNumbers }: YamlRowOptions): ReturnType<typeof yamlDocuments> {
  const oddNumber = (typed: string, value: number, line: () => number, key: string): string | number => {
    // Only an id has leading zeros, or more digits than a number can hold.
    if (/^0\d+$/.test(typed) || wouldBeRounded(typed) || ambiguousNumbers === "text") return typed;
    if (ambiguousNumbers === "number" || (/^-?\d+\.\d+$/.test(typed) && namesQuantity(key))) return value;
    const advice = `Write "${typed}" for text or ${value} for a number, or set { ambiguousNumbers: "text" } or "number"`;
    throw new YamlError(`YAML reads ${typed} as the number ${value}`, line(), advice);
  };
  try {
    return yamlDocuments(text, { oddNumber });
  } catch (error) {
    const { message, line, advice = yamlAdvice(text) } = error as YamlError;
    throw new DataError(`${message}. ${advice}`, line);
  }
}

/** A single document holds a list of rows. In a file of several documents, each is a row or a list of rows. */
export function readYaml(text: string, options: YamlRowOptions): DataRow[] {
  const documents = parseYaml(text, options);
  return documents.flatMap(({ value, lineOf }): DataRow[] => {
    if (documents.length > 1 && !Array.isArray(value)) return [{ value, line: () => lineOf([]) }];
    const { path, items } = listIn(value);
    return items.map((item, at) => ({ value: item, line: () => lineOf([...path, at]) }));
  });
}
