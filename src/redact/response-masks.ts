// A response may hold more than the tool passed on, so a mask must also find values there that the trace never saw.
import { unescape as percentDecode } from "node:querystring";
import type { Mask } from "../core/mask.js";
import { splitPath, userKeyOf } from "./field-paths.js";
import { compilePattern, DEFAULT_REPLACEMENT } from "./masks.js";
import { editXmlValues } from "./xml-fields.js";

type MaskValue = (value: string, key: string, around?: readonly string[]) => string;

/**
 * Returns a function that masks one value of a response, given its JSON key. A pattern for a whole part of the trace
 * applies to every value. A mask on one key of a tool's result applies to all under that name. `isInClear` spares a
 * value, unless the mask names responses itself.
 */
export function responseMasker(masks: readonly Mask[], isInClear: (value: string) => boolean): MaskValue {
  const steps = masks.flatMap(({ field, pattern, replacement = DEFAULT_REPLACEMENT }) => {
    const path = splitPath(field);
    const onlyKey = userKeyOf(path);
    const isForResponses = path[0] === "http_calls" && path.includes("response");
    const reaches = onlyKey === undefined ? pattern !== undefined : path.includes("result");
    if (!isForResponses && !reaches) return [];
    const matcher = pattern === undefined ? /^.+$/s : compilePattern(pattern);
    const replace = (found: string): string =>
      found === "" || (!isForResponses && isInClear(found)) ? found : replacement;
    // An earlier replacement stays whole, so that masking again changes nothing.
    const maskAll = (value: string): string =>
      value
        .split(replacement || "\0")
        .map((part) => part.replace(matcher, replace))
        .join(replacement);
    return (value: string, key: string, around?: readonly string[]): string => {
      if (onlyKey === undefined) return pattern !== undefined || around ? maskAll(value) : value;
      return onlyKey === key || around?.includes(onlyKey) ? maskAll(value) : editXmlValues(value, onlyKey, maskAll);
    };
  });
  const mask: MaskValue = (value, key, around) => steps.reduce((masked, step) => step(masked, key, around), value);
  if (steps.length === 0) return mask;
  // A link, such as that to the next page, spells a value with escapes.
  const maskEscaped = (part: string, key: string): string => {
    if (!/%[\dA-F]{2}/i.test(part)) return part;
    const decoded = percentDecode(part.replaceAll("+", " "));
    const masked = mask(decoded, key);
    return masked === decoded || isInClear(part) ? part : masked.replace(/[\s"&=?/#;%]/g, encodeURIComponent);
  };
  return (value, key, around) => {
    const masked = mask(value, key, around);
    return masked.includes("%") ? masked.replace(/[^\s"'<>&=?/#;]+/g, (part) => maskEscaped(part, key)) : masked;
  };
}
