// Edits the values in a response's text, and leaves every other byte as it was.
import { tryParseJson } from "../../platform/json.js";
import { isSecretField, withoutQuerySecrets } from "./secrets.js";

/** It matches a JSON string or number. A string that is a key is followed by its colon. */
const TOKEN = /("[^"\\\n]*(?:\\.[^"\\\n]*)*")(\s*:)?|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/** `key` is that of the JSON field which holds the value, or empty. */
export type EditValue = (value: string, key: string) => string;

/** In JSON the strings are decoded first, so that an escape hides nothing, and an edited number becomes a string. */
export function editValues(text: string, edit: EditValue): string {
  if (/^\s*[[{]/.test(text) && tryParseJson(text) !== undefined) return editJson(text, edit);
  // An event stream, or a list of JSON lines, holds JSON line by line.
  const parts = text.split(/^((?:data: ?)?[[{].*[\]}])$/m);
  const editPart = (part: string, at: number): string => {
    const json = part.replace(/^data: ?/, "");
    if (at % 2 === 0 || tryParseJson(json) === undefined) return edit(part, "");
    return part.slice(0, -json.length) + editJson(json, edit);
  };
  return parts.map(editPart).join("");
}

function editJson(json: string, edit: EditValue): string {
  let key = "";
  return json.replace(TOKEN, (token, quoted: string | undefined, colon = "") => {
    const value = quoted === undefined ? token : (JSON.parse(quoted) as string);
    // A string may hold JSON of its own, as the text of an MCP result often does.
    const holdsJson = !colon && /^\s*[[{]/.test(value) && tryParseJson(value) !== undefined;
    const edited = edit(holdsJson ? editJson(value, edit) : value, colon ? "" : key);
    if (colon) key = value;
    return edited === value ? token : JSON.stringify(edited) + colon;
  });
}

/** Replaces each credential that a response hands out. In the answer to a login, a `token` of any length is one. */
export function withoutSecrets(text: string, isLogin: boolean, replace: EditValue): string {
  if (!/key|token|secret|passw|pwd|passphrase|auth|cookie|sig|jwt|credential|session|assertion|appid/i.test(text))
    return text;
  return editValues(text, (value, key) => {
    const isSecret = isSecretField(key, value) || (isLogin && /^(?:token|jwt|session(?:_?id)?|key)$/i.test(key));
    // A number under such a name is a count or an id, and the caller needs it as a number.
    return isSecret && !/^\d{1,15}$/.test(value) ? replace(value, key) : withoutQuerySecrets(value, replace);
  });
}

/** Replaces a cookie's value, and keeps its name and attributes, which a cookie jar needs. */
export function withoutCookieValue(header: string, replace: EditValue): string {
  return header.replace(/^([^=;]*)=([^;]+)/, (_, name: string, value: string) => `${name}=${replace(value, name)}`);
}
