import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { noteDescribedBytes } from "./described-bytes.js";
import { describeError, messageOf } from "./errors.js";
import { longDigits, parseJson, stringifyJson } from "./long-numbers.js";
import { lineAt, withLf } from "./text.js";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** A stored value may nest this many levels deep. */
export const MAX_DEPTH = 200;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function tryParseJson(text: string): Json | undefined {
  try {
    return parseJson(text) as Json;
  } catch {
    return undefined;
  }
}

/** Parses a text that holds a JSON object or array, as tool results often do. */
export function parseEmbeddedJson(text: string): Json[] | JsonObject | undefined {
  if (!/^\s*[[{]/.test(text) || nestsDeeperThan(text, MAX_DEPTH)) return undefined;
  return tryParseJson(text) as Json[] | JsonObject | undefined;
}

/** Checks the nesting of JSON text without building the value. */
export function nestsDeeperThan(text: string, limit: number): boolean {
  if (!hasMoreBracketsThan(text, limit)) return false;
  let depth = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (inString) {
      if (character === "\\") at++;
      else if (character === '"') inString = false;
    } else if (character === '"') inString = true;
    else if (character === "}" || character === "]") depth--;
    else if ((character === "{" || character === "[") && ++depth > limit) return true;
  }
  return false;
}

/** A search is many times faster than reading each character, and settles the question for most texts. */
function hasMoreBracketsThan(text: string, limit: number): boolean {
  let count = 0;
  for (const bracket of "{[")
    for (let at = text.indexOf(bracket); at >= 0; at = text.indexOf(bracket, at + 1)) if (++count > limit) return true;
  return false;
}

/** Returns a string unchanged, and anything else as compact JSON. Text graders see values in this form. */
export function asText(value: Json | undefined): string {
  return typeof value === "string" ? (longDigits(value) ?? value) : stringifyJson(value ?? null);
}

/** Sorts the keys, so that equal values give the same text. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(",")}]`;
  if (!isObject(value)) return stringifyJson(value ?? null);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`)
    .join(",")}}`;
}

/** Compares deeply, ignoring the order of keys and keys that are set to `undefined`. */
export function jsonEqual(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (Array.isArray(left)) {
    if (!Array.isArray(right) || left.length !== right.length) return false;
    for (let at = 0; at < left.length; at++) if (!jsonEqual(left[at], right[at])) return false;
    return true;
  }
  if (!isObject(left) || !isObject(right)) return false;
  let unmatched = 0;
  for (const key in left) {
    const item = left[key];
    if (item === undefined) continue;
    if (item !== right[key] && !jsonEqual(item, right[key])) return false;
    // Reading `__proto__` succeeds on every object, even one that has no such key.
    if (key === "__proto__" && !Object.hasOwn(right, key)) return false;
    unmatched--;
  }
  for (const key in right) if (right[key] !== undefined) unmatched++;
  return unmatched === 0;
}

export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data);
}

/** Returns a short hash of a value, which doesn't depend on the order of its keys or on line ends. */
export function fingerprint(value: unknown): string {
  return sha256(withLf(canonicalJson(value))).slice(0, 12);
}

/** Images, files and other bytes are stored only as their hash and size. Those of a text file are taken with LF. */
export function describeBytes(given: Uint8Array): JsonObject {
  let bytes = Buffer.from(given.buffer, given.byteOffset, given.byteLength);
  if (!bytes.includes(0) && bytes.includes("\r\n") && isUtf8(bytes))
    bytes = Buffer.from(bytes.toString().replaceAll("\r\n", "\n"));
  const digest = sha256(bytes);
  noteDescribedBytes(digest, bytes);
  return { sha256: digest, bytes: bytes.byteLength };
}

/** Makes a deep copy of any value, in a form that JSON can hold. */
export function toJsonValue(value: unknown, ancestors: object[] = []): Json {
  switch (typeof value) {
    case "string":
      return value.toWellFormed();
    case "boolean":
      return value;
    case "number":
      // Adding 0 turns -0, which JSON can't hold, into 0.
      return Number.isFinite(value) ? value + 0 : String(value);
    case "bigint":
    case "symbol":
      return value.toString();
    case "function":
      return `[Function ${value.name || "anonymous"}]`;
    case "undefined":
      return null;
  }
  if (value === null) return null;
  const object = value as object;
  if (ancestors.includes(object)) return "[Circular]";
  if (ancestors.length >= MAX_DEPTH) return `[Nested more than ${MAX_DEPTH} deep]`;
  ancestors.push(object);
  try {
    return objectToJson(object, ancestors);
  } catch (error) {
    return `[Unreadable: ${describeError(error)}]`;
  } finally {
    ancestors.pop();
  }
}

function objectToJson(value: object, ancestors: object[]): Json {
  if (Array.isArray(value) || value instanceof Set) return [...value].map((item) => toJsonValue(item, ancestors));
  if (ArrayBuffer.isView(value)) return describeBytes(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  if (value instanceof ArrayBuffer) return describeBytes(new Uint8Array(value));
  if (value instanceof Error) return describeError(value).toWellFormed();
  if (value instanceof RegExp) return String(value);
  if ("toJSON" in value && typeof value.toJSON === "function") return toJsonValue(value.toJSON(), ancestors);
  const fields: Record<string, unknown> =
    value instanceof Map
      ? Object.fromEntries([...value].map(([key, item]) => [asText(toJsonValue(key, ancestors)), item]))
      : (value as Record<string, unknown>);
  let copy: JsonObject = {};
  for (const key of Object.keys(fields)) {
    const item = fields[key];
    if (item === undefined) continue;
    // Assigning to this key would set the prototype.
    if (key === "__proto__") copy = { ...copy, [key]: toJsonValue(item, ancestors) };
    else copy[key] = toJsonValue(item, ancestors);
  }
  return copy;
}

/** Explains a `JSON.parse` error. Its own message may quote a secret, so only the position is used. */
export function whyNotJson(text: string, error: unknown): string {
  if (text.startsWith("\uFFFD")) return "it is not UTF-8 text";
  const message = messageOf(error);
  const position = Number(/position (\d+)/.exec(message)?.[1]);
  if (position >= text.trimEnd().length || /end of JSON|Unterminated/.test(message)) return "it is cut short";
  return `it is not valid JSON${position >= 0 ? ` at line ${lineAt(text, position)}` : ""}`;
}
