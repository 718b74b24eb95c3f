import { comparablePair } from "../compare/behaviour.js";
import { metricsDelta } from "../compare/delta.js";
import { diffAsText, unifiedDiff } from "../compare/text-diff.js";
import type { CaseName } from "../core/baseline.js";
import type { Grade } from "../core/grader.js";
import { type Outcome, type Run, type Trial, trialStatus } from "../core/run.js";
import { toolSequenceOf } from "../core/trace.js";
import { jsonEqual } from "../platform/json.js";
import { passHatK, wilsonInterval } from "../stats/rates.js";
import { abridgeCalls } from "../store/abridge.js";
import type { CaseView } from "./case-view.js";
import type { CheckView } from "./check-view.js";
import { printableJson } from "./escape/json.js";
import { jsonCaseEvidence, jsonEvidence } from "./evidence.js";
import type { JsonCase, JsonCounts, JsonDelta, JsonGraderResult, JsonReport, JsonTrial } from "./json-types.js";
import { WAYS_ON } from "./notices.js";
import { requestChanges } from "./request-changes.js";
import { OUTCOMES, tally } from "./wording.js";

const REPORT_VERSION = 1;
const MAX_K = 10;

export function renderJson(view: CheckView): string {
  return printableJson(jsonReport(view));
}

/** The report that scripts parse. docs/json-report.md and schemas/report.schema.json describe it. */
function jsonReport(view: CheckView): JsonReport {
  const { run } = view;
  const { base, model, shard, replay } = run.settings;
  const suites = [...view.suites.keys()];
  const replays = run.cases.flatMap(({ trials }) => trials.flatMap((trial) => trial.replay ?? []));
  return {
    format_version: REPORT_VERSION,
    suite: suites.join(","),
    suites,
    mode: run.mode === "record" ? "record" : "check",
    summary: jsonSummary(view),
    exit_code: view.exit_code,
    run_id: run.id,
    commit: run.commit,
    started_at: run.started_at,
    duration_ms: run.duration_ms,
    base: base ? { ref: base.ref, commit: base.commit } : null,
    model: model ?? null,
    shard: shard ? { index: shard.index, count: shard.count } : null,
    cost: view.costs,
    replay: {
      mode: replay,
      replayed_calls: replays.reduce((sum, report) => sum + report.replayed_calls, 0),
      live_calls: replays.reduce((sum, report) => sum + report.live_calls, 0),
    },
    suite_test: view.suite_test ?? null,
    evidence: jsonEvidence(run),
    stopped: run.stopped ?? null,
    problems: run.problems,
    notes: view.notes,
    obsolete: run.obsolete.map(nameOf),
    removed: run.removed.map((removal) => ({
      ...nameOf(removal),
      assertion: removal.assertion ?? null,
      allowance: removal.allowance ?? null,
      change: removal.change ?? null,
      writes: removal.writes ?? [],
      assertions: removal.assertions ?? [],
      accepted_reason: removal.reason ?? null,
    })),
    review: view.review,
    cases: view.cases.map((one) => jsonCase(one, run.mode)),
  };
}

function nameOf({ suite_name, case_name }: CaseName): CaseName {
  return { suite_name, case_name };
}

function jsonSummary(view: CheckView): JsonReport["summary"] {
  const { total, passed, regressed } = tally(view.cases);
  const counts = new Map(view.counts);
  return {
    cases_total: total,
    cases_passed: passed,
    cases_regressed: regressed,
    has_regression: view.has_regression,
    headline: view.headline,
    outcomes: Object.fromEntries(OUTCOMES.map((outcome) => [outcome, counts.get(outcome) ?? 0])) as Record<
      Outcome,
      number
    >,
  };
}

function jsonCase(view: CaseView, mode: Run["mode"]): JsonCase {
  const { run, shown } = view;
  const trials = run.trials.map(jsonTrial);
  const shownJson = shown && (trials[run.trials.indexOf(shown)] ?? jsonTrial(shown));
  return {
    ...nameOf(run),
    outcome: view.outcome,
    regressed: view.regressed,
    summary: view.summary,
    first_divergence: mode === "record" ? null : (view.miss ?? view.diff?.first_divergence ?? null),
    changed_write: view.changed_write ?? null,
    changed_action: view.changed_action ?? null,
    other_write: view.other_write ?? null,
    blocking_changes: (run.blocking_changes ?? []).map(({ kind, text, reason = null }) => ({
      kind,
      change: text,
      accepted_reason: reason,
    })),
    ways_on: view.isHeld ? WAYS_ON.text : null,
    file: run.file ?? null,
    trace: shownJson?.trace ?? null,
    grader_results: shownJson?.grader_results ?? [],
    delta: mode === "record" ? null : jsonDelta(view),
    counts: jsonCounts(view),
    evidence: jsonCaseEvidence(run),
    worse_since: view.worse_since ?? null,
    shown_trial: shown?.index ?? null,
    trials,
    renamed_from: run.renamed_from ?? null,
    written: run.written ?? null,
    accepted_reason: run.accepted?.reason ?? null,
    skipped_reason: run.skipped ?? null,
    problem: run.problem ?? null,
  };
}

function jsonTrial(trial: Trial): JsonTrial {
  return {
    index: trial.index,
    status: trialStatus(trial),
    trace: { ...trial.trace, llm_calls: abridgeCalls(trial.trace.llm_calls) },
    grader_results: trial.grades.map(jsonGraderResult),
    fault: trial.fault?.message ?? null,
    replay: trial.replay ?? null,
    judge_cost_usd: trial.judge_cost_usd,
    logs: trial.logs,
  };
}

function jsonGraderResult(grade: Grade): JsonGraderResult {
  return {
    passed: grade.status === "not_measured" ? null : grade.status === "pass",
    grader_name: grade.name,
    reason: grade.reason,
    metadata: grade.metadata ?? {},
    grader_id: grade.id,
    status: grade.status,
    score: grade.score ?? null,
    warning: grade.warning ?? false,
  };
}

function jsonCounts({ count: { passed, trials }, unscored, run }: CaseView): JsonCounts {
  const ks = Array.from({ length: Math.min(trials, MAX_K) }, (_, at) => at + 1);
  const noise = run.baseline?.noise;
  return {
    passed,
    trials,
    unscored,
    interval_95: trials > 0 ? wilsonInterval(passed, trials) : null,
    pass_hat_k: Object.fromEntries(ks.map((k) => [k, passHatK(passed, trials, k)])),
    recorded: noise ? { passed: noise.passed, trials: noise.trials } : null,
  };
}

function jsonDelta(view: CaseView): JsonDelta {
  const { run, shown } = view;
  const metrics = metricsDelta(run.baseline, shown);
  const [before, after] = [run.baseline, shown].map((side) => (side ? toolSequenceOf(side.trace) : []));
  const outputDiff = diffOutput(view);
  return {
    ...nameOf(run),
    baseline_exists: run.baseline !== undefined,
    assertion_changes: view.assertions.map((change) => ({
      grader_name: change.name,
      baseline_passed: change.was,
      current_passed: change.now,
      current_reason: change.grade.reason,
      grader_id: change.id,
      baseline_count: change.was_count ?? null,
      current_count: change.now_count ?? null,
    })),
    cost_delta_usd: metrics.cost_usd,
    latency_delta_ms: metrics.latency_ms,
    prompt_tokens_delta: metrics.prompt_tokens,
    completion_tokens_delta: metrics.completion_tokens,
    steps_delta: metrics.steps,
    tool_sequence_changed: run.baseline !== undefined && shown !== undefined && !jsonEqual(before, after),
    baseline_tool_sequence: before ?? [],
    current_tool_sequence: after ?? [],
    request_changes: run.baseline?.trace.http_calls && shown?.trace.http_calls ? requestChanges(view.diff) : null,
    output_changed: outputDiff !== "",
    output_diff: outputDiff,
    current_error: shown?.trace.error ?? null,
    baseline_error: run.baseline?.trace.error ?? null,
  };
}

function diffOutput({ run, shown }: CaseView): string {
  if (!run.baseline || !shown || jsonEqual(run.baseline.trace.output, shown.trace.output)) return "";
  const [before, after] = comparablePair(run.baseline, shown.trace, run.ignore);
  if (jsonEqual(before.output, after.output)) return "";
  return `--- baseline\n+++ current\n${unifiedDiff(diffAsText(before.output, after.output))}`;
}
