// The schemas of a saved run's files. Shards are downloaded, so whatever a report reads is checked.

import * as v from "valibot";
import { CASE_NAME, COUNT, JUDGEMENT } from "../core/baseline.js";
import { EVIDENCE } from "../core/evidence.js";
import type { CaseRun, Run, Trial } from "../core/run.js";
import { TEST_PLACE } from "../core/test-place.js";
import type { JsonObject } from "../platform/json.js";
import { AMOUNT, BOOLEAN, listOf, nullishEntries, OBJECT, STRINGS, TEXT } from "../platform/schema.js";
import { decodeBaseline } from "./baseline-format.js";
import { validateStored } from "./stored-json.js";
import { decodeTrace } from "./trace-format.js";

/** An object that keeps its unknown keys, and in which an optional field of null reads as a missing one. */
function fields(required: v.ObjectEntries, optional: v.ObjectEntries = {}): v.GenericSchema<unknown, object> {
  const withoutNulls = (object: Record<string, unknown>): Record<string, unknown> =>
    Object.fromEntries(Object.entries(object).filter(([key, value]) => value !== null || !(key in optional)));
  return v.pipe(v.looseObject({ ...required, ...nullishEntries(optional) }), v.transform(withoutNulls));
}

const AMOUNT_OR_UNKNOWN = v.nullish(AMOUNT, null);
const BASELINE = v.pipe(
  OBJECT,
  v.transform(({ suite_varies, ...stored }) => ({
    ...decodeBaseline(stored),
    ...(Array.isArray(suite_varies) && { suite_varies }),
  })),
);
const LOOSENING = { assertion: TEXT, allowance: TEXT, reason: TEXT };
const BLOCKING_CHANGE = fields({ id: TEXT, kind: TEXT, text: TEXT }, LOOSENING);
const ENDING = { problem: TEXT, written: TEXT, blocking_changes: listOf(BLOCKING_CHANGE) };

const POSSIBLE_COUNT = v.pipe(
  COUNT,
  v.check(({ passed, trials }) => passed <= trials, "a count with no more passes than trials"),
);

const SETTINGS = fields(
  { strict: STRINGS, alpha: AMOUNT, replay: TEXT, recorded_counts: listOf(POSSIBLE_COUNT) },
  {
    model: TEXT,
    reason: TEXT,
    force: BOOLEAN,
    recorded_parts: listOf(POSSIBLE_COUNT),
    varied_actions: AMOUNT,
    declining_cases: AMOUNT,
    rerecorded_cases: AMOUNT,
    has_history: BOOLEAN,
    base: fields({ ref: TEXT, commit: TEXT }),
    shard: fields({ index: AMOUNT, count: AMOUNT, cases: AMOUNT }),
  },
);

const HEADER = fields(
  {
    id: TEXT,
    mode: TEXT,
    started_at: TEXT,
    duration_ms: AMOUNT,
    commit: v.nullish(TEXT, null),
    files: STRINGS,
    settings: SETTINGS,
    cases: listOf(fields({}, ENDING)),
    problems: STRINGS,
    obsolete: listOf(CASE_NAME),
    removed: listOf(
      fields(CASE_NAME.entries, { ...LOOSENING, change: TEXT, test_file: TEXT, writes: STRINGS, assertions: STRINGS }),
    ),
  },
  {
    kind: TEXT,
    variants: listOf(fields({ name: TEXT, suite_name: TEXT }, { varies: TEXT, model: TEXT })),
    history: fields({ problems: STRINGS }, { left_out: TEXT, added: AMOUNT, edited: AMOUNT, ordinary: listOf(AMOUNT) }),
    stopped: fields({ cause: TEXT, message: TEXT }),
  },
);

const RULES = fields(
  { repeats: AMOUNT },
  { added: AMOUNT, alpha_shares: AMOUNT, max_failures: AMOUNT, min_pass_rate: AMOUNT },
);
const CASE = fields(
  { ...CASE_NAME.entries, position: AMOUNT, rules: RULES, ignore: STRINGS },
  {
    ...ENDING,
    file: TEXT,
    test: TEST_PLACE,
    skipped: TEXT,
    renamed_from: CASE_NAME,
    allowances: STRINGS,
    evidence: EVIDENCE,
    baseline: BASELINE,
    replayed_baseline: BASELINE,
    accepted: fields({ reason: TEXT, baseline: BASELINE }, { ids: STRINGS }),
  },
);

/** The file calls a transient fault `passing`. */
const FAULT = v.pipe(
  v.looseObject({ message: TEXT }),
  v.transform(({ passing, ...fault }) => (passing ? { ...fault, transient: true } : fault)),
);
const REPLAY = fields(
  { replayed_calls: AMOUNT, live_calls: AMOUNT, saved_usd: AMOUNT_OR_UNKNOWN },
  { miss: fields({ summary: TEXT, recorded: TEXT, requested: TEXT }) },
);
const TRIAL = fields(
  {
    index: AMOUNT,
    grades: listOf(v.looseObject({ id: TEXT, name: TEXT, status: TEXT, reason: TEXT })),
    logs: TEXT,
    judgements: listOf(v.looseObject(JUDGEMENT.entries)),
    judge_cost_usd: AMOUNT_OR_UNKNOWN,
  },
  { notes: STRINGS, fault: FAULT, replay: REPLAY },
);

/** The run, whose cases hold only how they ended. */
export function decodeHeader({ format_version: _version, ...stored }: JsonObject): Omit<Run, "kind"> {
  return validateStored(HEADER, stored) as Run;
}

export function decodeCases(stored: JsonObject): CaseRun[] {
  const { cases } = validateStored(v.object({ cases: listOf(CASE) }), stored);
  return cases.map((one) => ({ baseline: undefined, ...one, trials: [] as Trial[] }) as CaseRun);
}

export function decodeTrial(stored: JsonObject): Trial {
  const { trial } = validateStored(v.object({ trial: TRIAL }), stored);
  return { ...trial, trace: decodeTrace(stored) } as Trial;
}
