import type { CaseName, Count } from "../core/baseline.js";
import type { GradeStatus } from "../core/grader.js";
import type { Outcome, Run, SuiteTest } from "../core/run.js";
import type { Trace } from "../core/trace.js";
import type { ReplayReport } from "../core/transport.js";
import type { Json, JsonObject } from "../platform/json.js";
import type { RunCosts } from "./run-costs.js";

/** What `--json-out` writes. Keys may be added within a `format_version`; none is removed or changes its meaning. */
export interface JsonReport {
  format_version: number;
  /** The suites' names, joined by commas. */
  suite: string;
  suites: string[];
  mode: "record" | "check";
  summary: {
    cases_total: number;
    cases_passed: number;
    cases_regressed: number;
    has_regression: boolean;
    /** The verdict in a few words. */
    headline: string;
    outcomes: Record<Outcome, number>;
  };
  exit_code: 0 | 1 | 2 | 130;
  run_id: string;
  commit: string | null;
  started_at: string;
  duration_ms: number;
  /** From `--base`: the ref, and its merge base. */
  base: { ref: string; commit: string } | null;
  /** From `--model`. */
  model: string | null;
  shard: { index: number; count: number } | null;
  cost: RunCosts;
  replay: { mode: Run["settings"]["replay"]; replayed_calls: number; live_calls: number };
  suite_test: SuiteTest | null;
  stopped: NonNullable<Run["stopped"]> | null;
  problems: string[];
  notes: string[];
  obsolete: CaseName[];
  removed: (CaseName & { assertion: string | null; allowance: string | null })[];
  cases: JsonCase[];
}

export interface JsonCase extends CaseName {
  outcome: Outcome;
  /** It makes `check` exit 1. */
  regressed: boolean;
  summary: string;
  first_divergence: string | null;
  file: string | null;
  /** That of the trial which explains the outcome. Null if none ran. */
  trace: JsonTrace | null;
  grader_results: JsonGraderResult[];
  /** Null for `record`. */
  delta: JsonDelta | null;
  counts: JsonCounts;
  /** The `index` of the trial that `trace`, `grader_results` and `delta` belong to. */
  shown_trial: number | null;
  trials: JsonTrial[];
  /** What `record` did with the baseline file. */
  written: "created" | "updated" | "unchanged" | "kept" | null;
  accepted_reason: string | null;
  skipped_reason: string | null;
  problem: string | null;
}

/** A trace as the baseline file holds it: a prompt refers to the messages that an earlier one had. */
type JsonTrace = Omit<Trace, "llm_calls"> & { llm_calls: JsonObject[] };

export interface JsonGraderResult {
  /** Null where it was not measured. */
  passed: boolean | null;
  grader_name: string;
  reason: string;
  metadata: Record<string, Json>;
  grader_id: string;
  status: GradeStatus;
  score: number | null;
  /** It reports and never fails. */
  warning: boolean;
}

/** Scored trials. A replay is never one. */
export interface JsonCounts extends Count {
  unscored: number;
  /** Wilson's 95% interval of the pass rate. */
  interval_95: { low: number; high: number } | null;
  /** By k, up to 10: the chance that k trials all pass. */
  pass_hat_k: Record<string, number>;
  /** The baseline's, if it holds several trials. */
  recorded: Count | null;
}

export interface JsonTrial {
  index: number;
  status: "pass" | "fail" | "unscored";
  trace: JsonTrace;
  grader_results: JsonGraderResult[];
  /** What went wrong in the machinery. */
  fault: string | null;
  replay: ReplayReport | null;
  judge_cost_usd: number | null;
  logs: string;
}

/** A figure of null is unknown or not measured. */
export interface JsonDelta extends CaseName {
  baseline_exists: boolean;
  assertion_changes: {
    grader_name: string;
    baseline_passed: boolean | null;
    current_passed: boolean | null;
    current_reason: string;
    grader_id: string;
    baseline_count: Count | null;
    current_count: Count | null;
  }[];
  cost_delta_usd: number | null;
  latency_delta_ms: number | null;
  prompt_tokens_delta: number | null;
  completion_tokens_delta: number | null;
  steps_delta: number | null;
  tool_sequence_changed: boolean;
  baseline_tool_sequence: string[];
  current_tool_sequence: string[];
  output_changed: boolean;
  /** A unified diff, or empty. */
  output_diff: string;
  current_error: string | null;
  baseline_error: string | null;
}
