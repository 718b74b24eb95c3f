// Lists of headers, variables and cookies hold a name beside its value, and not as its key.
import { isObject, type Json, type JsonObject, parseEmbeddedJson } from "../platform/json.js";
import { findInField } from "./named-secrets.js";
import { kindOfName, type NameKind } from "./secret-names.js";
import type { Span } from "./spans.js";

/** In a flat list of headers or arguments, a value follows such a name. */
const NAME_IN_LIST = /^(?:--[\w-]+|x-[\w-]+|authorization|(?:set-)?cookie)$/i;

/** Says what kind of credential a `value` field holds, by the other fields of its object. */
export function kindOfPair(key: string, owner: JsonObject): NameKind | undefined {
  if (key !== "value" && key !== "Value") return undefined;
  if ("httpOnly" in owner) return "token";
  const name = owner.name ?? owner.Name ?? owner.key ?? owner.Key;
  return typeof name === "string" ? kindOfName(name) : undefined;
}

/** Says what kind of credential an item of a list is, by the item before it. */
export function kindAfter(name: Json | undefined): NameKind | undefined {
  const kind = typeof name === "string" && NAME_IN_LIST.test(name) ? kindOfName(name) : undefined;
  return kind === "password" ? "key" : kind;
}

/** Maps each string that such a name marks to the secrets in it, also in JSON that a string holds. */
export function pairedSecrets(json: Json): Map<string, Span[]> {
  const found = new Map<string, Span[]>();
  const visit = (node: Json | undefined, kind?: NameKind): void => {
    if (typeof node === "string") {
      const spans = kind ? findInField(kind, node) : [];
      if (spans.length > 0) found.set(node, spans);
      else visit(parseEmbeddedJson(node));
    } else if (Array.isArray(node)) for (const [at, item] of node.entries()) visit(item, kindAfter(node[at - 1]));
    else if (isObject(node)) for (const [key, item] of Object.entries(node)) visit(item, kindOfPair(key, node));
  };
  visit(json);
  return found;
}
