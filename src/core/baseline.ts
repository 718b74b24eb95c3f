import type { Json, JsonObject } from "../platform/json.js";
import type { Trace } from "./trace.js";

/** The version that this release writes into baselines, recordings and runs, and the newest that it reads. */
export const FORMAT_VERSION = 1;

/** The most trials of one case. */
export const MAX_TRIALS = 1000;

export type Count = { passed: number; trials: number };

/** How an assertion fared on the stored trace. `passed` is null where it could not be measured. */
export type RecordedVerdict = { id: string; name: string; passed: boolean | null };

/** A judge's answer, kept so that the same text is never judged twice. */
export type Judgement = {
  /** A fingerprint of the kind of question, its rubric and the judged text. */
  key: string;
  judge: string;
  rubric: string;
  verdict: Json;
  reason: string;
};

/** A sequence of tool names that recorded trials took. */
export type ToolPath = Count & {
  tools: string[];
  /** For each distinct passing trial, the fingerprints of its calls' arguments, joined by spaces. */
  arguments: string[];
};

export type Spread = { min: number; mean: number; max: number };
export type Metric = "cost_usd" | "tokens" | "steps" | "latency_ms";

export type BehaviourPart =
  "opening" | "model" | "system" | "messages" | "replies" | "arguments" | "results" | "output" | "files";

/** What varied between the trials of one `record`. */
export type Noise = Count & {
  /** By assertion id. */
  assertions: Record<string, Count>;
  paths: ToolPath[];
  /** Fingerprints of the distinct outputs of passing trials. */
  outputs: string[];
  /** The parts of behaviour that differed between trials, and so make no case `changed`. */
  varied: BehaviourPart[];
  spread: Partial<Record<Metric, Spread>>;
};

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

export type CaseName = { suite_name: string; case_name: string };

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
