// A recording doesn't repeat what its baseline holds. It names such a value by its hash, so a baseline that was edited
// or merged can fail to give the value, but never gives another.
import { distinctMessages } from "../core/prompts.js";
import { requireSizeWithinLimit } from "../platform/files.js";
import { isObject, type Json, type JsonObject, sha256 } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";

const REFERENCE = /(?<!\\)"@baseline:([0-9a-f]{10})"/g;
const FLAG = /"refers_to_baseline":\s*true/;
/** JSON up to this length is repeated, since a reference would save little. */
const MAX_REPEATED_LENGTH = 48;
/** The objects under these keys, or in lists under them, are looked for as a whole. */
const WHOLE = new Set(["tools", "parameters", "arguments", "input", "args", "result", "content", "body"]);

/** Maps a hash to the JSON text of a value that a baseline holds. */
export type Loans = ReadonlyMap<string, string>;

const hashOf = (json: string): string => sha256(json).slice(0, 10);

/** Each is an unpacked baseline or its trace. */
export function loansOf(baselines: readonly JsonObject[]): Loans {
  const texts = new Set<string>();
  const seen = new Set<Json | undefined>([undefined]);
  const isNew = (value: Json | undefined): boolean => seen.size < seen.add(value).size;
  const lend = (value: Json | undefined): void => {
    const json = isNew(value) ? stringifyJson(value) : "";
    if (json.length > MAX_REPEATED_LENGTH) texts.add(json);
  };
  const objects = (list: Json | undefined): JsonObject[] => (Array.isArray(list) ? list.filter(isObject) : []);
  const lendAsked = ({ tool_calls }: JsonObject): void => {
    if (!isNew(tool_calls)) return;
    // Some providers send arguments as JSON text.
    for (const { arguments: args = null } of objects(tool_calls))
      for (const form of [args, stringifyJson(args)]) lend(form);
  };
  for (const baseline of baselines) {
    const calls = objects(baseline.llm_calls);
    for (const call of calls) {
      for (const value of [call.output_text, call.reasoning, call.parameters, ...objects(call.tools)]) lend(value);
      lendAsked(call);
    }
    const prompts = calls.map(({ input_messages: prompt }) => (Array.isArray(prompt) ? prompt : []));
    for (const message of objects(distinctMessages(prompts))) {
      lend(message.content);
      lendAsked(message);
    }
    for (const tool of objects(baseline.tool_calls)) for (const value of [tool.arguments, tool.result]) lend(value);
    for (const request of objects(baseline.http_calls)) lend(request.body);
  }
  return new Map([...texts].map((json) => [hashOf(json), json]));
}

/** A recording that itself holds something like a reference is kept whole. */
export function withReferences(recording: JsonObject, loans: Loans): JsonObject {
  const hashes = new Map([...loans].map(([hash, json]) => [json, hash]));
  let count = 0;
  const refer = (value: Json, key: string): Json => {
    const isWhole = typeof value === "string" ? value.length * 6 > MAX_REPEATED_LENGTH : WHOLE.has(key);
    const hash = isWhole ? hashes.get(stringifyJson(value)) : undefined;
    if (hash !== undefined && ++count) return `@baseline:${hash}`;
    if (Array.isArray(value)) return value.map((item) => refer(item, key));
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, refer(item, name)]));
  };
  if (loans.size === 0 || stringifyJson(recording).includes("@baseline:")) return recording;
  const referring = refer(recording, "") as JsonObject;
  return count > 0 ? { refers_to_baseline: true, ...referring } : recording;
}

/** Puts the values back into a recording's text, from the first of `lenders` that has them all. */
export function withLoans(text: string, lenders: readonly (() => Loans)[]): string | undefined {
  if (!FLAG.test(text.slice(0, 1000))) return text;
  const parts = text.split(REFERENCE);
  for (const lender of lenders) {
    const loans = lender();
    const whole = parts.map((part, at) => (at % 2 ? loans.get(part) : part));
    if (whole.includes(undefined)) continue;
    requireSizeWithinLimit(whole.reduce((sum, part = "") => sum + part.length, 0));
    return whole.join("");
  }
  return undefined;
}
