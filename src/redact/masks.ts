import { types } from "node:util";
import * as v from "valibot";
import type { Mask, Masking } from "../core/mask.js";
import { buildTrace, type Trace, type VolatileValue } from "../core/trace.js";
import { hasDescribedBytes } from "../platform/described-bytes.js";
import { HarnessError, messageOf } from "../platform/errors.js";
import { asText, type Json } from "../platform/json.js";
import { optionsOf, TEXT, validate, within } from "../platform/schema.js";
import { escapeRegExp } from "../platform/text.js";
import { placesInBytes, withoutPadding, withoutRevealingDigests } from "./binary.js";
import { CALL_FIELDS, editTraceField, isFreeForm, splitPath, TRACE_FIELDS, userKeyOf } from "./field-paths.js";
import { hiddenAlike } from "./hidden-values.js";
import { Scrubber } from "./scrubber.js";
import { isDistinctive, MIN_SECRET_LENGTH } from "./secret-names.js";
import { mergeSpans, replaceSpans, SECRET_REPLACEMENT, type Span } from "./spans.js";
import { CONTAINERS, leavesOf, mapContent, mapLeaves, mapText, NUMERIC_FIELD } from "./trace-content.js";

export const DEFAULT_REPLACEMENT = "<masked>";

/** A shorter value is removed from other fields only where it stands alone, so that a masked `7` spares `1972`. */
const SHORT_VALUE_LENGTH = 4;

/** These stand where a variable was not set, or where a short secret was overwritten in binary data. */
const LEFT_BY_NO_SECRET = /^(?:undefined|null|None|~*)$/;

const MOST_PASSES = 4;

/** Fields that must stay objects or lists, so that a mask takes the values inside them. */
const STRUCTURED_FIELDS = new Set([
  "metadata",
  "parameters",
  "tools",
  "provider_tools",
  "unconfirmed_tools",
  "skills_used",
  "options",
  "inputs_loaded",
  "inputs_compared",
]);

export function compilePattern(pattern: string | RegExp): RegExp {
  if (typeof pattern === "string") return new RegExp(pattern, "g");
  return new RegExp(pattern.source, `${pattern.flags.replace(/[gy]/g, "")}g`);
}

/** Throws unless a path can reach something, since a mistyped mask would leak in silence. */
export function checkField(field: unknown, what: string): void {
  const path = typeof field === "string" ? splitPath(field) : [];
  const [part] = path.slice(1).filter((segment) => !/^(\d+|\*)$/.test(segment));
  const parts = CALL_FIELDS[path[0] ?? ""];
  if (parts && part && !parts.includes(part)) {
    throw new HarnessError(`${what} ${JSON.stringify(field)} reaches nothing: ${path[0]} have ${parts.join(", ")}`);
  }
  if (path[0] === "http_calls" && /^\d+$/.test(path[1] ?? ""))
    throw new HarnessError(
      `${what} ${JSON.stringify(field)} picks a request by its index, which replay can't know. Leave the index out`,
    );
  if (TRACE_FIELDS.includes(path[0] ?? "") && !path.includes("")) return;
  const starts = "input, output, llm_calls, tool_calls, error or metadata";
  throw new HarnessError(`${what} ${JSON.stringify(field)} must be a dotted path that starts with ${starts}`);
}

export const PATTERN = v.union([TEXT, v.custom(types.isRegExp)], "text or a regular expression");
const MASK = optionsOf({ pattern: PATTERN, replacement: TEXT }, { field: TEXT });

export function checkMask(mask: Mask): void {
  within("a mask", () => validate(MASK, mask));
  checkField(mask.field, "the mask's field");
  if (NUMERIC_FIELD.test(lastKeyOf(mask.field)) && !isFreeForm(splitPath(mask.field))) {
    throw new HarnessError(
      `'${mask.field}' is a figure, which can't be masked and never makes a case changed. Remove that mask`,
    );
  }
  if (mask.pattern !== undefined) checkPattern(mask.pattern, `the pattern of mask '${mask.field}'`);
}

export function checkPattern(pattern: string | RegExp, what: string): void {
  try {
    compilePattern(pattern);
  } catch (error) {
    throw new HarnessError(`${what} is no regular expression: ${messageOf(error)}`);
  }
}

/**
 * Masks a trace, and scrubs it of the given credentials and of those that it gives away itself. Masking it again changes
 * nothing. `recorded` is the trace that this one replays, whose hidden values stay hidden whatever stands there now.
 */
export function maskTrace(raw: Trace, masks: readonly Mask[], credentials: Iterable<string>, recorded?: Json): Masking {
  const replacements = [SECRET_REPLACEMENT, ...masks.map((mask) => mask.replacement ?? DEFAULT_REPLACEMENT)];
  const given = [...credentials];
  const scrubber = new Scrubber(given, replacements);
  const removed = new Map<string, string>();
  const remove = (value: string, replacement: string): void => {
    // The value may also stand inside JSON text, such as a tool's result, or inside a link.
    for (const form of [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())])
      if (!removed.has(form)) removed.set(form, replacement);
  };

  let trace = raw;
  const applied: Mask[] = [];
  const rules = { replacements, scrubber };
  for (const mask of raw.error === null ? masks : masks.flatMap(withMasksForCrashedTrial)) {
    const replacement = mask.replacement ?? DEFAULT_REPLACEMENT;
    const edited = applyMask(trace, mask, rules, (value) => remove(value, replacement));
    if (edited !== trace) applied.push(mask);
    trace = edited;
  }
  // A request may hold a value that reached no other field. One found only there is not looked for elsewhere.
  for (const mask of raw.http_calls?.length ? masks.filter(isForAllOfAPart) : []) {
    for (const part of ["url", "body", "error"])
      trace = applyMask(trace, { ...mask, field: `http_calls.${part}` }, rules, () => {});
  }

  let scrubbed = false;
  const known = removed.size === 0 ? undefined : literalPattern([...removed.keys()], replacements);
  const maskedIn = (text: string): Span[] =>
    [...(known ? text.matchAll(known) : [])].flatMap(({ 0: match, index: start }) =>
      removed.has(match) ? { start, end: start + match.length, replacement: removed.get(match) } : [],
    );
  // Where a masked value and a secret overlap, the one that starts first names both, and the mask wins a tie.
  const edit = (text: string, secrets: Span[]): string => {
    if (!known && secrets.length === 0) return withoutPadding(text, replacements);
    const edited = replaceSpans(text, maskedIn(text).concat(secrets), (_, { replacement = SECRET_REPLACEMENT }) => {
      scrubbed ||= replacement.includes(SECRET_REPLACEMENT);
      return replacement;
    });
    return withoutPadding(edited, replacements);
  };
  const findInBytes = (bytes: string): Span[] =>
    [...removed]
      .flatMap(([value, replacement]) =>
        value.length < SHORT_VALUE_LENGTH ? [] : placesInBytes(bytes, value, replacement),
      )
      .concat(scrubber.findInBytes(bytes));
  const json = (value: Json, numbersToo = false): Json => {
    const kept = hasDescribedBytes() ? withoutRevealingDigests(value, findInBytes) : value;
    scrubbed ||= kept !== value;
    return scrubber.json(kept, edit, numbersToo);
  };
  const maskContent = (value: Json, key: string): Json => {
    if (key !== "volatile" || !value) return json(value, known !== undefined);
    // A value that a newer mask hides is no longer in the trace, so it needs no entry.
    const entries = value as VolatileValue[];
    const kept = entries.filter((entry) => json(entry) === entry);
    return kept.length === entries.length ? value : kept;
  };
  // A weak password, such as `postgres`, must not take a tool's name with it.
  const maskLabel = (label: string): string => {
    if (label.length < MIN_SECRET_LENGTH) return label;
    const isWhole = scrubber.find(label).some(({ start, end }) => end - start === label.length);
    scrubbed ||= isWhole;
    return isWhole ? SECRET_REPLACEMENT : label;
  };
  const isSecret = (value: string): boolean => {
    const isAccepted =
      LEFT_BY_NO_SECRET.test(value) || given.includes(value) || (isDistinctive(value) && !/[\s"<]/.test(value));
    if (isAccepted) scrubber.add(value);
    return isAccepted;
  };
  const stored = recorded && mapContent(recorded, withoutScrubbed) !== recorded ? recorded : undefined;
  let clean = scrubber.untilSettled(() => {
    const whole = mapContent(trace, maskContent, maskLabel);
    return stored ? hiddenAlike(stored, whole, isSecret) : whole;
  });
  // Removing one secret can bare another's name, and a stored trace must not change when it is masked again.
  for (let [pass, before] = [0, trace as Json]; scrubbed && clean !== before && pass < MOST_PASSES; pass++)
    [before, clean] = [clean, mapContent(clean, maskContent)];
  return {
    trace: clean as Trace,
    text: (text) => scrubber.untilSettled(() => edit(text, scrubber.find(text))),
    json: (value, numbersToo) => scrubber.untilSettled(() => json(value, numbersToo)),
    withoutSplit: (text) => replaceSpans(text, scrubber.findSplit(text)),
    findInBytes,
    applied,
    secrets: scrubber.removed,
    scrubbed: () => scrubbed,
  };
}

const withoutScrubbed = (content: Json): Json => (asText(content).includes(SECRET_REPLACEMENT) ? null : content);

/** Returns the masking for text that belongs to no trace. */
export function maskingOf(credentials: Iterable<string>): Masking {
  return maskTrace(buildTrace({ suite_name: "", case_name: "" }), [], credentials);
}

/** A pattern for one of the user's own keys, such as the digits of a date, would match far too much elsewhere. */
export function isForAllOfAPart({ field, pattern }: Mask): boolean {
  const path = splitPath(field);
  return pattern !== undefined && path[0] !== "http_calls" && userKeyOf(path) === undefined;
}

/** A crashed trial has no output, so a pattern for the output also applies to replies, tool results and the error. */
function withMasksForCrashedTrial(mask: Mask): Mask[] {
  if (mask.pattern === undefined || splitPath(mask.field)[0] !== "output") return [mask];
  return [mask, ...["llm_calls.output_text", "tool_calls.result", "error"].map((field) => ({ ...mask, field }))];
}

/** Applies the patterns themselves to text outside any trace, such as a log, which may hold what no field does. */
export function maskPatterns(text: string, masks: readonly Mask[]): string {
  let masked = text;
  for (const { pattern, replacement = DEFAULT_REPLACEMENT } of masks) {
    if (pattern !== undefined) masked = masked.replace(compilePattern(pattern), (match) => match && replacement);
  }
  return masked;
}

function applyMask(
  trace: Trace,
  mask: Mask,
  { replacements, scrubber }: { replacements: string[]; scrubber: Scrubber },
  found: (value: string) => void,
): Trace {
  const replacement = mask.replacement ?? DEFAULT_REPLACEMENT;
  const pattern = mask.pattern === undefined ? undefined : compilePattern(mask.pattern);
  const earlier = new RegExp(replacements.filter(Boolean).map(escapeRegExp).join("|"), "g");
  const maskMatches = (text: string, matcher: RegExp): string => {
    const done = [...text.matchAll(earlier)];
    let masked = "";
    let copied = 0;
    let next = 0;
    let secrets: Span[] | undefined;
    for (const { 0: match, index } of text.matchAll(matcher)) {
      const endOf = (at: number): number => (done[at]?.index ?? Number.POSITIVE_INFINITY) + (done[at]?.[0].length ?? 0);
      while (endOf(next) < index + match.length) next++;
      // A match inside an earlier replacement is skipped, or masking twice would give another result.
      if (match === "" || (done[next]?.index ?? Number.POSITIVE_INFINITY) <= index) continue;
      // So is a part of a secret, since the scrubber would not know the rest.
      secrets ??= mergeSpans(scrubber.find(text)).reverse();
      while ((secrets.at(-1)?.end ?? Number.POSITIVE_INFINITY) < index + match.length) secrets.pop();
      const { start = Number.POSITIVE_INFINITY, end = 0 } = secrets.at(-1) ?? {};
      if (start <= index && end - start > match.length) continue;
      found(match);
      masked += text.slice(copied, index) + replacement;
      copied = index + match.length;
    }
    return masked + text.slice(copied);
  };
  const maskWhole = (value: Json): Json => {
    if (value === null) return value;
    for (const leaf of leavesOf(value)) if (leaf.length >= SHORT_VALUE_LENGTH && leaf !== replacement) found(leaf);
    return replacement;
  };
  const maskField = (value: Json, key: string): Json => {
    if (pattern) return mapText(value, (text) => maskMatches(text, pattern), true);
    return STRUCTURED_FIELDS.has(key) ? mapLeaves(value, maskWhole) : maskWhole(value);
  };
  const key = lastKeyOf(mask.field);
  const path = splitPath(mask.field);
  const isOwn = !isFreeForm(path.slice(0, path.lastIndexOf(key)));
  return editTraceField(trace, mask.field, (value) =>
    isOwn && CONTAINERS.has(key) ? mapContent(value, maskField) : maskField(value, isOwn ? key : ""),
  );
}

function lastKeyOf(field: string): string {
  return splitPath(field).findLast((segment) => !/^(\d+|\*)$/.test(segment)) ?? "";
}

function literalPattern(values: string[], replacements: string[]): RegExp {
  const longestFirst = values.sort((a, b) => b.length - a.length);
  const alternatives = longestFirst.map((value) =>
    value.length < SHORT_VALUE_LENGTH ? `(?<![A-Za-z0-9])${escapeRegExp(value)}(?![A-Za-z0-9])` : escapeRegExp(value),
  );
  // Replacements are matched too, and put back, so that no value is found inside one.
  return new RegExp([...alternatives, ...replacements.filter(Boolean).map(escapeRegExp)].join("|"), "g");
}
