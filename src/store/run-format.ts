// The shapes of a saved run's files. Shards are downloaded, so whatever a report reads is checked.
import { type Count, MAX_TRIALS } from "../core/baseline.js";
import type { CaseRun, Run, Trial } from "../core/run.js";
import { HarnessError } from "../platform/errors.js";
import { isObject, type JsonObject } from "../platform/json.js";
import { decodeBaseline } from "./baseline-format.js";
import { requireShape, type Shape } from "./stored-json.js";
import { decodeTrace } from "./trace-format.js";

/** `within` has the shape of a field's object, or of each object in its list. */
type Nested = Shape & { within?: Record<string, Nested> };

const NAME = { suite_name: "string", case_name: "string" } as const;
const ENDING = { problem: "string", written: "string" } as const;

const SETTINGS: Nested = {
  required: { strict: "strings", alpha: "number", replay: "string", recorded_counts: "objects" },
  optional: { model: "string", reason: "string", force: "boolean", base: "object", shard: "object" },
  within: {
    recorded_counts: { required: { passed: "number", trials: "number" } },
    base: { required: { ref: "string", commit: "string" } },
    shard: { required: { index: "number", count: "number", cases: "number" } },
  },
};

const HEADER: Nested = {
  required: {
    ...{ id: "string", mode: "string", started_at: "string", duration_ms: "number", settings: "object" },
    ...{ files: "strings", problems: "strings", cases: "objects", obsolete: "objects", removed: "objects" },
  },
  optional: { commit: "string", stopped: "object" },
  within: {
    settings: SETTINGS,
    cases: { optional: ENDING },
    stopped: { required: { cause: "string", message: "string" } },
    obsolete: { required: NAME },
    removed: { required: NAME, optional: { assertion: "string", allowance: "string" } },
  },
};

const CASE: Nested = {
  required: { ...NAME, position: "number", rules: "object", ignore: "strings" },
  optional: {
    ...{ ...ENDING, file: "string", skipped: "string", allowances: "strings" },
    ...{ baseline: "object", replayed_baseline: "object", accepted: "object" },
  },
  within: {
    rules: { required: { repeats: "number" }, optional: { max_failures: "number", min_pass_rate: "number" } },
    accepted: { required: { reason: "string", baseline: "object" } },
  },
};

const TRIAL: Nested = {
  required: { index: "number", grades: "objects", judgements: "objects", logs: "string" },
  optional: { judge_cost_usd: "number", notes: "strings", fault: "object", replay: "object" },
  within: {
    grades: { required: { id: "string", name: "string", status: "string", reason: "string" } },
    judgements: { required: { key: "string", judge: "string", rubric: "string", reason: "string" } },
    fault: { required: { message: "string" } },
    replay: {
      required: { replayed_calls: "number", live_calls: "number" },
      optional: { saved_usd: "number", miss: "object" },
      within: { miss: { required: { summary: "string", recorded: "string", requested: "string" } } },
    },
  },
};

/** Where null means "unknown". Elsewhere it reads as a missing field. */
const NULLABLE = new Set(["commit", "judge_cost_usd", "saved_usd"]);

function requireNested(object: JsonObject, shape: Nested, path = ""): void {
  requireShape(object, shape, path);
  for (const key in shape.optional) {
    if (NULLABLE.has(key)) object[key] ??= null;
    else if (object[key] === null) delete object[key];
  }
  for (const [key, inner] of Object.entries(shape.within ?? {})) {
    const value = object[key];
    if (isObject(value)) requireNested(value, inner, `${path}${key}.`);
    else if (Array.isArray(value))
      for (const [at, item] of value.entries()) requireNested(item as JsonObject, inner, `${path}${key}.${at}.`);
  }
}

/** The run, whose cases hold only how they ended. */
export function decodeHeader({ format_version: _version, ...stored }: JsonObject): Omit<Run, "kind"> {
  requireNested(stored, HEADER);
  const header = stored as unknown as Run;
  const isCount = ({ passed, trials }: Count): boolean =>
    Number.isInteger(passed) && Number.isInteger(trials) && passed <= trials && trials <= MAX_TRIALS;
  if (!header.settings.recorded_counts.every(isCount))
    throw new HarnessError("settings.recorded_counts can't be right");
  return header;
}

export function decodeCases(stored: JsonObject): CaseRun[] {
  requireNested(stored, { required: { cases: "objects" }, within: { cases: CASE } });
  return (stored.cases as JsonObject[]).map((one) => {
    const { baseline, accepted, replayed_baseline: replayed } = one;
    const run = { ...one, trials: [] } as unknown as CaseRun;
    run.baseline = isObject(baseline) ? decodeBaseline(baseline) : undefined;
    if (isObject(replayed)) run.replayed_baseline = decodeBaseline(replayed);
    if (run.accepted && isObject(accepted)) run.accepted.baseline = decodeBaseline(accepted.baseline as JsonObject);
    return run;
  });
}

export function decodeTrial(stored: JsonObject): Trial {
  requireNested(stored, { required: { trial: "object" }, within: { trial: TRIAL } });
  const trial = stored.trial as JsonObject;
  if (isObject(trial.fault) && trial.fault.passing) {
    trial.fault.transient = true;
    delete trial.fault.passing;
  }
  return { ...trial, trace: decodeTrace(stored) } as unknown as Trial;
}
