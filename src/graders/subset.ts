import { HarnessError } from "../platform/errors.js";
import { fingerprint, isObject, type Json, toJsonValue } from "../platform/json.js";
import { longDigits, rounded } from "../platform/long-numbers.js";
import { refuseArgument } from "../platform/schema.js";

/** Picks out a tool's arguments or a request's body: a subset of them, or a predicate. */
export type Wanted<Value> = Readonly<Record<string, unknown>> | ((value: Value) => boolean);

/** Objects may have more keys, at any depth. Lists must have the same length. */
function isSubset(wanted: Json, given: Json | undefined): boolean {
  if (Array.isArray(wanted)) {
    return Array.isArray(given) && given.length === wanted.length && wanted.every((x, at) => isSubset(x, given[at]));
  }
  if (!isObject(wanted)) return wanted === given;
  return isObject(given) && Object.entries(wanted).every(([key, value]) => isSubset(value, given[key]));
}

/** A suite writes a long number as a BigInt, which is its digits here, or as a double. This puts `given` in that form. */
export function asWritten(wanted: Json | undefined, given: Json): Json {
  if (Array.isArray(wanted) && Array.isArray(given)) return given.map((item, at) => asWritten(wanted[at], item));
  if (isObject(wanted) && isObject(given))
    return Object.fromEntries(Object.entries(given).map(([key, item]) => [key, asWritten(wanted[key], item)]));
  if (typeof wanted === "number") return rounded(given);
  return wanted === longDigits(given) ? (wanted ?? given) : given;
}

/** `option` is the name under which `caller` was given `wanted`. */
export function valueTest<Value>(
  caller: string,
  option: string,
  wanted: Wanted<Value> | undefined,
): (value: Json) => boolean {
  if (wanted === undefined) return () => true;
  if (typeof wanted === "function") {
    return (value) => {
      const result: unknown = wanted(structuredClone(rounded(value)) as Value);
      if (!(result instanceof Promise)) return Boolean(result);
      result.catch(() => {});
      throw new HarnessError(`the ${option} predicate of ${caller}() must not be async. Use a custom grader.`);
    };
  }
  const subset = toJsonValue(wanted);
  if (!isObject(subset)) refuseArgument(caller, `${option} as an object or a predicate`, wanted);
  return (value) => isSubset(subset, asWritten(subset, value));
}

export function wantedValue<Value>(wanted: Wanted<Value> | undefined): Json | undefined {
  return typeof wanted === "function" || !wanted ? undefined : toJsonValue(wanted);
}

/** What stands for `wanted` in a grader's signature. */
export function signatureOf<Value>(wanted: Wanted<Value> | undefined): string | undefined {
  return typeof wanted === "function" ? "predicate" : wanted && fingerprint(toJsonValue(wanted));
}

/** Checks a grader's counts, and returns the least one, which is 1 by default, or 0 where `maxTimes` is 0. */
export function leastTimes(caller: string, options: { minTimes?: number; maxTimes?: number }): number {
  const { maxTimes, minTimes = maxTimes === 0 ? 0 : 1 } = options;
  if (maxTimes !== undefined && maxTimes < minTimes)
    refuseArgument(caller, `maxTimes of ${minTimes} or more`, maxTimes);
  if (minTimes === 0 && maxTimes === undefined) refuseArgument(caller, "a maxTimes beside minTimes: 0", maxTimes);
  return minTimes;
}
