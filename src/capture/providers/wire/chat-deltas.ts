// Adds up a Chat Completions stream. Each compatible server cuts and labels its deltas in its own way.
import { isObject, type Json, type JsonObject } from "../../../platform/json.js";
import { countOf, type Field, isPlainKey, objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { readJson } from "./body.js";

/** These fields spell the text out again, token by token, or only pad it. */
const TOKEN_FIELDS = ["logprobs", "prompt_logprobs", "token_ids", "prompt_token_ids", "obfuscation"];

const NOT_CARRIED = new Set([...TOKEN_FIELDS, "choices", "delta"]);

/** A server may repeat these strings in every delta. All other strings are fragments to be joined. */
const LABELS = ["role", "id", "type", "name", "format", "channel"];

type ChoiceSoFar = { fields: JsonObject; said: JsonObject; calls: JsonObject[] };

/** Builds the whole completion from a stream's chunks. */
export function assemble(chunks: JsonObject[]): JsonObject {
  const head: JsonObject = {};
  const choices = new Map<number, ChoiceSoFar>();
  for (const chunk of chunks) {
    keepStated(head, chunk);
    for (const piece of objectsOf(chunk.choices)) {
      const index = countOf(piece.index) ?? 0;
      const choice = choices.get(index) ?? { fields: { index }, said: { role: "assistant" }, calls: [] };
      choices.set(index, choice);
      const { tool_calls: calls, ...delta } = objectOf(piece.delta);
      keepStated(choice.fields, piece);
      choice.said = addDelta(choice.said, delta);
      for (const call of objectsOf(calls)) addCallDelta(choice.calls, call);
    }
  }
  const whole = [...choices]
    .sort(([a], [b]) => a - b)
    .map(([, { fields, said, calls }]) => {
      const numbered = calls.map((call, index) => ({ type: "function", ...call, index }));
      return { ...fields, message: calls.length > 0 ? { ...said, tool_calls: numbered } : said };
    });
  return { ...head, choices: whole };
}

/** Finds why the server broke off an answer. Groq, Mistral and DeepSeek report that without an `error` field. */
export function interruptionIn(completion: JsonObject): string | undefined {
  const reason = stringOf(objectsOf(completion.choices)[0]?.finish_reason);
  const isBroken = reason === "error" || reason === "insufficient_system_resource";
  const why = stringOf(objectOf(completion.x_groq).error) || (isBroken && `finish_reason is ${reason}`);
  return why ? `the server broke off its answer: ${why}` : undefined;
}

/** Azure opens and annotates a stream with chunks whose id and model are empty. */
function keepStated(kept: JsonObject, latest: JsonObject): void {
  for (const key in latest) {
    const value = latest[key];
    if (value != null && value !== "" && isPlainKey(key) && !NOT_CARRIED.has(key)) kept[key] = value;
  }
}

function addDelta(whole: JsonObject, delta: JsonObject): JsonObject {
  const sum = { ...whole };
  for (const key in delta) {
    const before = Object.hasOwn(whole, key) ? whole[key] : undefined;
    const piece = delta[key] ?? null;
    if (isPlainKey(key)) sum[key] = LABELS.includes(key) ? before || piece : addPiece(before, piece);
  }
  return sum;
}

function addPiece(before: Field, piece: Json): Json {
  if (before == null || piece === null) return before ?? (Array.isArray(piece) ? addParts([], piece) : piece);
  if (typeof before === "string" && typeof piece === "string") return before + piece;
  if (isObject(before) && isObject(piece)) return addDelta(before, piece);
  if (!Array.isArray(before) && !Array.isArray(piece)) return piece;
  // Mistral sends content sometimes as text and sometimes as a list of parts.
  const listed = (value: Json): Json[] => (Array.isArray(value) ? value : value ? [{ type: "text", text: value }] : []);
  return addParts(listed(before), listed(piece));
}

/** A part that continues the text of the one before it is joined to it. */
function addParts(parts: Json[], more: Json[]): Json[] {
  const all = [...parts];
  for (const part of more) {
    const last = all.at(-1);
    const continues = isObject(last) && isObject(part) && last.type === part.type && last.index === part.index;
    if (continues && /text|thinking|summary/.test(stringOf(part.type))) all[all.length - 1] = addDelta(last, part);
    else all.push(part);
  }
  return all;
}

/** Servers leave `index` out, start it at 1, or give every call 0, so it only narrows down which call is meant. */
function addCallDelta(calls: JsonObject[], delta: JsonObject): void {
  const fits = (call: JsonObject): boolean => delta.index == null || call.index === delta.index;
  const known = delta.id ? calls.findLastIndex((call) => fits(call) && call.id === delta.id) : -1;
  const at = known >= 0 ? known : calls.findLastIndex(fits);
  const current = calls[at];
  if (current && !startsAnother(current, delta)) calls[at] = addDelta(current, delta);
  else calls.push(delta);
}

function startsAnother(current: JsonObject, delta: JsonObject): boolean {
  const before = objectOf(current.function ?? current.custom);
  const after = objectOf(delta.function ?? delta.custom);
  if (!before.name || !after.name) return false;
  if (before.name !== after.name || (current.id && delta.id && current.id !== delta.id)) return true;
  return stringOf(after.arguments).startsWith("{") && readJson(stringOf(before.arguments)) !== undefined;
}

export function withoutTokenFields(object: JsonObject): JsonObject {
  const entries = Object.entries(object).map(([key, value]) => {
    if (key === "choices" && Array.isArray(value)) return [key, objectsOf(value).map(withoutTokenFields)];
    return [key, TOKEN_FIELDS.includes(key) ? null : value];
  });
  return Object.fromEntries(entries);
}
