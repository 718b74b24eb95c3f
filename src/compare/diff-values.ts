import { create } from "jsondiffpatch";
import { canonicalJson, isObject, type Json, jsonEqual } from "../platform/json.js";
import type { ValueChange } from "./diff-types.js";

/** jsondiffpatch aligns arrays in quadratic time and memory, so longer ones are compared by position. */
const MAX_ALIGNED_ITEMS = 300;

const differ = create({ objectHash: canonicalJson, arrays: { detectMove: false } });

type Side = Json | undefined;
type Delta = unknown[] | { [key: string]: Delta };

/** Each difference between two values, under a dotted path such as `ignore` takes. */
export function diffValues(path: string, before: Side, after: Side): ValueChange[] {
  if (jsonEqual(before, after)) return [];
  const isNested = isObject(before) ? isObject(after) : Array.isArray(before) && Array.isArray(after);
  if (!isNested) return [valueChange(path, before, after)];
  const byPosition = hasLongArray(before) || hasLongArray(after);
  const delta = differ.diff(withSafeKeys(before, byPosition), withSafeKeys(after, byPosition));
  return changesIn(delta as Delta, path, before, after);
}

export function valueChange(path: string, before: Side, after: Side): ValueChange {
  return { path, ...(before !== undefined && { before }), ...(after !== undefined && { after }) };
}

function hasLongArray(value: Side): boolean {
  if (typeof value !== "object" || value === null) return false;
  return (Array.isArray(value) && value.length > MAX_ALIGNED_ITEMS) || Object.values(value).some(hasLongArray);
}

/** Keys get a prefix, since `_t`, `constructor` and `__proto__` mean something to jsondiffpatch. */
function withSafeKeys(value: Side, byPosition: boolean): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value) && !byPosition) return value.map((item) => withSafeKeys(item, byPosition));
  const prefix = Array.isArray(value) ? "#" : ".";
  const entries = Object.entries(value).map(([key, item]) => [prefix + key, withSafeKeys(item, byPosition)]);
  return Object.fromEntries([[prefix === "#" ? "list" : "object", true], ...entries]);
}

function changesIn(delta: Delta, path: string, before: Side, after: Side): ValueChange[] {
  if (Array.isArray(delta) || "list" in delta) return [valueChange(path, before, after)];
  if ("_t" in delta) return changesInArray(Object.keys(delta), path, before as Json[], after as Json[]);
  return Object.entries(delta).flatMap(([safeKey, inner]) => {
    const key = safeKey.slice(1);
    return changesIn(inner, join(path, key), child(before, key), child(after, key));
  });
}

/** The delta names removed items `_3` and added ones `3`. One that takes another's place is compared with it. */
function changesInArray(keys: string[], path: string, before: Json[], after: Json[]): ValueChange[] {
  const touched = new Set(keys);
  const changes: ValueChange[][] = [];
  for (let from = 0, to = 0; from < before.length || to < after.length; ) {
    const [removed, added] = [touched.has(`_${from}`), touched.has(`${to}`)];
    const at = join(path, String(added ? to : from));
    if (removed || added)
      changes.push(diffValues(at, removed ? before[from] : undefined, added ? after[to] : undefined));
    if (removed || !added) from++;
    if (added || !removed) to++;
  }
  return changes.flat();
}

function child(value: Side, key: string): Side {
  return Object.hasOwn(value as object, key) ? (value as Record<string, Json>)[key] : undefined;
}

function join(path: string, key: string): string {
  return path === "" ? key : `${path}.${key}`;
}
