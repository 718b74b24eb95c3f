import { isObject, type Json, type JsonObject } from "../../../platform/json.js";

/** These keys give the provider a login to an MCP server, a search index or the model behind a gateway. */
const CREDENTIAL = /^(authorization(_?token)?|authentication|auth_?config|api_?auth|api_?key|(extra_)?headers)$/i;

/** The keys inside these fields are the user's own, and may be anything. */
const USER_KEYS = /schema$|^(properties|variables|promptVariables)$/i;

/** Removes credentials, so that settings can be stored and still match in a replay that has no keys. */
export function withoutCredentials(settings: JsonObject): JsonObject {
  const kept = Object.entries(settings).filter(([key]) => !CREDENTIAL.test(key));
  return Object.fromEntries(kept.map(([key, value]) => [key, USER_KEYS.test(key) ? value : within(value)]));
}

function within(value: Json): Json {
  if (Array.isArray(value)) return value.map(within);
  return isObject(value) ? withoutCredentials(value) : value;
}
