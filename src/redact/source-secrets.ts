// A trace keeps only a part of the file that it was read from. A field that is dropped may be all that names a secret.
import { isObject, type Json, parseEmbeddedJson, tryParseJson } from "../platform/json.js";
import { findInArguments } from "./command-passwords.js";
import { findInField } from "./named-secrets.js";
import { kindAfter, kindOfPair } from "./paired-names.js";
import { findByShape, Scrubber } from "./scrubber.js";
import { isDistinctive, kindOfName, MIN_SEARCHED_LENGTH, type NameKind } from "./secret-names.js";
import type { Span } from "./spans.js";
import { mapContent } from "./trace-content.js";

/** OTLP wraps an attribute's value in objects with these keys. */
const WRAPPER = /^(?:(?:string|int|array)_?value|values)$/i;

/** An attribute's name is a path, such as `http.request.header.authorization`, whose last part may be the name. */
function kindOfPath(name: Json | undefined): NameKind | undefined {
  return typeof name === "string" ? (kindOfName(name) ?? kindOfName(name.slice(name.lastIndexOf(".") + 1))) : undefined;
}

/** Lists the secrets that a value gives away by their names or shapes, also in JSON that its strings hold. */
export function secretsInJson(json: Json): string[] {
  const found = new Set<string>();
  const add = (text: string, spans: Span[]): void => {
    for (const { start, end } of spans.filter(({ isLocal }) => !isLocal)) {
      const value = text.slice(start, end);
      const plain = value.includes("\\") ? tryParseJson(`"${value}"`) : undefined;
      for (const form of [value, plain]) if (typeof form === "string" && isDistinctive(form)) found.add(form);
    }
  };
  const searched = new Set<string>();
  // JSON inside strings has no limit on its depth, so recursion could overflow the stack.
  const waiting: [Json, NameKind | undefined][] = [[json, undefined]];
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const [node, kind] = next;
    if (Array.isArray(node)) {
      const password = findInArguments(node);
      if (password) add(String(node[password.at]), [password]);
      for (const [at, item] of node.entries()) waiting.push([item, kind ?? kindAfter(node[at - 1])]);
    } else if (isObject(node)) {
      for (const [key, item] of Object.entries(node)) {
        const paired = key === "value" ? kindOfPath(node.key) : undefined;
        waiting.push([item, WRAPPER.test(key) ? kind : (kindOfPair(key, node) ?? paired ?? kindOfPath(key))]);
      }
    } else if (typeof node === "number" && kind === "password") add(String(node), findInField(kind, String(node)));
    else if (typeof node === "string" && node.length >= MIN_SEARCHED_LENGTH) {
      if (kind) add(node, findInField(kind, node));
      // Each prompt repeats the last one's texts.
      if (searched.has(node)) continue;
      searched.add(node);
      const inner = node.startsWith('"') ? (tryParseJson(node) as Json | undefined) : parseEmbeddedJson(node);
      if (inner === undefined) add(node, findByShape(node));
      else waiting.push([inner, undefined]);
    }
  }
  return [...found];
}

/**
 * Returns a function that lists which of the secrets a trace holds. An export may have a token for each of its thousands
 * of traces, and preparing to search every trace for them all would take quadratic time.
 */
export function secretsFinder(secrets: ReadonlySet<string>): (trace: Json) => string[] {
  if (secrets.size === 0) return () => [];
  const scrubber = new Scrubber(secrets, []);
  const search = <Value extends Json>(value: Value): Value => {
    scrubber.json(value, (text) => text, true);
    return value;
  };
  return (trace) => {
    scrubber.removed.clear();
    mapContent(trace, search, search);
    return [...scrubber.removed].filter((value) => secrets.has(value));
  };
}
