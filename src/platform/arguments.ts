import { HarnessError } from "./errors.js";
import { checkFields, type Rule, within } from "./field-rules.js";
import { isObject, toJsonValue } from "./json.js";
import { LONGEST_TIMER_MS } from "./limits.js";

/** Suite files are not type-checked when they load, so graders and judges check their arguments as they are made. */
export function refuse(maker: string, wanted: string, given: unknown): never {
  const isLiteral = given === undefined || typeof given === "number" || given instanceof RegExp;
  const shown = isLiteral ? String(given) : JSON.stringify(toJsonValue(given));
  // A string is shown whole: the scrubber would not know half a key.
  throw new HarnessError(`${maker}() needs ${wanted}, not ${shown.length > 200 ? `this ${typeof given}` : shown}.`);
}

export function requireText(maker: string, what: string, given: unknown): asserts given is string {
  if (typeof given !== "string" || given === "") refuse(maker, `${what} as a string that is not empty`, given);
}

/** A copy of a list of strings, so that later changes to it don't reach the grader. */
export function textList(maker: string, what: string, given: unknown, { mayBeEmpty = false } = {}): string[] {
  const isList = Array.isArray(given) && given.every((item) => typeof item === "string" && item !== "");
  if (isList && (mayBeEmpty || given.length > 0)) return [...given];
  return refuse(maker, `a list of ${mayBeEmpty ? "" : "one or more "}${what}`, given);
}

const RANGES = {
  "a number above 0": (value: number) => value > 0,
  "a number of 0 or more": (value: number) => value >= 0,
  "a number from 0 to 1": (value: number) => value >= 0 && value <= 1,
  "a whole number of 0 or more": (value: number) => Number.isInteger(value) && value >= 0,
  "a whole number of 1 or more": (value: number) => Number.isInteger(value) && value >= 1,
};

export function requireNumber(maker: string, what: string, range: keyof typeof RANGES, given: unknown): void {
  if (typeof given !== "number" || !Number.isFinite(given) || !RANGES[range](given)) {
    refuse(maker, `${what} as ${range}`, given);
  }
}

export function requireFlag(maker: string, what: string, given: unknown): void {
  if (typeof given !== "boolean") refuse(maker, `${what} as true or false`, given);
}

const ANYTHING: Rule = [() => true, "anything"];

/** Checks the names only: the caller checks each value, since some may hold a credential that no message may show. */
export function requireOptions(maker: string, given: unknown, known: readonly string[]): void {
  if (!isObject(given)) refuse(maker, `its options as { ${known.join(", ")} }`, given);
  if (Object.keys(given).every((name) => known.includes(name))) return;
  within(`${maker}()`, () => checkFields(given, Object.fromEntries(known.map((name) => [name, ANYTHING]))));
}

/** A `timeoutMs` option as a timer takes it. `Infinity` is allowed. */
export function timeoutOption(maker: string, given: number): number {
  const capped = typeof given === "number" ? Math.ceil(Math.min(given, LONGEST_TIMER_MS)) : given;
  requireNumber(maker, "timeoutMs", "a number above 0", capped);
  return capped;
}
