import type { Verdict } from "../core/grader.js";
import type { Json } from "../platform/json.js";
import { longDigits, stringifyJson } from "../platform/long-numbers.js";
import { truncate } from "../platform/text.js";
import { repr } from "./names.js";

export const pass = (reason: string): Verdict => ({ status: "pass", reason });
export const fail = (reason: string): Verdict => ({ status: "fail", reason });
export const cannotGrade = (reason: string): Verdict => ({ status: "error", reason });
export const notMeasured = (reason: string): Verdict => ({ status: "not_measured", reason });

export function verdict(passed: boolean, reason: string): Verdict {
  return passed ? pass(reason) : fail(reason);
}

export const NO_BASELINE: Verdict = notMeasured("no baseline to compare with");

/** The start of a value, for a reason. Give it masked values only: a mask can't find a value that was cut or escaped. */
export function excerpt(value: Json | undefined, limit = 120): string {
  return typeof value === "string" && !longDigits(value)
    ? repr(truncate(value, limit))
    : truncate(stringifyJson(value ?? null), limit);
}

const MAX_LISTED = 12;

/** `a, b, c`, with a count in place of a long tail. */
export function listed(items: readonly string[]): string {
  if (items.length === 0) return "none";
  const more = items.length - MAX_LISTED;
  return items.slice(0, MAX_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
