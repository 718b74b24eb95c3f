// The JSON report's schema, from which its types and schemas/report.schema.json are derived. No command loads it.

import * as v from "valibot";
import { CASE_NAME, COUNT } from "../core/baseline.js";
import { SUITE_TEST } from "../core/run.js";
import { TRACE } from "../core/trace.js";
import {
  BOOLEAN,
  JSON_VALUE,
  listOf,
  numberFrom,
  OBJECT,
  OBJECTS,
  oneOf,
  STRINGS,
  TEXT,
  wholeNumber,
} from "../platform/schema.js";
import { JSON_REVIEW } from "./json-review.js";

const TALLY = wholeNumber(0);
const SHARE = numberFrom(0, 1);
const FIGURE = v.nullable(v.number());
const TEXT_OR_NULL = v.nullable(TEXT);
const OUTCOMES = ["regression", "fail", "error", "flaky", "changed", "new", "fixed", "skipped", "pass"] as const;

export const JSON_TRACE = v.pipe(
  v.object({ ...TRACE.entries, llm_calls: OBJECTS }),
  v.description("As in a baseline file: a prompt refers to the messages that an earlier one had."),
);

export const JSON_GRADER_RESULT = v.object({
  /** This is null where the assertion was not measured. */
  passed: v.nullable(BOOLEAN),
  grader_name: TEXT,
  reason: TEXT,
  metadata: OBJECT,
  grader_id: TEXT,
  status: oneOf(["pass", "fail", "error", "not_measured"]),
  score: FIGURE,
  /** The grader only reports, and never fails the case. */
  warning: BOOLEAN,
});
export type JsonGraderResult = v.InferOutput<typeof JSON_GRADER_RESULT>;

const COUNTS = v.object({
  ...COUNT.entries,
  unscored: TALLY,
  /** Wilson's 95% interval of the pass rate. */
  interval_95: v.nullable(v.object({ low: SHARE, high: SHARE })),
  /** By k, up to 10: the chance that k trials all pass. */
  pass_hat_k: v.record(v.string(), SHARE),
  /** The baseline's count, if it holds several trials. */
  recorded: v.nullable(COUNT),
});
/** The counts of scored trials, which never include a replay. */
export type JsonCounts = v.InferOutput<typeof COUNTS>;

const CALL_COUNTS = { replayed_calls: TALLY, live_calls: TALLY };
const MISS = v.object({
  summary: TEXT,
  recorded: TEXT,
  requested: TEXT,
  ...v.entriesFromList(["held", "write", "edit"], v.optional(v.literal(true))),
});

export const JSON_TRIAL = v.object({
  index: TALLY,
  status: oneOf(["pass", "fail", "unscored"]),
  trace: JSON_TRACE,
  grader_results: listOf(JSON_GRADER_RESULT),
  /** What went wrong in agentprdiff or its services, rather than in the agent. */
  fault: TEXT_OR_NULL,
  replay: v.nullable(v.object({ ...CALL_COUNTS, saved_usd: FIGURE, miss: v.optional(MISS) })),
  judge_cost_usd: FIGURE,
  logs: TEXT,
});
export type JsonTrial = v.InferOutput<typeof JSON_TRIAL>;

const ASSERTION_CHANGE = v.object({
  ...v.entriesFromList(["grader_name", "grader_id", "current_reason"], TEXT),
  ...v.entriesFromList(["baseline_passed", "current_passed"], v.nullable(BOOLEAN)),
  ...v.entriesFromList(["baseline_count", "current_count"], v.nullable(COUNT)),
});

const REQUEST_CHANGE = v.object({
  /** The method and the address, without the query. */
  request: TEXT,
  status: oneOf(["changed", "added", "removed", "moved"]),
  tool: TEXT_OR_NULL,
  /** A field that only one side has lacks the other. */
  fields: listOf(v.object({ path: TEXT, before: v.optional(JSON_VALUE), after: v.optional(JSON_VALUE) })),
});
export type JsonRequestChange = v.InferOutput<typeof REQUEST_CHANGE>;

export const JSON_DELTA = v.object({
  ...CASE_NAME.entries,
  ...v.entriesFromList(["baseline_exists", "tool_sequence_changed", "output_changed"], BOOLEAN),
  assertion_changes: listOf(ASSERTION_CHANGE),
  ...v.entriesFromList(["cost_delta_usd", "latency_delta_ms", "steps_delta"], FIGURE),
  ...v.entriesFromList(["prompt_tokens_delta", "completion_tokens_delta"], FIGURE),
  ...v.entriesFromList(["baseline_tool_sequence", "current_tool_sequence"], STRINGS),
  /** This is null where the requests of either side are unknown. */
  request_changes: v.nullable(listOf(REQUEST_CHANGE)),
  /** A unified diff, or empty. */
  output_diff: TEXT,
  ...v.entriesFromList(["current_error", "baseline_error"], TEXT_OR_NULL),
});
/** A figure of null is unknown or not measured. */
export type JsonDelta = v.InferOutput<typeof JSON_DELTA>;

export const JSON_CASE = v.object({
  ...CASE_NAME.entries,
  outcome: oneOf(OUTCOMES),
  /** The case makes `check` exit 1. */
  regressed: BOOLEAN,
  summary: TEXT,
  ...v.entriesFromList(["first_divergence", "changed_write", "changed_action", "other_write", "file"], TEXT_OR_NULL),
  /** The changes that a reason alone doesn't cover: since the merge base or, for `record`, the last baseline. */
  blocking_changes: listOf(
    v.object({
      kind: oneOf(["write", "failure", "loosening", "missing"]),
      change: TEXT,
      accepted_reason: TEXT_OR_NULL,
    }),
  ),
  /** What can be done about a write that was held back. */
  ways_on: TEXT_OR_NULL,
  /** The trace of the trial that explains the outcome, or null if none ran. */
  trace: v.nullable(JSON_TRACE),
  grader_results: listOf(JSON_GRADER_RESULT),
  /** This is null for `record`. */
  delta: v.nullable(JSON_DELTA),
  counts: COUNTS,
  /** The trials that the gate held it to, from its baseline and `runs` earlier runs. It is null if it was not gated. */
  evidence: v.nullable(v.object({ passed: TALLY, trials: TALLY, runs: TALLY, since: TEXT_OR_NULL })),
  /** When the earlier runs began in which it already looked worse. */
  worse_since: TEXT_OR_NULL,
  /** The `index` of the trial that `trace`, `grader_results` and `delta` belong to. */
  shown_trial: v.nullable(TALLY),
  trials: listOf(JSON_TRIAL),
  /** What `record` did with the baseline file. */
  written: v.nullable(oneOf(["created", "updated", "unchanged", "moved", "kept"])),
  /** The names that its baseline had, if the case or its suite was renamed. */
  renamed_from: v.nullable(v.object({ suite_name: TEXT, case_name: TEXT })),
  ...v.entriesFromList(["accepted_reason", "skipped_reason", "problem"], TEXT_OR_NULL),
});
export type JsonCase = v.InferOutput<typeof JSON_CASE>;

const STOP = v.object({ cause: oneOf(["bail", "interrupt", "limit", "fault", "unfinished"]), message: TEXT });

export const JSON_REPORT = v.object({
  format_version: v.literal(1),
  suite: v.pipe(TEXT, v.description("The suites' names, joined by commas.")),
  suites: STRINGS,
  mode: oneOf(["record", "check"]),
  summary: v.object({
    ...v.entriesFromList(["cases_total", "cases_passed", "cases_regressed"], TALLY),
    has_regression: BOOLEAN,
    /** The verdict in a few words. */
    headline: TEXT,
    outcomes: v.object(v.entriesFromList(OUTCOMES, TALLY)),
  }),
  exit_code: v.picklist([0, 1, 2, 130]),
  run_id: TEXT,
  commit: TEXT_OR_NULL,
  started_at: TEXT,
  duration_ms: v.number(),
  /** From `--base`: the ref, and its merge base. */
  base: v.nullable(v.object({ ref: TEXT, commit: TEXT })),
  /** From `--model`. */
  model: TEXT_OR_NULL,
  shard: v.nullable(v.object({ index: TALLY, count: TALLY })),
  cost: v.object(v.entriesFromList(["agent_usd", "judges_usd", "replay_saved_usd"], FIGURE)),
  replay: v.object({ mode: oneOf(["live", "replay", "replay-or-live"]), ...CALL_COUNTS }),
  suite_test: v.nullable(SUITE_TEST),
  /** What the verdict rests on, and what the run added to the history. */
  evidence: v.object({
    summary: TEXT_OR_NULL,
    alpha: SHARE,
    cases_added: TALLY,
    /** Why none of its trials is evidence. */
    left_out: TEXT_OR_NULL,
    problems: STRINGS,
  }),
  stopped: v.nullable(STOP),
  problems: STRINGS,
  notes: STRINGS,
  obsolete: listOf(CASE_NAME),
  removed: listOf(
    v.object({
      ...CASE_NAME.entries,
      ...v.entriesFromList(["assertion", "allowance", "change", "accepted_reason"], TEXT_OR_NULL),
      ...v.entriesFromList(["writes", "assertions"], listOf(TEXT)),
    }),
  ),
  /** What changed, by cause and effect. */
  review: JSON_REVIEW,
  cases: listOf(JSON_CASE),
});
/** What `--json-out` writes. Keys may be added within a `format_version`; none is removed or changes its meaning. */
export type JsonReport = v.InferOutput<typeof JSON_REPORT>;
