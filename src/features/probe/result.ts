import * as v from "valibot";
import { type CaseVerdict, type Outcome, type RunVerdict, type Trial, trialStatus } from "../../core/run.js";
import { totalUsd } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { AMOUNT, STRINGS, TEXT } from "../../platform/schema.js";
import { mean, sum } from "../../stats/index.js";
import { FRICTION_KINDS, type Friction, measureFriction, usesTool } from "./friction.js";
import { claimOf, type Score, scoreOf } from "./score.js";

/** This says what decides success. `claim` is the agent's own word, and so unverified. */
export type SuccessSource = "verify" | "judge" | "claim";

/** Names the assertion that decides success. */
export const successAssertion = (source: SuccessSource): string => `task_done(by=${source})`;

/** A run is one try at a scenario. */
export interface ProbeRun {
  /** Runs are counted from 0. */
  index: number;
  /** This is null if agentprdiff or a service failed, so that the run says nothing about the tool. */
  success: boolean | null;
  /** This is what `verify` or the judge said, or what went wrong. */
  reason: string;
  claim: "success" | "failure" | null;
  turns: number;
  duration_ms: number;
  cost_usd: number | null;
  used_tool: boolean;
  friction: Friction[];
}

/** A point groups friction of one kind and subject, with the first command that showed it. */
export interface FrictionPoint extends Friction {
  times: number;
  /** This many runs met it. */
  runs: number;
}

export const PROBE_ADVICE = v.object({
  judge: TEXT,
  template_version: AMOUNT,
  summary: TEXT,
  friction: STRINGS,
  improvements: STRINGS,
});

/** This describes the scenario that was probed. */
export interface ProbeSubject {
  tool: string;
  scenario: string;
  program: string;
  description: string | null;
  complexity: string | null;
  scenario_version: string | null;
  scenario_created: string | null;
  expected_turns: { min: number; max: number } | null;
  success_source: SuccessSource;
}

/** A result says how an agent coped with a scenario, over all its runs. */
export interface ProbeResult extends ProbeSubject {
  started_at: string;
  /** This folder under runs/ has the traces. */
  run_id: string;
  agent: string;
  model: string;
  /** The score is null if no run could be scored. */
  score: Score | null;
  /** Every scored run succeeded. */
  success: boolean;
  successes: number;
  scored_runs: number;
  turns: { min: number; mean: number; max: number } | null;
  /** The agent's time and cost are summed over the runs. */
  duration_ms: number;
  cost_usd: number | null;
  judge_cost_usd: number | null;
  /** The most frequent friction comes first, and then the most serious. */
  friction: FrictionPoint[];
  runs: ProbeRun[];
  advice: v.InferOutput<typeof PROBE_ADVICE> | null;
  /** This says why the judge gave no advice. */
  advice_error?: string;
  /** This says why the scenario could not run at all. */
  problem?: string;
  /** Under `--record`, this says what became of the baseline file. */
  written?: "created" | "updated" | "unchanged" | "moved" | "kept";
  /** Under `--check`, this holds the gate's verdict and the assertions that failed. */
  check?: { outcome: Outcome; regressed: boolean; summary: string; reasons: string[] };
}

export function analyseProbe(
  subject: ProbeSubject,
  verdict: CaseVerdict,
  saved: { id: string; started_at: string },
  mode: "probe" | "record" | "check",
): ProbeResult {
  const trials = verdict.run.trials.toSorted((a, b) => a.index - b.index);
  const runs = trials.map((trial) => runOf(trial, subject));
  const scored = runs.filter(({ success }) => success !== null);
  const successes = scored.filter(({ success }) => success).length;
  const turns = scored.map((run) => run.turns);
  const coding = trials.find(({ trace }) => trace.coding)?.trace.coding;
  return {
    ...subject,
    started_at: saved.started_at,
    run_id: saved.id,
    agent: coding ? `${coding.agent} ${coding.agent_version}` : "",
    model: coding?.model ?? "",
    score: scoreOf(runs),
    success: successes > 0 && successes === scored.length,
    successes,
    scored_runs: scored.length,
    turns: turns.length > 0 ? { min: Math.min(...turns), mean: mean(turns), max: Math.max(...turns) } : null,
    duration_ms: sum(runs.map((run) => run.duration_ms)),
    cost_usd: totalUsd(runs.map((run) => run.cost_usd)),
    judge_cost_usd: totalUsd(trials.map((trial) => trial.judge_cost_usd)),
    friction: frictionPoints(scored),
    runs,
    advice: null,
    problem: verdict.run.problem ?? (runs.length === 0 ? "not run" : undefined),
    written: mode === "record" ? (verdict.run.written ?? "kept") : undefined,
    check: mode === "check" ? checkOf(verdict) : undefined,
  };
}

function runOf(trial: Trial, { program, success_source }: ProbeSubject): ProbeRun {
  const { trace } = trial;
  const grade = trial.grades.find(({ name }) => name === successAssertion(success_source));
  return {
    index: trial.index,
    success: trialStatus(trial) === "unscored" ? null : trace.error === null && grade?.status === "pass",
    reason: trial.fault?.message ?? trace.error ?? (grade ? `${success_source}: ${grade.reason}` : ""),
    claim: claimOf(trace),
    turns: trace.llm_calls.length,
    duration_ms: trace.total_latency_ms,
    cost_usd: trace.total_cost_usd,
    used_tool: usesTool(trace, program),
    friction: measureFriction(trace, program),
  };
}

function frictionPoints(runs: readonly ProbeRun[]): FrictionPoint[] {
  const points = new Map<string, FrictionPoint>();
  for (const run of runs) {
    const met = new Set<FrictionPoint>();
    for (const friction of run.friction) {
      const key = `${friction.kind} ${friction.subject}`;
      const point = points.get(key) ?? { ...friction, times: 0, runs: 0 };
      points.set(key, point);
      point.times++;
      met.add(point);
    }
    for (const point of met) point.runs++;
  }
  const rank = ({ kind }: Friction): number => FRICTION_KINDS.indexOf(kind);
  return [...points.values()].sort(
    (a, b) => Number(b.on_tool) - Number(a.on_tool) || b.runs - a.runs || rank(a) - rank(b),
  );
}

function checkOf({ outcome, regressed, summary, shown }: CaseVerdict): ProbeResult["check"] {
  const failed = shown?.grades.filter(({ status }) => status === "fail") ?? [];
  const crash = shown?.trace.error && !shown.fault ? [shown.trace.error] : [];
  return {
    outcome,
    regressed,
    summary,
    reasons: [...crash, ...failed.map(({ name, reason }) => `${name}: ${reason}`)],
  };
}

/** This is a row of the benchmark table. */
export interface ToolSummary {
  tool: string;
  scenarios: number;
  passing: number;
  failing: number;
  /** The rate is over all scored runs, from 0 to 1. It is null if there are none. */
  success_rate: number | null;
  /** This is the date of the tool's newest probe. */
  date: string;
}

export function summarizeTools(results: readonly ProbeResult[]): ToolSummary[] {
  return [...groupBy(results, ({ tool }) => tool)].map(([tool, own]) => {
    const dates = own.map(({ started_at }) => started_at);
    const scored = sum(own.map((result) => result.scored_runs));
    return {
      tool,
      scenarios: own.length,
      passing: own.filter(({ success }) => success).length,
      failing: own.filter(({ success, score }) => !success && score !== null).length,
      success_rate: scored === 0 ? null : sum(own.map((result) => result.successes)) / scored,
      date: dates.sort().at(-1) ?? "",
    };
  });
}

/** This holds what one `probe test` or `probe benchmark` found. */
export interface ProbeOutcome {
  results: ProbeResult[];
  /** These scenarios were left out. Each is named as `tool/name`. */
  skipped: { name: string; reason: string }[];
  notes: string[];
  problems: string[];
  exit_code: RunVerdict["exit_code"];
}
