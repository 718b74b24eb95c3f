import { isObject, type Json, type JsonObject } from "../../core/json.js";

/** Where a request hands the provider the login to an MCP server, a search index or the model behind a gateway. */
const CREDENTIAL = /^(authorization(_token)?|authentication|auth_?config|api_?auth|api_?key|(extra_)?headers)$/i;

/** Under these the keys are the user's own, and may be anything. */
const USER_KEYS = /schema$|^(properties|variables|promptVariables)$/i;

/** Settings nest a few levels. This only keeps a senseless body from exhausting the stack. */
const DEEPEST = 12;

/** Settings as they can be stored, and as they are in a replay that has no keys. */
export function withoutCredentials(settings: JsonObject, depth = 0): JsonObject {
  const kept = Object.entries(settings).filter(([key]) => !CREDENTIAL.test(key));
  return Object.fromEntries(kept.map(([key, value]) => [key, USER_KEYS.test(key) ? value : within(value, depth + 1)]));
}

function within(value: Json, depth: number): Json {
  if (depth > DEEPEST) return value;
  if (Array.isArray(value)) return value.map((item) => within(item, depth + 1));
  return isObject(value) ? withoutCredentials(value, depth) : value;
}
