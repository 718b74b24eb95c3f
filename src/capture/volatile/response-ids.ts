import { asText, isObject, type Json, parseEmbeddedJson } from "../../platform/json.js";
import { isIdKey } from "../../redact/volatile.js";

/** A list of more ids than this is data, whose ids existed before the trial. */
const MOST_IDS = 2000;

const HANDLE_KEY = /(?:uuid|guid|sid|ref|reference|token|cursor|etag|(?:confirmation|tracking|booking)_?(?:code)?)$/i;
/** These ids pick one of a few known things, so another one is a change. */
const CHOICE_KEY = /(?:status|state|type|kind|plan|tier|currency|model|role|error|phone|account|card)_?(?:id|number)$/i;
const MADE_UP = /^(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[a-z]{2,8}_(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{12,})$/i;

function isId(value: string, key: string): boolean {
  if (MADE_UP.test(value)) return true;
  if (!(isIdKey(key) || HANDLE_KEY.test(key)) || CHOICE_KEY.test(key) || !/^[\w.:+/=-]{1,200}$/.test(value))
    return false;
  // A word or a decimal is a name or an amount. Random letters have capitals among them, or follow a prefix.
  return !/^-?\d+\.\d+$/.test(value) && /\d|[a-z][A-Z]|^[A-Z]{6}$|^[A-Za-z]{1,8}[_-][A-Za-z]{6,}$/.test(value);
}

/** Lists the ids in a response's body, each with its path, such as `orders.1.id`. */
export function idsIn(text: string): { value: string; path: string }[] {
  const ids: { value: string; path: string }[] = [];
  const visit = (node: Json, key: string, path: string): void => {
    if (ids.length >= MOST_IDS) return;
    const below = (name: string | number): string => (path ? `${path}.${name}` : String(name));
    // An MCP result holds its data as JSON text.
    const value = (typeof node === "string" && parseEmbeddedJson(node)) || node;
    if (Array.isArray(value)) {
      // A vector holds no ids.
      if (typeof value[0] !== "number" || isIdKey(key))
        for (const [at, item] of value.entries()) visit(item, key, below(at));
    } else if (isObject(value)) {
      // A key that is data itself, such as an email address, must not reach the baseline.
      for (const [at, [name, item]] of Object.entries(value).entries())
        visit(item, name, below(/^[a-z_$]{1,40}\d?$/i.test(name) ? name : at));
    } else if ((typeof value === "string" || typeof value === "number") && isId(asText(value), key)) {
      ids.push({ value: asText(value), path });
    }
  };
  // A stream has one JSON value on each line, after `data:` if it is one of events.
  const body = parseEmbeddedJson(text);
  const values = body ? [body] : text.split("\n").map((line) => parseEmbeddedJson(line.replace(/^data:/, "")));
  for (const value of values) visit(value ?? null, "", "");
  return ids;
}
