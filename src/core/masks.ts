import { messageOf, ToolError } from "./errors.js";
import { isObject, type Json, type JsonObject } from "./json.js";
import { editTraceField, splitPath, TRACE_FIELDS } from "./paths.js";
import { MIN_SECRET_LENGTH, SECRET_REPLACEMENT, VENDOR_KEY } from "./secrets.js";
import type { Trace } from "./trace.js";

export interface Mask {
  /** A dotted path into the trace. It runs through arrays, or picks an item by its index. */
  field: string;
  /** What to remove from that field, and from every other. With none, the whole field goes. */
  pattern?: string | RegExp;
  /** Default: `<masked>`. */
  replacement?: string;
}

/** The masks of a suite, applied to one trace. */
export interface Masking {
  /** The trace, masked. It is the very same object if nothing had to go. */
  readonly trace: Trace;
  /** Removes from any other text what was removed from the trace, and any credential. */
  text(text: string): string;
  /** The same for every string and key of a value. Numbers are left alone. */
  json(value: Json): Json;
  /** The masks that removed something, by their replacement. */
  readonly applied: readonly Mask[];
  /** Whether the built-in scrubber has removed a credential so far. */
  scrubbed(): boolean;
}

export const DEFAULT_REPLACEMENT = "<masked>";

/** A shorter value is removed from other fields only where it stands alone, so that a masked `7` spares `1972`. */
const SHORT_VALUE = 4;

/** The trace's own words and numbers, which no mask may damage. */
const STRUCTURE = new Set([
  ...["case_name", "suite_name", "run_id", "created_at", "timestamp", "simulated_user", "sha256"],
  ...["provider", "model", "response_model", "finish_reason", "role", "name", "kind", "status", "id", "tool_call_id"],
]);
const CONTAINERS = new Set(["llm_calls", "tool_calls", "input_messages", "turns", "coding", "changes"]);

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

function compile(pattern: string | RegExp): RegExp {
  if (typeof pattern === "string") return new RegExp(pattern, "g");
  return new RegExp(pattern.source, `${pattern.flags.replace(/[gy]/g, "")}g`);
}

/** Throws unless a path can reach something, since a mistyped mask would leak without a word. */
export function checkField(field: unknown, what: string): void {
  const path = typeof field === "string" ? splitPath(field) : [];
  if (TRACE_FIELDS.includes(path[0] ?? "") && !path.includes("")) return;
  const starts = "input, output, llm_calls, tool_calls, error or metadata";
  throw new ToolError(`${what} ${JSON.stringify(field)} must be a dotted path that starts with ${starts}`);
}

export function checkMask(mask: Mask): void {
  checkField(mask?.field, "the mask's field");
  const { pattern, replacement = DEFAULT_REPLACEMENT } = mask;
  if (typeof replacement !== "string") throw new ToolError(`the replacement of mask '${mask.field}' must be a string`);
  if (pattern === undefined) return;
  try {
    compile(pattern);
  } catch (error) {
    throw new ToolError(`the pattern of mask '${mask.field}' is no regular expression: ${messageOf(error)}`);
  }
}

/** Masks a trace, and scrubs it of vendor keys and of the given credentials. Masking it again changes nothing. */
export function maskTrace(raw: Trace, masks: readonly Mask[], credentials: Iterable<string>): Masking {
  const replacements = [SECRET_REPLACEMENT, ...masks.map((mask) => mask.replacement ?? DEFAULT_REPLACEMENT)];
  const removed = new Map<string, string>();
  const remove = (value: string, replacement: string): void => {
    // The value may also stand inside JSON text, such as a tool's result.
    for (const form of [value, JSON.stringify(value).slice(1, -1)])
      if (!removed.has(form)) removed.set(form, replacement);
  };
  for (const value of credentials) if (value.length >= MIN_SECRET_LENGTH) remove(value, SECRET_REPLACEMENT);

  let trace = raw;
  const applied: Mask[] = [];
  for (const mask of masks) {
    const replacement = mask.replacement ?? DEFAULT_REPLACEMENT;
    const edited = applyMask(trace, mask, replacements, (value) => remove(value, replacement));
    if (edited !== trace) applied.push(mask);
    trace = edited;
  }

  let scrubbed = false;
  const known = removed.size === 0 ? undefined : literalPattern([...removed.keys()], replacements);
  const text = (given: string): string => {
    const replaceKnown = (match: string): string => {
      const replacement = removed.get(match);
      scrubbed ||= replacement === SECRET_REPLACEMENT;
      return replacement ?? match;
    };
    const masked = known ? given.replace(known, replaceKnown) : given;
    if (masked.length < MIN_SECRET_LENGTH) return masked;
    return masked.replace(VENDOR_KEY, () => {
      scrubbed = true;
      return SECRET_REPLACEMENT;
    });
  };
  return {
    trace: mapContent(trace, (value) => mapText(value, text, known !== undefined)) as Trace,
    text,
    json: (value) => mapText(value, text, false),
    applied,
    scrubbed: () => scrubbed,
  };
}

/** Applies the patterns themselves to text outside any trace, such as a log, which may hold what no field does. */
export function maskPatterns(text: string, masks: readonly Mask[]): string {
  let masked = text;
  for (const { pattern, replacement = DEFAULT_REPLACEMENT } of masks) {
    if (pattern !== undefined) masked = masked.replace(compile(pattern), (match) => match && replacement);
  }
  return masked;
}

function applyMask(trace: Trace, mask: Mask, replacements: string[], found: (value: string) => void): Trace {
  const replacement = mask.replacement ?? DEFAULT_REPLACEMENT;
  const last = splitPath(mask.field).findLast((segment) => !/^\d+$/.test(segment)) ?? "";
  const isContainer = CONTAINERS.has(last);
  const pattern = mask.pattern === undefined ? undefined : compile(mask.pattern);
  const earlier = new RegExp(`(${replacements.filter(Boolean).map(escapeRegExp).join("|")})`);
  const replaceMatch = (match: string): string => {
    if (match === "") return match;
    found(match);
    return replacement;
  };
  const maskText = (text: string, matcher: RegExp): string =>
    text
      .split(earlier)
      .map((piece, at) => (at % 2 === 1 ? piece : piece.replace(matcher, replaceMatch)))
      .join("");
  const maskValue = (value: Json): Json => {
    if (pattern) return mapText(value, (text) => maskText(text, pattern), true);
    if (value === null) return value;
    for (const leaf of leavesOf(value)) if (leaf.length >= SHORT_VALUE && leaf !== replacement) found(leaf);
    return replacement;
  };
  return editTraceField(trace, mask.field, (value) => (isContainer ? mapContent(value, maskValue) : maskValue(value)));
}

function leavesOf(value: Json): string[] {
  if (typeof value === "object") return value === null ? [] : Object.values(value).flatMap(leavesOf);
  return typeof value === "boolean" ? [] : [String(value)];
}

function literalPattern(values: string[], replacements: string[]): RegExp {
  const longestFirst = values.sort((a, b) => b.length - a.length);
  const alternatives = longestFirst.map((value) =>
    value.length < SHORT_VALUE ? `(?<![A-Za-z0-9])${escapeRegExp(value)}(?![A-Za-z0-9])` : escapeRegExp(value),
  );
  // Replacements are matched too, and put back, so that no value is found inside one.
  return new RegExp([...alternatives, ...replacements.filter(Boolean).map(escapeRegExp)].join("|"), "g");
}

/** Maps the text of a value, keys included. What doesn't change is shared with the original. */
function mapText(value: Json, map: (text: string) => string, numbersToo: boolean): Json {
  if (typeof value === "string") return map(value);
  if (typeof value === "number" && numbersToo) {
    const mapped = map(String(value));
    return mapped === String(value) ? value : mapped;
  }
  if (Array.isArray(value)) return mapItems(value, (item) => mapText(item, map, numbersToo));
  return isObject(value) ? mapEntries(value, map, (item) => mapText(item, map, numbersToo)) : value;
}

/** Maps what users, agents and models put into a trace, or into a part of one, and leaves its structure. */
function mapContent(part: Json, map: (content: Json) => Json, done = new Map<Json, Json>()): Json {
  if (Array.isArray(part)) return mapItems(part, (item) => mapContent(item, map, done));
  if (!isObject(part)) return part;
  const mapField = (value: Json, key: string): Json => {
    if (CONTAINERS.has(key)) return mapContent(value, map, done);
    if (STRUCTURE.has(key) || typeof value === "boolean") return value;
    const isFigure = typeof value === "number" && /_(tokens|usd|ms|call)$/.test(key);
    return isFigure ? value : map(value);
  };
  if (!done.has(part)) done.set(part, mapEntries(part, String, mapField));
  return done.get(part) as Json;
}

function mapItems(items: Json[], map: (item: Json) => Json): Json[] {
  const mapped = items.map(map);
  return mapped.every((item, at) => item === items[at]) ? items : mapped;
}

function mapEntries(
  object: JsonObject,
  mapKey: (key: string) => string,
  map: (value: Json, key: string) => Json,
): Json {
  let changed = false;
  const entries = Object.entries(object).map(([key, value]): [string, Json] => {
    const entry: [string, Json] = [mapKey(key), map(value, key)];
    changed ||= entry[0] !== key || entry[1] !== value;
    return entry;
  });
  return changed ? Object.fromEntries(entries) : object;
}
