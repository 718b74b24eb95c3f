import { isObject, type Json } from "../../platform/json.js";

/** What stands at a dotted path in JSON from GitHub, where nearly any object may be null. */
export function fieldAt(value: Json | undefined, path: string): Json | undefined {
  return path.split(".").reduce((holder, key) => (isObject(holder) ? holder[key] : undefined), value);
}

export function textAt(value: Json | undefined, path: string): string | undefined {
  const found = fieldAt(value, path);
  return typeof found === "string" ? found : undefined;
}

export function numberAt(value: Json | undefined, path: string): number | undefined {
  const found = fieldAt(value, path);
  return typeof found === "number" ? found : undefined;
}

export function listAt(value: Json | undefined, path: string): Json[] {
  const found = fieldAt(value, path);
  return Array.isArray(found) ? found : [];
}
