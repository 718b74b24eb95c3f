import type { VolatileValue } from "../core/trace.js";
import { isObject, type Json } from "../platform/json.js";
import { asNumberIfExact, longDigits } from "../platform/long-numbers.js";

/** One place in a text where a value stands. */
export type Occurrence = { value: string; start: number };

/** Maps a text, a number's digits or a key. `key` names the nearest field that holds it. */
export type TextMap = (text: string, key: string) => string;

/** A long number after a prefix, as in `ORD1001`, is a word of its own. */
const FIRST_WORD = /[A-Za-z]+(?=\d{4,}(?![A-Za-z\d]))|[A-Za-z\d]+/;
/** The letter of an escape in JSON text, such as `\n`, is no part of the word that follows it. */
const WORD = new RegExp(`\\\\[nrt]|${FIRST_WORD.source}`, "g");
const LETTER_OR_DIGIT = /[A-Za-z0-9]/;
const ID_KEY = /(?:^|[_-])ids?$|[a-z]I[dD]s?$|^IDs?$|[nN]umber$/;
const BEFORE_AN_ID =
  /(?:[a-z][/_-]|#|(?:id|number|order|ticket|issue|invoice|booking|refund|job|task)\\?["']?[\s:=]*\\?["']?)$/i;

export function isIdKey(key: string): boolean {
  return ID_KEY.test(key);
}

export function placeholderOf({ kind, origin }: VolatileValue): string {
  return origin === undefined ? `<${kind}>` : `<${kind} ${origin}>`;
}

/** The value is the very day of its run, with no time. */
export function isToday(kind: string): boolean {
  return /^today[a-z ]*$/.test(kind);
}

/**
 * Says whether a value may stand for a recorded one of its kind. The same day, written in another way, is another value
 * to the service that reads it. And a date that came from no clock was a fixed one, which today's is not.
 */
export function mayStandFor(recorded: VolatileValue, live: VolatileValue): boolean {
  return haveSameLayout(recorded.layout, live.layout) && !(recorded.source === "unseen" && live.source === "clock");
}

/** An unknown layout fits any, and machines may differ in their locales. */
function haveSameLayout(one: string | undefined, other: string | undefined): boolean {
  if (one === undefined || other === undefined || [one, other].every((layout) => layout.startsWith("local ")))
    return true;
  const isUnclear = (one + other).includes("?");
  const plain = (layout: string): string => (isUnclear ? layout.replace(/[DM]/g, "?") : layout).replace("local ", "");
  return plain(one) === plain(other);
}

/** A small number is usually an amount or a count, so it stands for an id only where the text says so. */
export function mayBeMeant(text: string, { value, start }: Occurrence, key: string): boolean {
  if (!/^\d+$/.test(value)) return true;
  if (/^\.\d/.test(text.slice(start + value.length, start + value.length + 2))) return false;
  if (value.length > 3) return true;
  return text === value ? isIdKey(key) : BEFORE_AN_ID.test(text.slice(Math.max(0, start - 16), start));
}

/** Finds any number of values in one pass over a text, where they stand as whole words. */
export class ValueFinder {
  readonly #values = new Set<string>();
  /** For each first word, this lists how far before it a value starts and how long it is, longest first. */
  readonly #shapes = new Map<string, { lead: number; length: number }[]>();

  constructor(values: Iterable<string> = []) {
    for (const value of values) this.add(value);
  }

  add(value: string): void {
    const word = FIRST_WORD.exec(value);
    if (!word) return;
    this.#values.add(value);
    const shapes = this.#shapes.get(word[0]) ?? [];
    if (shapes.some(({ lead, length }) => lead === word.index && length === value.length)) return;
    shapes.push({ lead: word.index, length: value.length });
    this.#shapes.set(
      word[0],
      shapes.sort((a, b) => b.length - a.length),
    );
  }

  find(text: string, key = ""): Occurrence[] {
    const found: Occurrence[] = [];
    if (this.#values.size === 0) return found;
    let free = 0;
    for (const { 0: word, index } of text.matchAll(WORD)) {
      for (const { lead, length } of this.#shapes.get(word) ?? []) {
        const start = index - lead;
        const value = text.slice(start, start + length);
        if (start < free || value.length < length || !this.#values.has(value)) continue;
        if (lead > 0 && LETTER_OR_DIGIT.test(text[start - 1] ?? "") && text[start - 2] !== "\\") continue;
        // A date may be followed by its time.
        if (/^(?!T\d)[A-Za-z0-9]/.test(text.slice(start + length, start + length + 2))) continue;
        if (!mayBeMeant(text, { value, start }, key)) continue;
        found.push({ value, start });
        free = start + length;
        break;
      }
    }
    return found;
  }
}

/** `replace` also gets the text between the last occurrence and this one. */
export function replaceAt(
  text: string,
  occurrences: readonly Occurrence[],
  replace: (value: string, before: string, at: number) => string,
): string {
  let result = "";
  let copied = 0;
  for (const [at, { value, start }] of occurrences.entries()) {
    const before = text.slice(copied, start);
    result += before + replace(value, before, at);
    copied = start + value.length;
  }
  return result + text.slice(copied);
}

/** Maps every text, number and key. What doesn't change is shared, and a number stays one where it can. */
export function mapTexts(value: Json, map: TextMap, key = ""): Json {
  const digits = typeof value === "number" ? String(value) : longDigits(value);
  if (digits !== undefined) return asNumberIfExact(map(digits, key));
  if (typeof value === "string") return map(value, key);
  if (Array.isArray(value)) {
    const items = value.map((item) => mapTexts(item, map, key));
    return items.every((item, at) => item === value[at]) ? value : items;
  }
  if (!isObject(value)) return value;
  // Most objects hold nothing to change, so the copy begins at the first change.
  let entries: [string, Json][] | undefined;
  let at = 0;
  for (const name of Object.keys(value)) {
    const mappedName = map(name, "");
    const item = mapTexts(value[name] as Json, map, name);
    if (mappedName !== name || item !== value[name]) (entries ??= Object.entries(value))[at] = [mappedName, item];
    at++;
  }
  return entries ? Object.fromEntries(entries) : value;
}

/** Returns a map that puts each value's placeholder in its place. Of two entries for one value, the first counts. */
export function withPlaceholders(values: readonly VolatileValue[]): TextMap {
  const placeholders = new Map(values.toReversed().map((entry) => [entry.value, placeholderOf(entry)]));
  const finder = new ValueFinder(placeholders.keys());
  return (text, key) => replaceAt(text, finder.find(text, key), (value) => placeholders.get(value) as string);
}
