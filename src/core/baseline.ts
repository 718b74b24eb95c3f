import * as v from "valibot";
import type { JsonObject } from "../platform/json.js";
import { AMOUNT, BOOLEAN, JSON_VALUE, listOf, oneOf, STRINGS, TEXT, wholeNumber } from "../platform/schema.js";
import type { Trace } from "./trace.js";

/** The version that this release writes into baselines, recordings and runs, and the newest that it reads. */
export const FORMAT_VERSION = 1;

/** The most trials of one case. */
export const MAX_TRIALS = 1000;

export const COUNT = v.object({ passed: wholeNumber(0, MAX_TRIALS), trials: wholeNumber(0, MAX_TRIALS) });
export type Count = v.InferOutput<typeof COUNT>;

/** An object that counts some trials and their passes, and has further fields. */
function withCount<Entries extends v.ObjectEntries>(entries: Entries) {
  const counted = v.object({ ...entries, ...COUNT.entries, trials: wholeNumber(1, MAX_TRIALS) });
  const isPossible = (count: object): boolean => (count as Count).passed <= (count as Count).trials;
  return v.pipe(
    counted,
    v.check<v.InferOutput<typeof counted>, string>(isPossible, "a count with no more passes than trials"),
  );
}

export const RECORDED_VERDICT = v.object({ id: TEXT, name: TEXT, passed: v.nullable(BOOLEAN) });
/** How an assertion fared on the stored trace. `passed` is null where it could not be measured. */
export type RecordedVerdict = v.InferOutput<typeof RECORDED_VERDICT>;

export const JUDGEMENT = v.object({
  /** A fingerprint of the kind of question, its rubric and the judged text. */
  key: TEXT,
  judge: TEXT,
  rubric: TEXT,
  verdict: JSON_VALUE,
  reason: TEXT,
});
/** A judge's answer, kept so that the same text is never judged twice. */
export type Judgement = v.InferOutput<typeof JUDGEMENT>;

const TOOL_PATH = withCount({
  tools: STRINGS,
  /** For each distinct passing trial, the fingerprints of its calls' arguments, joined by spaces. */
  arguments: STRINGS,
});
/** A sequence of tool names that recorded trials took. */
export type ToolPath = v.InferOutput<typeof TOOL_PATH>;

const SPREAD = v.object({ min: AMOUNT, mean: AMOUNT, max: AMOUNT });
export type Spread = v.InferOutput<typeof SPREAD>;

const METRICS = ["cost_usd", "tokens", "steps", "latency_ms"] as const;
export type Metric = (typeof METRICS)[number];

const PART = oneOf(["opening", "model", "system", "messages", "replies", "arguments", "results", "output", "files"]);
export type BehaviourPart = v.InferOutput<typeof PART>;

export const NOISE = withCount({
  /** The counts of each assertion, by its id. */
  assertions: v.record(v.string(), withCount({}), "an object"),
  paths: listOf(TOOL_PATH),
  /** Fingerprints of the distinct outputs of passing trials. */
  outputs: STRINGS,
  /** The parts of behaviour that differed between trials, and so make no case `changed`. */
  varied: listOf(PART, "a list of strings"),
  spread: v.object(v.entriesFromList(METRICS, v.optional(SPREAD))),
});
/** What varied between the trials of one `record`. */
export type Noise = v.InferOutput<typeof NOISE>;

/** A baseline in memory, with every prompt in full. */
export type Baseline = {
  trace: Trace;
  /** Null for a file of the Python tool. */
  format_version: number | null;
  /** The trace format that `import` made it from. */
  imported_from?: string;
  verdicts: RecordedVerdict[];
  judgements: Judgement[];
  /** The masks, ignored paths, warnings and failure rules that it was recorded under. */
  allowances?: string[];
  /** Only where several trials were recorded. */
  noise?: Noise;
  /** Why this trace was accepted, from `--reason`. */
  reason?: string;
  /** Top-level keys that this release doesn't know. They survive a rewrite. */
  unknown: JsonObject;
};

/** A trial's model responses and tool results, masked. Only src/capture looks inside. */
export type Recording = JsonObject;

export const CASE_NAME = v.object({ suite_name: TEXT, case_name: TEXT });
export type CaseName = v.InferOutput<typeof CASE_NAME>;

export function fullName(name: CaseName): string {
  return `${name.suite_name}/${name.case_name}`;
}

/** Another tool recorded it. It has no verdicts, and what that tool could not record is unknown rather than changed. */
export function isForeign(baseline: Baseline): boolean {
  return baseline.format_version === null || baseline.imported_from !== undefined;
}

/** A foreign trace with no model call may only mean that its tool was shown none. */
export function missedModelCalls(foreign: Trace, current: Trace): boolean {
  return foreign.llm_calls.length === 0 && current.llm_calls.length > 0;
}
