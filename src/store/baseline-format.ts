import * as v from "valibot";
import {
  ACCEPTANCE,
  type Acceptance,
  type Baseline,
  FORMAT_VERSION,
  JUDGEMENT,
  type Judgement,
  NOISE,
  type Noise,
  RECORDED_VERDICT,
  type RecordedVerdict,
} from "../core/baseline.js";
import { TRACE } from "../core/trace.js";
import type { Json, JsonObject } from "../platform/json.js";
import { parseJson } from "../platform/long-numbers.js";
import { listOf, nullishEntries, STRINGS, TEXT, wholeNumber } from "../platform/schema.js";
import { expandCalls } from "./abridge.js";
import { convertBaseline } from "./old-formats.js";
import { unpackBaseline } from "./packed-baseline.js";
import type { SharedFiles } from "./shared-files.js";
import { parseStored, validateStored } from "./stored-json.js";
import { decodeTrace, encodeTrace } from "./trace-format.js";

/** The fields that a baseline file has besides those of its trace. */
export const BASELINE_FIELDS = {
  format_version: wholeNumber(1, FORMAT_VERSION),
  pair_id: v.pipe(TEXT, v.description("Its recording holds the same id.")),
  suite_file: v.pipe(v.nullable(TEXT), v.description("The file that defined its case, from the root's parent.")),
  test_file: v.pipe(TEXT, v.description("The Vitest or Jest file that runs its case, from the root's parent.")),
  imported_from: TEXT,
  allowances: STRINGS,
  reason: v.pipe(TEXT, v.description("From --reason.")),
  accepted: v.pipe(listOf(ACCEPTANCE), v.description("The changes that were accepted by the case's name.")),
  history_name: v.pipe(
    TEXT,
    v.description("The name that its case had before a rename, which its history stays under."),
  ),
  history_from: v.pipe(TEXT, v.description("When record --reason last started its history anew.")),
  verdicts: listOf(RECORDED_VERDICT),
  judgements: listOf(JUDGEMENT),
  noise: NOISE,
};
const READABLE_FIELDS = v.object(nullishEntries(BASELINE_FIELDS));
const KNOWN_KEYS = new Set(Object.keys({ ...TRACE.entries, ...BASELINE_FIELDS }));

const ADVICE = "Restore the file from git, or replace it with 'agentprdiff record --force'.";

export function encodeBaseline(baseline: Baseline): JsonObject {
  const stored = encodeTrace(baseline.trace);
  if (baseline.format_version !== null) stored.format_version = baseline.format_version;
  if (baseline.pair_id !== undefined) stored.pair_id = baseline.pair_id;
  if (baseline.suite_file !== undefined) stored.suite_file = baseline.suite_file;
  if (baseline.test_file !== undefined) stored.test_file = baseline.test_file;
  if (baseline.imported_from !== undefined) stored.imported_from = baseline.imported_from;
  if (baseline.reason !== undefined) stored.reason = baseline.reason;
  if (baseline.accepted) stored.accepted = baseline.accepted;
  if (baseline.history_from !== undefined) stored.history_from = baseline.history_from;
  stored.verdicts = baseline.verdicts;
  if (baseline.allowances) stored.allowances = baseline.allowances;
  if (baseline.judgements.length > 0) stored.judgements = baseline.judgements;
  if (baseline.noise) stored.noise = baseline.noise as JsonObject;
  if (baseline.history_name !== undefined) stored.history_name = baseline.history_name;
  return { ...stored, ...baseline.unknown };
}

export function decodeBaseline(stored: JsonObject): Baseline {
  validateStored(READABLE_FIELDS, stored);
  const unknown = Object.keys(stored).filter((key) => !KNOWN_KEYS.has(key));
  const baseline: Baseline = {
    trace: decodeTrace(stored),
    format_version: (stored.format_version as number | undefined) ?? null,
    verdicts: (stored.verdicts ?? []) as RecordedVerdict[],
    judgements: (stored.judgements ?? []) as Judgement[],
    unknown: Object.fromEntries(unknown.map((key) => [key, stored[key] as Json])),
  };
  if (stored.noise) baseline.noise = stored.noise as Noise;
  if (stored.pair_id) baseline.pair_id = stored.pair_id as string;
  if (stored.suite_file !== undefined) baseline.suite_file = stored.suite_file as string | null;
  if (stored.test_file) baseline.test_file = stored.test_file as string;
  if (stored.imported_from) baseline.imported_from = stored.imported_from as string;
  if (stored.allowances) baseline.allowances = stored.allowances as string[];
  if (stored.accepted) baseline.accepted = stored.accepted as Acceptance[];
  if (stored.history_name) baseline.history_name = stored.history_name as string;
  if (stored.history_from) baseline.history_from = stored.history_from as string;
  if (stored.reason) baseline.reason = stored.reason as string;
  return convertBaseline(baseline);
}

const NO_FILES: SharedFiles = () => "missing";

/** `label` names the file in errors. */
export function parseBaseline(text: string, label: string, shared: SharedFiles = NO_FILES): Baseline {
  const decode = (json: JsonObject): Baseline => decodeBaseline(unpackBaseline(json, shared));
  return parseStored(text, { label, advice: ADVICE, isMendable: true }, decode);
}

/** A file's values as `encodeBaseline` gave them. Its fields are not checked. */
export function parseUnpacked(text: string, label: string, shared: SharedFiles): JsonObject {
  return parseStored(text, { label, advice: ADVICE, isMendable: true }, (json) => unpackBaseline(json, shared));
}

/** A baseline's own values, with every prompt in full, as `diff` prints it. */
export function parseExpanded(text: string, label: string, shared: SharedFiles): JsonObject {
  const baseline = parseBaseline(text, label, shared);
  if (baseline.format_version === FORMAT_VERSION)
    return { ...encodeBaseline(baseline), llm_calls: baseline.trace.llm_calls };
  const stored = parseJson(text) as JsonObject;
  if (stored.format_version === undefined || !stored.llm_calls) return stored;
  return { ...stored, llm_calls: expandCalls(stored.llm_calls as JsonObject[]) };
}
