import type { Message, Trace } from "../core/trace.js";
import { asText, isObject, type Json, type JsonObject, parseEmbeddedJson } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { editElements, editXmlField } from "./xml-fields.js";

/** Returns a value's replacement, or `undefined` to remove it. */
export type Edit = (value: Json) => Json | undefined;

export const TRACE_FIELDS: readonly string[] = [
  ...["input", "output", "llm_calls", "tool_calls", "http_calls", "error", "metadata", "turns", "coding"],
  ...["total_cost_usd", "total_latency_ms", "total_prompt_tokens", "total_completion_tokens", "run_id", "created_at"],
];

export const CALL_FIELDS: Readonly<Record<string, readonly string[]>> = {
  tool_calls: ["name", "arguments", "result", "latency_ms", "error"],
  http_calls: ["url", "body", "status", "error", "response"],
  llm_calls: [
    ...["provider", "model", "input_messages", "output_text", "tool_calls"],
    ...["parameters", "tools", "provider_tools", "unconfirmed_tools", "reasoning", "error"],
    ...["prompt_tokens", "completion_tokens", "cost_usd", "latency_ms", "timestamp", "response_model", "finish_reason"],
  ],
};

/** Keys below these fields are the user's own, whatever they are called. */
const FREE_FORM = new Set([
  "input",
  "output",
  "arguments",
  "result",
  "content",
  "metadata",
  "parameters",
  "tools",
  "body",
  "response",
]);

/** Whether a path has left the trace's own structure for the user's data. */
export function isFreeForm(path: readonly string[]): boolean {
  return path.some((segment) => FREE_FORM.has(segment));
}

/** Returns the last key of a path that is the user's own, such as `email` in `tool_calls.result.email`. */
export function userKeyOf(path: readonly string[]): string | undefined {
  const start = path.findIndex((segment) => FREE_FORM.has(segment));
  return start < 0 ? undefined : path.slice(start + 1).findLast((segment) => !/^(\d+|\*)$/.test(segment));
}

const isIndex = (segment: string | undefined): boolean => segment !== undefined && /^\d+$/.test(segment);

/** `tool_calls.0.result` and `tool_calls[0].result` are one path. */
export function splitPath(path: string): string[] {
  return path
    .replace(/\[(\d+)\]/g, ".$1")
    .replaceAll("[]", "")
    .split(".");
}

/**
 * Edits whatever a path reaches, and shares the rest with the original. A path runs through arrays, picks an item by
 * its index, and goes on into text that holds JSON or XML. `*` is every item, or every key of the user's data.
 */
function editPath(value: Json, path: readonly string[], edit: Edit): Json | undefined {
  // Prompts share their messages, which must stay shared and be edited once.
  const caches = path.map(() => new Map<object, Json | undefined>());
  const visit = (node: Json, depth: number): Json | undefined => {
    const cache = caches[depth];
    if (!cache) return edit(node);
    if (typeof node === "string") {
      const embedded = parseEmbeddedJson(node);
      if (embedded === undefined) return visitXml(node, depth);
      const edited = embedded && visit(embedded, depth);
      return edited === embedded ? node : stringifyJson(edited);
    }
    if (typeof node !== "object" || node === null) return node;
    if (!cache.has(node)) cache.set(node, Array.isArray(node) ? visitArray(node, depth) : visitObject(node, depth));
    return cache.get(node);
  };
  const visitXml = (text: string, depth: number): string => {
    const name = path[depth] as string;
    const editPart = (part: string): string => asText(visit(part, depth + 1) ?? "");
    if (depth === path.length - 1) return editXmlField(text, name, editPart);
    return editElements(text, name, (tag, content) =>
      parseEmbeddedJson(content) === undefined ? editPart(tag + content) : editPart(tag) + editPart(content),
    );
  };
  const visitArray = (items: Json[], depth: number): Json => {
    const picked = isIndex(path[depth]) ? Number(path[depth]) : undefined;
    const edited = items.map((item, at) => {
      if (picked === undefined) return visit(item, path[depth] === "*" ? depth + 1 : depth) ?? null;
      return at === picked ? (visit(item, depth + 1) ?? null) : item;
    });
    return edited.every((item, at) => item === items[at]) ? items : edited;
  };
  const visitObject = (object: JsonObject, depth: number): Json => {
    const key = path[depth] as string;
    let kept = object;
    for (const name of key === "*" && isFreeForm(path.slice(0, depth)) ? Object.keys(object) : [key]) {
      const child = Object.hasOwn(object, name) ? object[name] : undefined;
      const edited = child === undefined ? child : visit(child, depth + 1);
      if (edited === child) continue;
      if (kept === object) kept = { ...object };
      if (edited === undefined) delete kept[name];
      else kept[name] = edited;
    }
    return kept;
  };
  return visit(value, 0);
}

/**
 * Edits a field of a trace, and its copies: a tool's arguments also stand in the model's reply and in later prompts,
 * its result in later prompts, and a conversation's input, output and changed files in its turns.
 */
export function editTraceField(trace: Trace, field: string, edit: Edit): Trace {
  const path = splitPath(field);
  let edited = editPath(trace, path, edit) as Trace;
  if (path[0] === "input" || path[0] === "output") return editPath(edited, ["turns", ...path], edit) as Trace;
  if (path[0] === "coding" && path.length > 1) {
    // A file has another index in each turn, so there the path reaches them all.
    const inTurn = path.slice(1).map((segment) => (isIndex(segment) ? "*" : segment));
    return editPath(edited, ["coding", "turns", ...inTurn], edit) as Trace;
  }
  if (path[0] !== "tool_calls") return edited;

  const picked = isIndex(path[1]) ? trace.tool_calls[Number(path[1])] : undefined;
  const [part, ...rest] = path.slice(isIndex(path[1]) || path[1] === "*" ? 2 : 1);
  if (isIndex(path[1]) && !picked) return edited;
  if (part === "arguments") {
    const editAsked: Edit = (asked) =>
      isObject(asked) && (!picked || asked.name === picked.name) ? editPath(asked, [part, ...rest], edit) : asked;
    edited = editPath(edited, ["llm_calls", "tool_calls", "*"], editAsked) as Trace;
    return editPath(edited, ["llm_calls", "input_messages", "tool_calls", "*"], editAsked) as Trace;
  }
  if (part !== "result") return edited;
  const results = new Map<Json, Json | undefined>();
  const editResult: Edit = (message) => {
    if ((message as Message).role !== "tool") return message;
    if (!results.has(message)) results.set(message, editPath(message, ["content", ...rest], edit));
    return results.get(message);
  };
  return editPath(edited, ["llm_calls", "input_messages", "*"], editResult) as Trace;
}

export function withoutIgnored(trace: Trace, ignore: readonly string[]): Trace {
  return ignore.reduce((kept, field) => editTraceField(kept, field, () => undefined), trace);
}
