import * as v from "valibot";
import { type JsonObject, jsonEqual } from "../platform/json.js";
import { AMOUNT, BOOLEAN, JSON_VALUE, listOf, oneOf, STRINGS, TEXT, wholeNumber } from "../platform/schema.js";
import type { CodingRecord, LlmCall, Trace } from "./trace.js";

/** The version that this release writes into baselines, recordings and runs, and the newest that it reads. */
export const FORMAT_VERSION = 2;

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

export const RECORDED_VERDICT = v.object({
  id: TEXT,
  name: TEXT,
  passed: v.nullable(BOOLEAN),
  /** It passed for a coding agent, and fails on a workspace that has only the agent's patch. */
  needs_agent: v.optional(v.literal(true, "true")),
});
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
  /** The agent that called each tool, where the trace names any. */
  agents: v.optional(STRINGS),
  /** For each distinct passing trial, the fingerprints of its calls' arguments, joined by spaces. */
  arguments: STRINGS,
});
/** A sequence of tool names that recorded trials took. */
export type ToolPath = v.InferOutput<typeof TOOL_PATH>;

const SPREAD = v.object({ min: AMOUNT, mean: AMOUNT, max: AMOUNT });
export type Spread = v.InferOutput<typeof SPREAD>;

const METRICS = ["cost_usd", "tokens", "steps", "latency_ms"] as const;
export type Metric = (typeof METRICS)[number];

const PART = oneOf([
  "opening",
  "model",
  "system",
  "messages",
  "replies",
  "arguments",
  "results",
  "requests",
  "output",
  "files",
]);
export type BehaviourPart = v.InferOutput<typeof PART>;

const VARIED_FIELD = v.object({
  /** Fingerprints of the values that it had. Without them, any value is within the noise. */
  values: v.optional(STRINGS),
  /** The least and the greatest of them, where they are numbers. */
  range: v.optional(v.strictTuple([v.number(), v.number()])),
});
export type VariedField = v.InferOutput<typeof VARIED_FIELD>;

const VARIED_WRITE = v.object({
  /** The number of trials that made it, unless all that finished did. */
  made: v.optional(wholeNumber(1, MAX_TRIALS)),
  fields: v.record(v.string(), VARIED_FIELD, "an object"),
});
export type VariedWrite = v.InferOutput<typeof VARIED_WRITE>;

export const NOISE = withCount({
  /** The counts of each assertion, by its id. */
  assertions: v.record(v.string(), withCount({}), "an object"),
  paths: listOf(TOOL_PATH),
  /** Fingerprints of the distinct outputs of passing trials. */
  outputs: STRINGS,
  /** The parts of behaviour that differed between trials, and so make no case `changed`. */
  varied: listOf(PART, "a list of strings"),
  /** The writes, and their fields, that differed although the model asked for the same. Without it, any may have. */
  writes: v.optional(STRINGS),
  /** The writes that were not alike in all trials, whatever the cause. Without it, that is unknown. */
  varied_writes: v.optional(v.record(v.string(), VARIED_WRITE, "an object")),
  /** By tool, endpoint or file, the arguments that were not alike in all trials. It is left out if `varied` shows none. */
  varied_actions: v.optional(v.record(v.string(), STRINGS, "an object")),
  /** For each distinct passing trial, a fingerprint of the requests that it sent. */
  requests: v.optional(STRINGS),
  spread: v.object(v.entriesFromList(METRICS, v.optional(SPREAD))),
});
/** What varied between the trials of one `record`. */
export type Noise = v.InferOutput<typeof NOISE>;

/** How many of the recorded trials ended without a crash. */
export function finishedTrials({ paths }: Noise): number {
  return paths.reduce((sum, path) => sum + path.trials, 0);
}

export const ACCEPTANCE = v.object({
  /** It stands for exactly one change, and excuses no other. */
  id: TEXT,
  change: TEXT,
  reason: TEXT,
  /** The time tells it from an earlier branch's acceptance of the same change. */
  at: TEXT,
});
/** A change that someone accepted by the case's name. */
export type Acceptance = v.InferOutput<typeof ACCEPTANCE>;

/** Something that a baseline's file does not say. It is unknown, which is neither changed nor failed. */
export type Unrecorded =
  // These are whole fields of the baseline or of its trace. Without `llm_calls`, the agent may still have made some.
  | ("verdicts" | "allowances" | "input" | "output" | "llm_calls" | "tool_calls" | "total_latency_ms" | "coding")
  // No recording can exist for this trace.
  | "recording"
  // A count or cost of 0 may be a real 0 or a missing figure.
  | "usage"
  // A cost may have come from a price list without being marked as estimated.
  | "price_source"
  // The total latency is the sum of the calls' latencies, not the time that the trial took.
  | "wall_time"
  // Model calls lack their provider, parameters and tool definitions, and may lack their prompt or exact model.
  | "request_details"
  // The model call with this index lacks its reply.
  | `reply_${number}`
  // A tool call with no error may have failed, if a framework caught the error or an MCP server reported it.
  | "tool_errors"
  // A number with more digits than a double holds may have been rounded.
  | "digits"
  // MCP calls show only where a model asked for them, and with the model's arguments.
  | "mcp_calls"
  // Model calls with an `api` or a `client`, and the tool calls that are `inferred` from them, were not captured.
  | "other_apis"
  // Tool calls that are `hosted`, and namespaces, were not captured.
  | "hosted_calls"
  // Costs that a provider reported, and reasoning that only its total showed, were not read.
  | "reported_usage"
  // Tool calls don't say which model call they followed.
  | "step_order"
  // Turns that were read from a prompt's history lack their calls.
  | "history_calls"
  // A tool's result, or a turn's input or output, that is null may have been anything.
  | "null_values"
  // A tool call's arguments of `{}` may have been anything. With `tool_arguments`, all of them are `{}`.
  | ("empty_arguments" | "tool_arguments");

/** A baseline in memory, with every prompt in full. */
export type Baseline = {
  trace: Trace;
  /** This is null for a file of the Python tool. Like `imported_from`, it only serves to write the file again. */
  format_version: number | null;
  /** The trace format that `import` made it from. */
  imported_from?: string;
  /** What the file does not say. It is worked out as the file loads, and never stored. */
  unrecorded?: Unrecorded[];
  /** What is known of the coding agent, where the trace lacks `coding`. */
  coding_summary?: Pick<CodingRecord, "agent" | "skills_used"> & { agent_version?: string };
  verdicts: RecordedVerdict[];
  judgements: Judgement[];
  /** The masks, ignored paths, warnings and failure rules that it was recorded under. */
  allowances?: string[];
  /** This is present only where several trials were recorded. */
  noise?: Noise;
  /** What its suite's model words anew from trial to trial. It is worked out for a run, and is in no baseline's file. */
  suite_varies?: BehaviourPart[];
  /** Why this trace was accepted, from `--reason`. */
  reason?: string;
  /** Its recording holds the same id. The store sets it. */
  pair_id?: string;
  /** The file that defined its case, from the root's parent. It is null for a suite that a program handed in. */
  suite_file?: string | null;
  /** The test file that runs its case, from the root's parent, if no suite file is known to define it. */
  test_file?: string;
  accepted?: Acceptance[];
  /** The name that its case had before it was first renamed, which its history stays under. */
  history_name?: string;
  /** When a decline was last accepted. Its history starts anew from there. */
  history_from?: string;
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

/** The values of one kind of allowance, such as the paths of `ignore`. */
export function allowedValues(allowances: readonly string[] | undefined, kind: string): string[] {
  return allowances?.flatMap((one) => (one.startsWith(`${kind} `) ? one.slice(kind.length + 1) : [])) ?? [];
}

export function onlyWarns({ allowances }: Pick<Baseline, "allowances">, id: string): boolean {
  return allowedValues(allowances, "warn").some((one) => one.endsWith(`(${id})`));
}

export function lacks(baseline: Baseline, part: Unrecorded): boolean {
  return baseline.unrecorded?.includes(part) ?? false;
}

/** Whether the baseline's own trial would have made this call unseen. Where it saw the model answer, only the client is new. */
export function wasUnseen(baseline: Baseline, call: LlmCall): boolean {
  if (!lacks(baseline, "other_apis")) return false;
  const isCaptured = (old: LlmCall): boolean => old.model === call.model && old.response_model !== undefined;
  return Boolean(call.api || (call.client && !baseline.trace.llm_calls.some(isCaptured)));
}

/** Whether a trial made model calls that the baseline's own trial may have made unseen. */
export function missedModelCalls(baseline: Baseline, current: Trace): boolean {
  if (lacks(baseline, "llm_calls")) return current.llm_calls.length > 0;
  return current.llm_calls.some((call) => wasUnseen(baseline, call));
}

/** Whether a trial has calls, or namespaces, of a kind that was not captured when the baseline was recorded. */
export function missedCalls(baseline: Baseline, { llm_calls, tool_calls }: Trace): boolean {
  if (llm_calls.some((call) => wasUnseen(baseline, call))) return true;
  return lacks(baseline, "hosted_calls") && tool_calls.some((call) => call.hosted || call.namespace);
}

/** Whether a trial's figure rests on what a provider reported, and the baseline's on less. */
export function missedUsage(baseline: Baseline, current: Trace, figure: "cost" | "tokens"): boolean {
  if (!lacks(baseline, "reported_usage")) return false;
  const olds = baseline.trace.llm_calls;
  return current.llm_calls.some((call) => {
    const old = olds.find(({ model, parameters }) => model === call.model && jsonEqual(parameters, call.parameters));
    if (!old) return false;
    if (call.reasoning_tokens && !olds.some((one) => one.reasoning_tokens)) return true;
    const isReported = call.cost_usd !== null && !call.cost_estimated && call.error === undefined;
    return figure === "cost" && isReported && old.cost_estimated === true;
  });
}
