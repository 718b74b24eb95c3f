import { isObject, type Json, jsonEqual } from "../platform/json.js";
import { longDigits } from "../platform/long-numbers.js";
import { lineAt } from "../platform/text.js";
import { excerpt } from "./verdict.js";

/** Characters shown before the first one that differs. */
const CONTEXT_LENGTH = 24;

/** Describes the first difference between two unequal, masked values: `refund.amount: 79.99 → 7999`. */
export function firstDifference(before: Json | undefined, after: Json | undefined, path: string): string {
  if (typeof before === "string" && typeof after === "string" && !longDigits(before) && !longDigits(after))
    return textDifference(before, after, path);
  if (Array.isArray(before) && Array.isArray(after)) {
    const at = (before.length > after.length ? before : after).findIndex((_, at) => !jsonEqual(before[at], after[at]));
    return firstDifference(before[at], after[at], `${path}[${at}]`);
  }
  if (isObject(before) && isObject(after)) {
    const [was, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
    const key = [...was.keys(), ...now.keys()].find((name) => !jsonEqual(was.get(name), now.get(name))) as string;
    return firstDifference(was.get(key), now.get(key), `${path}.${key}`);
  }
  const show = (value: Json | undefined): string => (value === undefined ? "(absent)" : excerpt(value, 60));
  return `${path}: ${show(before)} → ${show(after)}`;
}

function textDifference(before: string, after: string, path: string): string {
  let at = 0;
  while (at < before.length && before[at] === after[at]) at++;
  const line = lineAt(before, at);
  const from = Math.max(0, at - CONTEXT_LENGTH);
  const around = (text: string): string => {
    const rest = text.slice(from).replace(/^[\uDC00-\uDFFF]/, "");
    return excerpt(from > 0 ? `…${rest}` : rest, 3 * CONTEXT_LENGTH);
  };
  return `${path}${line > 1 ? `, line ${line}` : ""}: ${around(before)} → ${around(after)}`;
}
