// A response may hold more than the tool passed on, so a mask must also find values there that the trace never saw.
import type { Mask } from "../core/mask.js";
import { splitPath, userKeyOf } from "./field-paths.js";
import { compilePattern, DEFAULT_REPLACEMENT } from "./masks.js";

/**
 * Returns a function that masks one value of a response, given its JSON key. A pattern for a whole part of the trace
 * applies to every value. A mask on one key of a tool's result applies to the keys of that name. `isInClear` spares a
 * value, unless the mask names responses itself.
 */
export function responseMasker(
  masks: readonly Mask[],
  isInClear: (value: string) => boolean,
): (value: string, key: string) => string {
  const steps = masks.flatMap(({ field, pattern, replacement = DEFAULT_REPLACEMENT }) => {
    const path = splitPath(field);
    const onlyKey = userKeyOf(path);
    const isForResponses = path[0] === "http_calls" && path.includes("response");
    const reaches = onlyKey === undefined ? pattern !== undefined : path.includes("result");
    if (!isForResponses && !reaches) return [];
    const matcher = pattern === undefined ? /^.+$/s : compilePattern(pattern);
    const replace = (found: string): string =>
      found === "" || (!isForResponses && isInClear(found)) ? found : replacement;
    return (value: string, key: string): string => {
      const applies = onlyKey === undefined ? pattern !== undefined || key !== "" : onlyKey === key;
      // An earlier replacement stays whole, so that masking again changes nothing.
      return applies
        ? value
            .split(replacement || "\0")
            .map((part) => part.replace(matcher, replace))
            .join(replacement)
        : value;
    };
  });
  return (value, key) => steps.reduce((masked, step) => step(masked, key), value);
}
