// Puts a changed action into one line.
import { truncate } from "../../platform/text.js";
import { leavesOf } from "../asks.js";
import type { ValueChange } from "../diff-types.js";
import { describeValueChange, previewValue, spellInvisible } from "../diff-wording.js";
import { isFreeText } from "../writes.js";
import type { Action } from "./case-actions.js";

const MAX_FIELDS = 4;

export function oneLine(text: string, limit = 200): string {
  return spellInvisible(truncate(text.trim().split("\n", 1)[0] as string, limit));
}

export function listed(texts: readonly string[], separator = ", "): string {
  const more = texts.length - MAX_FIELDS;
  return [...texts.slice(0, MAX_FIELDS), ...(more > 0 ? [`and ${more} more`] : [])].join(separator);
}

export function fieldName(path: string): string {
  return spellInvisible(truncate(path.replace(/^(arguments|body)\./, ""), 80));
}

export function isReworded({ before, after }: ValueChange): boolean {
  return isFreeText(before) && isFreeText(after);
}

/** Free text comes last, so that it never pushes a changed amount out of the line. */
export function describeValues(values: readonly ValueChange[]): string {
  const sorted = values.toSorted((a, b) => Number(isReworded(a)) - Number(isReworded(b)));
  return listed(
    sorted.map((one) => `${fieldName(one.path)} ${describeValueChange(one, one.path === "address" ? 80 : 48)}`),
  );
}

export function describeKind({ step, change }: Pick<Action, "step" | "change">): string {
  if (change === "removed") return step === "request" ? "no longer sent" : "no longer called";
  if (change === "added") return step === "request" ? "new request" : "new call";
  return change === "moved" ? "comes in another order" : "changed";
}

export function describeAction(action: Action): string {
  const { text, change, values } = action;
  if (text !== undefined) return text;
  if (change === "changed") return describeValues(values) || describeKind(action);
  if (change === "moved") return [describeKind(action), describeValues(values)].filter(Boolean).join(", ");
  const fields = values
    .flatMap(({ path, before, after }) => [...leavesOf(after ?? before, path)])
    .filter(([, value]) => typeof value !== "object")
    .map(([path, value]) => `${fieldName(path)} ${previewValue(value, 48)}`);
  return describeKind(action) + (fields.length > 0 ? `, with ${listed(fields)}` : "");
}
