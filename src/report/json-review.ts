// The schema of `review` in the JSON report. src/compare/review/types.ts says what each field means.
import * as v from "valibot";
import { CASE_NAME, COUNT } from "../core/baseline.js";
import { BOOLEAN, JSON_VALUE, listOf, oneOf, STRINGS, TEXT, wholeNumber } from "../platform/schema.js";

const TALLY = wholeNumber(0);
const REASON = { reason: v.optional(TEXT) };

const DIFF_LINE = v.object({
  kind: oneOf(["same", "removed", "added"]),
  spans: listOf(v.object({ text: TEXT, changed: BOOLEAN })),
});

export const JSON_TEXT_DIFF = v.object({
  hunks: listOf(v.object({ before_line: TALLY, after_line: TALLY, lines: listOf(DIFF_LINE) })),
  bounded: BOOLEAN,
});

export const JSON_VALUE_CHANGE = v.object({
  path: TEXT,
  before: v.optional(JSON_VALUE),
  after: v.optional(JSON_VALUE),
  spelled: v.optional(v.object({ before: v.optional(TEXT), after: v.optional(TEXT) })),
  diff: v.optional(JSON_TEXT_DIFF),
});

const FAILURE = v.object({
  id: TEXT,
  name: TEXT,
  known: BOOLEAN,
  warning: BOOLEAN,
  flaky: BOOLEAN,
  cases: listOf(v.object({ name: TEXT, message: TEXT, ...REASON })),
});

const PROBLEM = v.object({
  id: TEXT,
  kind: oneOf(["crash", "outage", "grader", "miss", "held", "error"]),
  title: TEXT,
  cases: listOf(v.object({ name: TEXT, message: TEXT })),
  edits: STRINGS,
  diff: v.optional(JSON_TEXT_DIFF),
});

const ACTION_CASE = v.object({
  ...v.entriesFromList(["name", "label", "text"], TEXT),
  values: listOf(JSON_VALUE_CHANGE),
  follows: listOf(v.object({ label: TEXT, text: TEXT, written: v.optional(listOf(JSON_VALUE_CHANGE)) })),
  ...REASON,
});

const ACTION = v.object({
  ...v.entriesFromList(["id", "name", "title"], TEXT),
  kind: oneOf(["write", "read", "result"]),
  step: oneOf(["tool", "request", "file", "model"]),
  change: oneOf(["changed", "added", "removed", "moved"]),
  uniform: BOOLEAN,
  within_noise: BOOLEAN,
  ...REASON,
  cases: listOf(ACTION_CASE),
});

const EDIT = v.object({
  ...v.entriesFromList(["id", "label", "title"], TEXT),
  kind: oneOf(["prompt", "tool", "model", "parameter", "skill", "instructions", "setting", "input"]),
  diff: v.optional(JSON_TEXT_DIFF),
  value: v.optional(JSON_VALUE_CHANGE),
  cases: STRINGS,
});

const TOTAL = v.object({
  metric: oneOf(["cost_usd", "tokens", "steps", "latency_ms"]),
  before: v.number(),
  after: v.number(),
  cases: TALLY,
  within_noise: BOOLEAN,
});

const REVIEWED_CASE = v.object({
  name: TEXT,
  ...CASE_NAME.entries,
  effect: oneOf(["failure", "problem", "action", "added", "removed", "noise", "wording", "edit"]),
  summary: TEXT,
  groups: STRINGS,
  ...REASON,
});

export const JSON_REVIEW = v.object({
  headline: TEXT,
  counts: v.object({
    ...v.entriesFromList(["cases", "act_differently", "act_the_same", "not_compared", "added", "removed"], TALLY),
    ...v.entriesFromList(["failed", "reworded", "edits"], TALLY),
  }),
  failures: listOf(FAILURE),
  problems: listOf(PROBLEM),
  actions: listOf(ACTION),
  edits: listOf(EDIT),
  wording: v.object({
    cases: STRINGS,
    within_noise: TALLY,
    samples: listOf(v.object({ name: TEXT, label: TEXT, diff: JSON_TEXT_DIFF })),
  }),
  totals: listOf(TOTAL),
  assertions: listOf(v.object({ name: TEXT, before: COUNT, after: COUNT, within_noise: BOOLEAN })),
  cases: listOf(REVIEWED_CASE),
});
