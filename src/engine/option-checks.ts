import * as v from "valibot";
import { MAX_TRIALS } from "../core/baseline.js";
import { type Config, STRICTNESS } from "../core/config.js";
import {
  BOOLEAN,
  expecting,
  listOf,
  numberFrom,
  oneOf,
  optionsOf,
  POSITIVE,
  STRINGS,
  TEXT,
  validate,
  wholeNumber,
} from "../platform/schema.js";

export const CONFIG_RULES: Record<Exclude<keyof Config, "alias">, v.GenericSchema> = {
  root: TEXT,
  files: STRINGS,
  concurrency: wholeNumber(1),
  timeoutMs: POSITIVE,
  bail: BOOLEAN,
  strict: expecting(`true, false, or some of ${STRICTNESS.join(", ")}`, v.union([BOOLEAN, v.array(oneOf(STRICTNESS))])),
  alpha: numberFrom(0.0001, 0.5),
  budgetUsd: POSITIVE,
  runBudgetUsd: POSITIVE,
  maxRuns: wholeNumber(1),
  rpm: POSITIVE,
  keepRuns: wholeNumber(1),
  passEnv: STRINGS,
  passHome: STRINGS,
};

const SHARED_RULES = {
  ...CONFIG_RULES,
  suites: listOf(v.unknown(), "a list of suites"),
  signal: v.instance(AbortSignal, "an AbortSignal"),
  repeats: wholeNumber(1, MAX_TRIALS),
  model: TEXT,
  ...v.entriesFromList(["cases", "skip", "tags"], STRINGS),
  ...v.entriesFromList(
    ["keepWorkspaces", "allowUnsandboxed", "replayOrLive", "allowWrites", "resume", "failed"],
    BOOLEAN,
  ),
};

export function checkConfig(file: string, config: object): void {
  const alias = v.record(v.string(), TEXT, 'an object, such as { "next/headers": "./evals/headers.ts" }');
  validate(optionsOf({ ...CONFIG_RULES, alias }), config, { place: file });
}

export function checkRecordOptions(options: object): void {
  const rules = { ...SHARED_RULES, force: BOOLEAN, missing: BOOLEAN, reason: TEXT };
  validate(optionsOf(rules), options, { place: "record()" });
}

export function checkCheckOptions(options: object): void {
  const rules = { ...SHARED_RULES, replay: BOOLEAN, base: TEXT, shard: TEXT, from: TEXT };
  validate(optionsOf(rules), options, { place: "check()" });
}
