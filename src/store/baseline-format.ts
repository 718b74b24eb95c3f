import {
  type Baseline,
  FORMAT_VERSION,
  isForeign,
  type Judgement,
  MAX_TRIALS,
  type Noise,
  type RecordedVerdict,
} from "../core/baseline.js";
import type { Trace } from "../core/trace.js";
import { HarnessError } from "../platform/errors.js";
import { isObject, type Json, type JsonObject } from "../platform/json.js";
import { expandCalls } from "./abridge.js";
import { parseStored, requireShape, type Shape, shapedItems } from "./stored-json.js";
import { decodeTrace, encodeTrace, TRACE_KEYS } from "./trace-format.js";

const OWN: Shape = {
  optional: {
    format_version: "number",
    imported_from: "string",
    allowances: "strings",
    verdicts: "objects",
    judgements: "objects",
    noise: "object",
    reason: "string",
  },
};
const KNOWN_KEYS = new Set([...TRACE_KEYS, ...Object.keys(OWN.optional ?? {})]);
const VERDICT: Shape = { required: { id: "string", name: "string" }, optional: { passed: "boolean" } };
const JUDGEMENT: Shape = { required: { key: "string", judge: "string", rubric: "string", reason: "string" } };
const COUNT: Shape = { required: { passed: "number", trials: "number" } };
const NOISE: Shape = {
  required: { assertions: "object", paths: "objects", outputs: "strings", varied: "strings", spread: "object" },
};
const PATH: Shape = { required: { tools: "strings", arguments: "strings" } };
const SPREAD: Shape = { required: { min: "number", mean: "number", max: "number" } };

const ADVICE = "Restore the file from git, or replace it with 'agentprdiff record --force'.";

export function encodeBaseline(baseline: Baseline): JsonObject {
  const stored = encodeTrace(baseline.trace);
  if (baseline.format_version !== null) stored.format_version = FORMAT_VERSION;
  if (baseline.imported_from !== undefined) stored.imported_from = baseline.imported_from;
  if (baseline.reason !== undefined) stored.reason = baseline.reason;
  stored.verdicts = baseline.verdicts;
  if (baseline.allowances) stored.allowances = baseline.allowances;
  if (baseline.judgements.length > 0) stored.judgements = baseline.judgements;
  if (baseline.noise) stored.noise = baseline.noise as JsonObject;
  return { ...stored, ...baseline.unknown };
}

export function decodeBaseline(stored: JsonObject): Baseline {
  requireShape(stored, OWN);
  const unknown = Object.keys(stored).filter((key) => !KNOWN_KEYS.has(key));
  const baseline: Baseline = {
    trace: decodeTrace(stored),
    format_version: (stored.format_version as number | undefined) ?? null,
    verdicts: shapedItems(stored.verdicts, VERDICT, "verdicts") as RecordedVerdict[],
    judgements: shapedItems(stored.judgements, JUDGEMENT, "judgements") as Judgement[],
    unknown: Object.fromEntries(unknown.map((key) => [key, stored[key] as Json])),
  };
  if (stored.noise) baseline.noise = decodeNoise(stored.noise as JsonObject);
  if (stored.imported_from) baseline.imported_from = stored.imported_from as string;
  if (stored.allowances) baseline.allowances = stored.allowances as string[];
  if (stored.reason) baseline.reason = stored.reason as string;
  return baseline;
}

function decodeNoise(noise: JsonObject): Noise {
  requireShape(noise, NOISE, "noise.");
  requireCount(noise, "noise");
  for (const [id, count] of Object.entries(noise.assertions as JsonObject))
    requireCount(count, `noise.assertions.${id}`);
  for (const [at, path] of shapedItems(noise.paths, PATH, "noise.paths").entries())
    requireCount(path, `noise.paths.${at}`);
  for (const [metric, spread] of Object.entries(noise.spread as JsonObject)) {
    requireShape(isObject(spread) ? spread : {}, SPREAD, `noise.spread.${metric}.`);
  }
  return noise as Noise;
}

function requireCount(count: Json, path: string): void {
  requireShape(isObject(count) ? count : {}, COUNT, `${path}.`);
  const { passed, trials } = count as { passed: number; trials: number };
  if (Number.isInteger(passed) && Number.isInteger(trials) && passed <= trials && trials >= 1 && trials <= MAX_TRIALS)
    return;
  throw new HarnessError(`${path} counts ${passed} passes in ${trials} trials`);
}

/** `label` names the file in errors. */
export function parseBaseline(text: string, label: string): Baseline {
  const baseline = parseStored(text, { label, advice: ADVICE }, decodeBaseline);
  if (!isForeign(baseline)) sources.set(baseline.trace, text);
  return baseline;
}

/** The text that a trace was read from. Masking or pricing it anew makes another trace, which has none. */
const sources = new WeakMap<Trace, string>();

/** A baseline as JSON text, which for one that is as it was read costs nothing. */
export function baselineText(baseline: Baseline): string {
  return sources.get(baseline.trace) ?? JSON.stringify(encodeBaseline(baseline));
}

/** A baseline's own values, with every prompt in full, as `diff` prints it. */
export function parseExpanded(text: string, label: string): JsonObject {
  parseBaseline(text, label);
  const stored = JSON.parse(text) as JsonObject;
  if (stored.format_version === undefined || !stored.llm_calls) return stored;
  return { ...stored, llm_calls: expandCalls(stored.llm_calls as JsonObject[]) };
}
