import { promptMapper, sharedStart } from "../core/prompts.js";
import { isObject, type Json, type JsonObject } from "../platform/json.js";
import { longDigits } from "../platform/long-numbers.js";

/** These fields describe the trace rather than hold the user's data, so masks leave them alone. */
const STRUCTURAL_FIELDS = new Set([
  ...["case_name", "suite_name", "run_id", "created_at", "timestamp", "simulated_user", "reported", "sha256"],
  ...["provider", "model", "response_model", "finish_reason", "role", "name", "kind", "status", "id", "tool_call_id"],
  ...["method", "parent", "branch"],
]);
/** Of those, a model or a wrong setting chooses these, so they may hold a key. */
const LABELS = new Set(["name", "model", "response_model"]);
export const CONTAINERS = new Set([
  "llm_calls",
  "tool_calls",
  "http_calls",
  "input_messages",
  "spans",
  "turns",
  "coding",
  "changes",
  "skills_installed",
  "inputs",
]);
export const NUMERIC_FIELD = /_(tokens|usd|ms|call)$/;

/** Maps the text of a value, keys included. What doesn't change is shared with the original. */
export function mapText(value: Json, map: (text: string) => string, numbersToo: boolean): Json {
  if (typeof value === "string" && !longDigits(value)) return map(value);
  if (typeof value === "string" || (typeof value === "number" && numbersToo)) {
    const digits = longDigits(value) ?? String(value);
    const mapped = map(digits);
    return mapped === digits ? value : mapped;
  }
  if (Array.isArray(value)) return mapItems(value, (item) => mapText(item, map, numbersToo));
  return isObject(value) ? mapEntries(value, map, (item) => mapText(item, map, numbersToo)) : value;
}

/**
 * Maps what users, agents and models put into a trace, or into a part of one, and leaves its structure. `mapLabel` gets
 * the names of tools and models.
 */
export function mapContent(
  part: Json,
  map: (content: Json, key: string) => Json,
  mapLabel?: (label: string) => string,
): Json {
  const visit = (node: Json): Json => {
    if (Array.isArray(node)) return mapItems(node, visit);
    return isObject(node) ? mapEntries(node, undefined, visitField) : node;
  };
  const mapPrompt = promptMapper(visit);
  const visitField = (value: Json, key: string, owner: JsonObject): Json => {
    if (typeof value === "boolean" || (typeof value === "number" && NUMERIC_FIELD.test(key))) return value;
    if (key === "input_messages" && Array.isArray(value)) {
      const mapped = mapPrompt(value);
      return sharedStart(mapped, value) === value.length ? value : mapped;
    }
    if (CONTAINERS.has(key)) return visit(value);
    // A speaker's or a span's name is the user's own text, unlike a tool's.
    const isOwnName =
      key === "name" && ("role" in owner ? owner.role !== "tool" : "latency_ms" in owner && !("arguments" in owner));
    if (!STRUCTURAL_FIELDS.has(key) || isOwnName) return map(value, key);
    return mapLabel && LABELS.has(key) && typeof value === "string" ? mapLabel(value) : value;
  };
  return visit(part);
}

/** Like `mapEntries`, it returns the original if nothing changed, which is how callers tell that. */
export function mapItems(items: Json[], map: (item: Json, at: number) => Json): Json[] {
  const mapped = items.map((item, at) => map(item, at));
  return sharedStart(mapped, items) === items.length ? items : mapped;
}

export function mapEntries(
  object: JsonObject,
  mapKey: ((key: string) => string) | undefined,
  map: (value: Json, key: string, owner: JsonObject) => Json,
): Json {
  let changes: Map<string, [string, Json]> | undefined;
  for (const key in object) {
    const name = mapKey ? mapKey(key) : key;
    const value = map(object[key] as Json, key, object);
    if (name === key && value === object[key]) continue;
    changes ??= new Map();
    changes.set(key, [name, value]);
  }
  return changes ? Object.fromEntries(Object.entries(object).map((entry) => changes.get(entry[0]) ?? entry)) : object;
}

export function mapLeaves(value: Json, map: (leaf: Json) => Json): Json {
  if (Array.isArray(value)) return mapItems(value, (item) => mapLeaves(item, map));
  return isObject(value) ? mapEntries(value, undefined, (item) => mapLeaves(item, map)) : map(value);
}

export function leavesOf(value: Json): string[] {
  if (typeof value === "object") return value === null ? [] : Object.values(value).flatMap(leavesOf);
  return typeof value === "boolean" ? [] : [longDigits(value) ?? String(value)];
}
