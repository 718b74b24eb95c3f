// Edits the values in a body's text, and leaves every other byte as it was.
import { parseEmbeddedJson, tryParseJson } from "../../platform/json.js";
import { pairedSecrets } from "../../redact/paired-names.js";
import { isHarmlessNumber, isSecretField, withoutQuerySecrets } from "./secrets.js";

/** It matches a JSON string, number or bracket. A string that is a key is followed by its colon. */
const TOKEN = /("[^"\\\n]*(?:\\.[^"\\\n]*)*")(\s*:)?|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|[[\]{}]/g;
/** Its groups are the opening tag, the name, the name without its prefix, and the text of an XML element. */
const ELEMENT =
  /(<((?:[\w.-]+:)?([\w.-]+))(?:\s[^<>]*)?>(?:<!\[CDATA\[)?)([^<]*?(?:<secret>[^<]*?)?)(?=(?:\]\]>)?<\/\2>)/g;
const ATTRIBUTE = /(\s(?:[\w.-]+:)?([\w.-]+)=(["']))([^"'\n]*)(?=\3)/g;

/**
 * `key` is that of the field which holds the value, or empty. `around` lists the keys of the objects around that field,
 * and is left out for text that is no value, such as a key itself.
 */
export type EditValue = (value: string, key: string, around?: readonly string[]) => string;

/** In JSON the strings are decoded first, so that an escape hides nothing, and an edited number becomes a string. */
export function editValues(text: string, edit: EditValue): string {
  if (/^\s*[[{]/.test(text) && tryParseJson(text) !== undefined) return editJson(text, edit);
  // An event stream, or a list of JSON lines, holds JSON line by line.
  const parts = text.split(/^((?:data: ?)?[[{].*[\]}])$/m);
  if (parts.length === 1) return edit(/^\s*</.test(text) ? editXml(text, edit) : text, "", []);
  const editPart = (part: string, at: number): string => {
    const json = part.replace(/^data: ?/, "");
    if (at % 2 === 0 || tryParseJson(json) === undefined) return edit(part, "");
    return part.slice(0, -json.length) + editJson(json, edit);
  };
  return parts.map(editPart).join("");
}

function editJson(json: string, edit: EditValue, outer: readonly string[] = []): string {
  const around = [...outer];
  let key = "";
  return json.replace(TOKEN, (token, quoted: string | undefined, colon = "") => {
    if (token === "{" || token === "[") around.push(key);
    else if (token === "}" || token === "]") key = around.pop() ?? "";
    else {
      const value = quoted === undefined ? token : (JSON.parse(quoted) as string);
      // A string may hold JSON of its own, as the text of an MCP result often does.
      const holdsJson = !colon && /^\s*[[{]/.test(value) && tryParseJson(value) !== undefined;
      const edited = colon ? edit(value, "") : edit(holdsJson ? editJson(value, edit, around) : value, key, around);
      if (colon) key = value;
      if (edited !== value) return JSON.stringify(edited) + colon;
    }
    return token;
  });
}

function editXml(xml: string, edit: EditValue): string {
  return xml
    .replace(ELEMENT, (_, start: string, _name, key: string, value: string) => start + edit(value, key, []))
    .replace(ATTRIBUTE, (_, start: string, key: string, _quote, value: string) => start + edit(value, key, []));
}

/** Replaces each credential that a body holds. In the answer to a login, a `token` of any length is one. */
export function withoutSecrets(text: string, isLogin: boolean, replace: EditValue): string {
  if (
    !/key|token|secret|pass|httponly|pwd|passphrase|auth|cookie|sig|jwt|credential|sess|assertion|appid|verifier|@/i.test(
      text,
    )
  )
    return text;
  // An event stream holds its JSON line by line.
  const paired = pairedSecrets(parseEmbeddedJson(text) ?? text.match(/(?<=^(?:data: ?)?)[[{].*[\]}]$/gm) ?? []);
  return editValues(text, (value, key, around) => {
    const spans = around && paired.get(value);
    if (spans)
      return spans.reduceRight(
        (kept, { start, end }) => kept.slice(0, start) + replace(value.slice(start, end), key) + kept.slice(end),
        value,
      );
    const isSecret = isSecretField(key, value) || (isLogin && /^(?:token|jwt|session(?:_?id)?|key)$/i.test(key));
    return isSecret && !isHarmlessNumber(key, value) ? replace(value, key) : withoutQuerySecrets(value, replace);
  });
}

/** Replaces a cookie's value, and keeps its name and attributes, which a cookie jar needs. */
export function withoutCookieValue(header: string, replace: EditValue): string {
  return header.replace(/^([^=;]*)=([^;]+)/, (_, name: string, value: string) => `${name}=${replace(value, name)}`);
}
