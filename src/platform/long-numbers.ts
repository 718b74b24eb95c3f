// A double can't hold 7300118842650000011, and Node 20 has no `JSON.rawJSON`. In memory such a number is a string of
// its digits behind a mark, so it is copied and compared like any other value. In JSON text it is a bare number.

/** Unicode sets this character aside for a program's internal use. */
const MARK = "\ufdd0";
const NUMBER = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`;
const MARKED = new RegExp(`^${MARK}${NUMBER}$`);
const MARKED_IN_JSON = new RegExp(String.raw`(?<!\\)"${MARK}(${NUMBER})"(?!:)`, "g");
/** A double holds every number of up to 15 digits. */
const MANY_DIGITS = /\d(?:\.?\d){14}[\d.]*/g;
const TOKEN = /\\.|"|-?\d[\d.eE+-]*/g;

function significantDigits(number: string): string {
  return /[1-9](?:\d*[1-9])?/.exec(number.replace(/[eE].*|\./g, ""))?.[0] ?? "";
}

export function wouldBeRounded(number: string): boolean {
  const double = Number(number);
  if (number.length < 16 || Number.isNaN(double) || String(double) === number) return false;
  // Some languages print every double with 17 digits, such as 0.10000000000000001 for 0.1.
  const spellings = /[.eE]/.test(number) ? [String(double), double.toPrecision(17)] : [String(double)];
  return !spellings.map(significantDigits).includes(significantDigits(number));
}

/** Works as `JSON.parse` does, but a number that it would round keeps its digits. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  for (const [digits] of text.matchAll(MANY_DIGITS)) if (wouldBeRounded(digits)) return JSON.parse(withMarks(text));
  return value;
}

function withMarks(json: string): string {
  let isInString = false;
  return json.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    return !isInString && wouldBeRounded(token) ? `"${MARK}${token}"` : token;
  });
}

/** Works as `JSON.stringify` does, and writes a long number with all its digits. */
export function stringifyJson(value: unknown, indent?: number): string {
  const text = JSON.stringify(value, null, indent);
  return text?.includes(MARK) ? text.replace(MARKED_IN_JSON, "$1") : text;
}

/** Returns the digits of a long number, and undefined for any other value. */
export function longDigits(value: unknown): string | undefined {
  return typeof value === "string" && value[0] === MARK && MARKED.test(value) ? value.slice(1) : undefined;
}

/** Returns the number that a text spells, or else the text. */
export function asNumberIfExact(text: string): string | number {
  if (String(Number(text)) === text) return Number(text);
  return MARKED.test(MARK + text) && wouldBeRounded(text) ? MARK + text : text;
}

/** Returns plain data as `JSON.parse` would have read it. What holds no long number is shared with the original. */
export function rounded<Value>(value: Value, done: Map<object, unknown> = new Map()): Value {
  if (typeof value !== "object" || value === null) {
    const digits = longDigits(value);
    return digits === undefined ? value : (Number(digits) as Value);
  }
  // Prompts share their messages, so each is visited once.
  if (done.has(value)) return done.get(value) as Value;
  const items = Object.values(value);
  const edited = items.map((item) => rounded(item, done));
  let result: unknown = value;
  if (edited.some((item, at) => item !== items[at]))
    result = Array.isArray(value) ? edited : Object.fromEntries(Object.keys(value).map((key, at) => [key, edited[at]]));
  done.set(value, result);
  return result as Value;
}

/** Gives each rounded number in `value` its digits back, from the same place in `source`. */
export function withDigitsFrom<Value>(source: unknown, value: Value): Value {
  if (typeof value === "number") return rounded(source) === value ? (source as Value) : value;
  if (typeof value !== "object" || value === null || typeof source !== "object" || source === null) return value;
  const restore = (item: unknown, key: string | number): unknown => withDigitsFrom(Reflect.get(source, key), item);
  if (Array.isArray(value)) return value.map(restore) as Value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, restore(item, key)])) as Value;
}
