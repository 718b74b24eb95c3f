import { HarnessError, isHarnessError } from "./errors.js";

/** A test of an option's value, and what to call the values that pass it. */
export type Rule = [holds: (value: unknown) => boolean, expected: string];

export const isText = (value: unknown): value is string => typeof value === "string";

export function listOf(holds: Rule[0]): Rule[0] {
  return (value) => Array.isArray(value) && Array.from(value).every(holds);
}

export function wholeNumber(least: number, most?: number): Rule {
  const holds = (value: unknown): boolean =>
    Number.isInteger(value) && (value as number) >= least && (value as number) <= (most ?? Number.MAX_SAFE_INTEGER);
  return [holds, `a whole number ${most === undefined ? `of ${least} or more` : `from ${least} to ${most}`}`];
}

export const TEXT: Rule = [isText, "text"];
export const BOOLEAN: Rule = [(value) => typeof value === "boolean", "true or false"];
export const STRINGS: Rule = [listOf(isText), "a list of strings"];
export const POSITIVE: Rule = [(value) => typeof value === "number" && value > 0, "a number above 0"];

/** JavaScript has no type checker, and a mistyped `expects` would otherwise pass in silence. */
export function checkFields(given: object, rules: Record<string, Rule>, required: string[] = []): void {
  for (const key of required.concat(Object.keys(given))) {
    const value = (given as Record<string, unknown>)[key];
    const rule = Object.hasOwn(rules, key) ? rules[key] : undefined;
    if (!rule) throw new HarnessError(`'${key}' is not an option. Choose from: ${Object.keys(rules).join(", ")}`);
    if (value === undefined ? !required.includes(key) : rule[0](value)) continue;
    const isShown = ["number", "string", "boolean"].includes(typeof value);
    throw new HarnessError(
      `${key} must be ${rule[1]}${isShown ? `, not ${isText(value) ? `'${value}'` : value}` : ""}`,
    );
  }
}

/** Puts a place in front of a HarnessError's message. */
export function within(place: string, check: () => void): void {
  try {
    check();
  } catch (error) {
    throw isHarnessError(error) ? new HarnessError(`${place}: ${error.message}`) : error;
  }
}
