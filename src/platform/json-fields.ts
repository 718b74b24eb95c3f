// Servers bend every format, so each field is read as what it should be, and as empty where it is not.
import { isObject, type Json, type JsonObject } from "./json.js";
import { rounded } from "./long-numbers.js";

export type Field = Json | undefined;

export function objectOf(value: Field): JsonObject {
  return isObject(value) ? value : {};
}

/** The objects of a list. A lone object counts as a list of one. */
export function objectsOf(value: Field): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : isObject(value) ? [value] : [];
}

export function stringOf(value: Field): string {
  return typeof value === "string" ? value : "";
}

export function countOf(field: Field): number | undefined {
  const value = typeof field === "string" ? rounded(field) : field;
  return typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined;
}

/** A count with the parts that its provider states apart from it. It is unknown if the first is. */
export function totalOf(main: Field, ...parts: Field[]): number | undefined {
  const count = countOf(main);
  return count === undefined ? undefined : parts.reduce<number>((sum, part) => sum + (countOf(part) ?? 0), count);
}

/** A copy without these keys, and without those that hold nothing. */
export function without(object: Record<string, Field>, ...keys: string[]): JsonObject {
  const kept: JsonObject = {};
  for (const key in object) {
    const value = object[key];
    if (value != null && isPlainKey(key) && !keys.includes(key)) kept[key] = value;
  }
  return kept;
}

/** JSON may hold the key `__proto__`, which no format uses, and which an assignment would take for the prototype. */
export function isPlainKey(key: string): boolean {
  return key !== "__proto__";
}
