import { MAX_TRIALS } from "../core/baseline.js";
import { type Config, STRICTNESS, type Strictness } from "../core/config.js";
import {
  BOOLEAN,
  checkFields,
  listOf,
  POSITIVE,
  type Rule,
  STRINGS,
  TEXT,
  wholeNumber,
  within,
} from "../platform/field-rules.js";

const areKinds = listOf((kind) => STRICTNESS.includes(kind as Strictness));

export const CONFIG_RULES: Record<keyof Config, Rule> = {
  root: TEXT,
  files: STRINGS,
  concurrency: wholeNumber(1),
  timeoutMs: POSITIVE,
  bail: BOOLEAN,
  strict: [
    (value) => typeof value === "boolean" || areKinds(value),
    `true, false, or some of ${STRICTNESS.join(", ")}`,
  ],
  alpha: [(value) => typeof value === "number" && value >= 0.0001 && value <= 0.5, "a number from 0.0001 to 0.5"],
  budgetUsd: POSITIVE,
  runBudgetUsd: POSITIVE,
  maxRuns: wholeNumber(1),
  rpm: POSITIVE,
  keepRuns: wholeNumber(1),
  passEnv: STRINGS,
  passHome: STRINGS,
};

const SHARED_RULES: Record<string, Rule> = {
  ...CONFIG_RULES,
  suites: [Array.isArray, "a list of suites"],
  signal: [(value) => value instanceof AbortSignal, "an AbortSignal"],
  repeats: wholeNumber(1, MAX_TRIALS),
  model: TEXT,
  ...allOf(STRINGS, ["cases", "skip", "tags"]),
  ...allOf(BOOLEAN, ["keepWorkspaces", "allowUnsandboxed", "replayOrLive", "resume", "failed"]),
};

function allOf(rule: Rule, names: string[]): Record<string, Rule> {
  return Object.fromEntries(names.map((name) => [name, rule]));
}

export function checkConfig(file: string, config: object): void {
  within(file, () => checkFields(config, CONFIG_RULES));
}

export function checkRecordOptions(options: object): void {
  within("record()", () => checkFields(options, { ...SHARED_RULES, force: BOOLEAN, missing: BOOLEAN, reason: TEXT }));
}

export function checkCheckOptions(options: object): void {
  within("check()", () =>
    checkFields(options, { ...SHARED_RULES, replay: BOOLEAN, ...allOf(TEXT, ["base", "shard", "from"]) }),
  );
}
