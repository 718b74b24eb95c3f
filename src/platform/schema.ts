// All validation goes through valibot. The message of each schema is a phrase for what it accepts, such as
// "a number above 0", and `validate` builds the sentence around it.
import * as v from "valibot";
import { catchHarnessError, HarnessError, isHarnessError } from "./errors.js";
import { isObject, type Json, type JsonObject, toJsonValue } from "./json.js";
import { LONGEST_TIMER_MS } from "./limits.js";
import { isHttpUrl } from "./text.js";

type Schema<Value = unknown> = v.GenericSchema<unknown, Value>;

export function numberFrom(least: number, most: number, phrase = `a number from ${least} to ${most}`): Schema<number> {
  return v.pipe(v.number(phrase), v.minValue(least, phrase), v.maxValue(most, phrase));
}

export function wholeNumber(least: number, most?: number): Schema<number> {
  const phrase = `a whole number ${most === undefined ? `of ${least} or more` : `from ${least} to ${most}`}`;
  return v.pipe(numberFrom(least, most ?? Number.MAX_SAFE_INTEGER, phrase), v.integer(phrase));
}

export function oneOf<const Word extends string>(words: readonly Word[]): Schema<Word> {
  return v.picklist(words, `one of ${words.join(", ")}`);
}

export function listOf<Item>(item: Schema<Item>, phrase = "a list of objects"): Schema<Item[]> {
  return v.array(item, phrase);
}

export function tableOf<Item>(item: Schema<Item>): Schema<Record<string, Item>> {
  return v.pipe(v.custom<Record<string, unknown>>(isObject, "an object"), v.record(v.string(), item));
}

export function textWhere(test: (text: string) => boolean, phrase: string): Schema<string> {
  return v.pipe(v.string(phrase), v.check(test, phrase));
}

export function oneOrMore(what: string): Schema<string[]> {
  const phrase = `a list of one or more ${what}`;
  return v.pipe(listOf(textWhere(Boolean, phrase), phrase), v.nonEmpty(phrase));
}

/** Reports any mistake inside the value with one phrase, which can show a right example. */
export function expecting<Value>(phrase: string, schema: Schema<Value>): Schema<Value> {
  return v.custom<Value>((value) => v.is(schema, value), phrase);
}

export const JSON_VALUE = v.unknown() as Schema<Json>;
export const TEXT: Schema<string> = v.string("text");
export const NOT_EMPTY = textWhere((text) => text !== "", "a string that is not empty");
export const NOT_BLANK = textWhere((text) => text.trim() !== "", "a string that is not empty");
export const HTTP_URL = textWhere(isHttpUrl, "a URL that starts with http:// or https://");
export const VARIABLE_NAME = textWhere((text) => /^[A-Za-z_]\w*$/.test(text), "the name of a variable, not its value");
export const STRINGS = listOf(TEXT, "a list of strings");
export const NAMES = listOf(NOT_EMPTY, "a list of names");
export const BOOLEAN: Schema<boolean> = v.boolean("true or false");
export const AMOUNT = numberFrom(0, Number.MAX_VALUE, "a number of 0 or more");
export const POSITIVE = numberFrom(Number.MIN_VALUE, Number.POSITIVE_INFINITY, "a number above 0");
export const LIMIT = numberFrom(Number.MIN_VALUE, Number.MAX_VALUE, "a number above 0");
/** A timer takes only whole milliseconds up to a limit, so `Infinity` becomes that limit. */
export const TIMEOUT_MS: Schema<number> = v.pipe(
  POSITIVE,
  v.transform((milliseconds) => Math.ceil(Math.min(milliseconds, LONGEST_TIMER_MS))),
);
/** Unlike valibot's own object schemas, this one refuses a list. */
export const OBJECT: Schema<JsonObject> = v.custom<JsonObject>(isObject, "an object");
export const OBJECTS = listOf(OBJECT);

type Fields<Entries extends v.ObjectEntries> = v.InferOutput<v.ObjectSchema<Entries, undefined>>;

/** Options that a user wrote. An unknown key is refused, since a mistyped `expects` would otherwise pass in silence. */
export function optionsOf<Optional extends v.ObjectEntries, Required extends v.ObjectEntries = Record<never, never>>(
  optional: Optional,
  required = {} as Required,
): Schema<Fields<Required> & Partial<Fields<Optional>>> {
  const entries: v.ObjectEntries = { ...required, ...v.partial(v.object(optional)).entries };
  const names = Object.keys(entries).join(", ");
  const phraseFor = ({ expected, path }: v.StrictObjectIssue): string => {
    if (expected === "never") return names;
    // A missing option is described by what its own schema says of no value.
    return v.safeParse(entries[String(path?.[0].key)] as Schema, undefined).issues?.[0].message ?? "given";
  };
  const isOptions = v.custom<Record<string, unknown>>(isObject, `an object with ${names}`);
  const options: Schema = v.pipe(isOptions, v.strictObject(entries, phraseFor));
  return options as Schema<Fields<Required> & Partial<Fields<Optional>>>;
}

/** In a stored file, a field that may be missing may also be null. */
export function nullishEntries(entries: v.ObjectEntries): v.ObjectEntries {
  return Object.fromEntries(Object.entries(entries).map(([key, schema]) => [key, v.nullish(schema)]));
}

interface Wording {
  /** What the message starts with, such as a file's name or `check()`. Without it, the caller ends the sentence. */
  place?: string;
  /** Keeps the wrong value out of the message, because it may be a credential. */
  hideValues?: boolean;
  stopsRun?: boolean;
}

/** Returns what the schema makes of the value, or throws a HarnessError that names the first wrong field. */
export function validate<Value>(
  schema: Schema<Value>,
  value: unknown,
  { place, hideValues, stopsRun }: Wording = {},
): Value {
  const { issues, output } = v.safeParse(schema, value, { abortEarly: true });
  if (!issues) return output;
  const problem = describeIssue(issues[0], hideValues);
  throw new HarnessError(place === undefined ? problem : `${place}: ${problem}.`, { stopsRun });
}

function describeIssue({ type, expected, message, input, path }: v.GenericIssue, hideValues = false): string {
  // A list's item is counted from 1 in words, and a path through a list from 0, as masks write it.
  const field = (path?.map(({ key }) => key).join(".") ?? "it").replace(/\.(\d+)$/, (_, at) => `, item ${+at + 1},`);
  if (expected === "never") return `'${field}' is not an option. Choose from: ${message}`;
  const isPlainObject = type === "object" || type === "loose_object";
  if (input === undefined && isPlainObject) return `${field} is missing`;
  const isShown = !hideValues && ["number", "string", "boolean"].includes(typeof input);
  return `${field} must be ${isPlainObject ? "an object" : message}${isShown ? `, not ${showValue(input)}` : ""}`;
}

function showValue(given: unknown): string {
  const isLiteral = given === undefined || typeof given === "number" || given instanceof RegExp;
  const shown = isLiteral ? String(given) : JSON.stringify(toJsonValue(given));
  // A long string is left out rather than cut, because the scrubber would not recognise half a key.
  return shown.length > 200 ? `this ${typeof given}` : shown;
}

/** Suite files are not type-checked when they load, so the functions that they call check their arguments. */
export function argument<Value>(caller: string, what: string, schema: Schema<Value>, given: unknown): Value {
  const { issues, output } = v.safeParse(schema, given, { abortEarly: true });
  return issues ? refuseArgument(caller, `${what} as ${issues[0].message}`, given) : output;
}

/** Checks the options that a suite gave to one of our functions. */
export function readOptions<Entries extends v.ObjectEntries>(
  caller: string,
  entries: Entries,
  given: unknown,
  { hideValues }: Wording = {},
): Partial<Fields<Entries>> {
  if (!isObject(given)) refuseArgument(caller, `its options as { ${Object.keys(entries).join(", ")} }`, given);
  // Most assertions have no options, and a suite may have thousands of them.
  if (given.constructor === Object && Object.keys(given).length === 0) return {};
  return validate(optionsOf(entries), given, { place: `${caller}()`, hideValues });
}

export function refuseArgument(caller: string, wanted: string, given: unknown): never {
  throw new HarnessError(`${caller}() needs ${wanted}, not ${showValue(given)}.`);
}

/** Puts a place in front of the message of a HarnessError that `check` throws. */
export function within(place: string, check: () => void): void {
  const error = catchHarnessError(check);
  if (isHarnessError(error)) throw new HarnessError(`${place}: ${error.message}`);
}
