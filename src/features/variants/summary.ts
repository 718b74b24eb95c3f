// This file computes the figures of a run of `compare`, which are also its JSON report.

import type { Review } from "../../compare/review/types.js";
import type { Count } from "../../core/baseline.js";
import { type CaseRun, type Run, type RunVariant, type Trial, trialStatus } from "../../core/run.js";
import { roundUsd, sumKnown, totalTokens } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { whyUnscored } from "../../report/notices.js";
import { type RunCosts, runCosts } from "../../report/run-costs.js";
import { exactDropTest, exactRiseTest, type Interval, wilsonInterval } from "../../stats/index.js";
import { reviewVariant } from "./review.js";

const ALPHA = 0.05;

interface ComparedSuite {
  name: string;
  variants: RunVariant[];
  /** `runs` are in the order of `variants`. */
  cases: { name: string; runs: CaseRun[] }[];
}

/** Means are for one scored trial. Null is unknown. */
export interface Figures extends Count {
  variant: string;
  pass_rate: number | null;
  interval_95: Interval | null;
  mean_cost_usd: number | null;
  mean_latency_ms: number | null;
  mean_tokens: number | null;
}

export interface CaseFigures extends Figures {
  unscored: number;
  /** This lists why trials failed, with the commonest cause first. */
  failures: { cause: string; trials: number }[];
  /** This says why some trials have no verdict. */
  problem: string | null;
}

export interface VariantTotal extends Figures {
  model: string | null;
  /** This tests its pass rate against the first variant's. It is null for the first, or with no trials to test. */
  against_first: { verdict: "better" | "worse" | "unclear"; p_value: number } | null;
  /** What it does differently from the first variant. It is null for the first. */
  review: Review | null;
}

export interface SuiteFigures {
  suite_name: string;
  totals: VariantTotal[];
  /** No total counts these trials, since another variant lacks their counterpart. */
  uncounted_trials: number;
  cases: { case_name: string; variants: CaseFigures[] }[];
}

export interface VariantsReport {
  format_version: 1;
  run_id: string;
  suites: SuiteFigures[];
  suites_without_variants: string[];
  cost: Omit<RunCosts, "replay_saved_usd">;
  duration_ms: number;
  notes: string[];
  problems: string[];
  stopped: NonNullable<Run["stopped"]> | null;
  exit_code: 0 | 2 | 130;
}

export function summarizeVariants(run: Run): VariantsReport {
  const suites = suitesOf(run);
  const figures = suites.map(summarizeSuite);
  const hasError = figures.some(({ cases }) => cases.some(({ variants }) => variants.some(({ problem }) => problem)));
  const problems = [...run.problems, ...suites.flatMap(unswappedModels)];
  const isWhole = !hasError && !run.stopped && problems.length === 0;
  const { agent_usd, judges_usd } = runCosts(run);
  const notes = run.cases.flatMap(({ trials }) => trials.flatMap((trial) => trial.notes ?? []));
  return {
    format_version: 1,
    run_id: run.id,
    suites: figures,
    suites_without_variants: (run.design?.about?.suites_without_variants ?? []) as string[],
    cost: { agent_usd, judges_usd },
    duration_ms: run.duration_ms,
    notes: [...new Set(notes)],
    problems,
    stopped: run.stopped ?? null,
    exit_code: run.stopped?.cause === "interrupt" ? 130 : isWhole ? 0 : 2,
  };
}

export function suitesOf({ variants: all, cases }: Run): ComparedSuite[] {
  return [...groupBy(all, ({ varies = "" }) => varies)].map(([name, variants]) => {
    const own = cases.filter((one) => variants.some(({ suite_name }) => suite_name === one.suite_name));
    return { name, variants, cases: [...groupBy(own, (one) => one.case_name)].map(([name, runs]) => ({ name, runs })) };
  });
}

const scoredOf = (run: CaseRun | undefined): Trial[] =>
  run?.trials.filter((trial) => trialStatus(trial) !== "unscored") ?? [];

function summarizeSuite({ name, variants, cases }: ComparedSuite): SuiteFigures {
  // A total over other cases, or over more trials of an easy one, would flatter its variant.
  const shared = cases.map(({ runs }) => Math.min(...runs.map((run) => scoredOf(run).length)));
  const columns = variants.map((_, column) => cases.map(({ runs }, at) => scoredOf(runs[column]).slice(0, shared[at])));
  const totals = variants.map((variant, column) => ({
    ...figuresOf(variant.name, columns[column]?.flat() ?? []),
    model: variant.model ?? null,
    against_first: column === 0 ? null : test(columns[0] ?? [], columns[column] ?? [], variants.length - 1),
    review:
      column === 0
        ? null
        : reviewVariant(
            name,
            cases.map(({ runs }) => [runs[0], runs[column]]),
          ),
  }));
  const scored = cases.flatMap(({ runs }) => runs.flatMap(scoredOf)).length;
  return {
    suite_name: name,
    totals,
    uncounted_trials: scored - columns.flat(2).length,
    cases: cases.map((one) => ({
      case_name: one.name,
      variants: one.runs.map((run, column) => caseFigures(variants[column]?.name ?? "", run)),
    })),
  };
}

function countIn(trials: readonly Trial[]): Count {
  return { passed: trials.filter((trial) => trialStatus(trial) === "pass").length, trials: trials.length };
}

function figuresOf(variant: string, trials: readonly Trial[]): Figures {
  const count = countIn(trials);
  const mean = (measure: (trial: Trial) => number | null, round: (value: number) => number): number | null => {
    const sum = trials.length === 0 ? null : sumKnown(trials.map(measure));
    return sum === null ? null : round(sum / trials.length);
  };
  // An agent whose model calls were never seen is not free.
  const isSeen = trials.some(({ trace }) => trace.llm_calls.length > 0);
  return {
    variant,
    ...count,
    pass_rate: count.trials === 0 ? null : count.passed / count.trials,
    interval_95: count.trials === 0 ? null : wilsonInterval(count.passed, count.trials),
    mean_cost_usd: isSeen ? mean(({ trace }) => trace.total_cost_usd, roundUsd) : null,
    mean_latency_ms: mean(({ trace }) => trace.total_latency_ms, Math.round),
    mean_tokens: isSeen ? mean(({ trace }) => totalTokens(trace), Math.round) : null,
  };
}

function caseFigures(variant: string, run: CaseRun): CaseFigures {
  const scored = scoredOf(run);
  const causes = scored.flatMap(({ trace, grades }) => {
    const failed = grades.filter(({ status, warning }) => status === "fail" && !warning).map(({ name }) => name);
    return trace.error === null ? [...new Set(failed)] : trace.error;
  });
  const failures = [...groupBy(causes, String)].map(([cause, same]) => ({ cause, trials: same.length }));
  const unscored = run.trials.filter((trial) => trialStatus(trial) === "unscored");
  return {
    ...figuresOf(variant, scored),
    unscored: unscored.length,
    failures: failures.sort((a, b) => b.trials - a.trials),
    problem: run.problem ?? (unscored[0] && whyUnscored(unscored[0])) ?? null,
  };
}

/** Runs a two-sided exact test, stratified by case. Its p-value is multiplied by the number of tested variants. */
function test(first: Trial[][], other: Trial[][], tests: number): VariantTotal["against_first"] {
  const pairs = first
    .map((trials, at) => ({ before: countIn(trials), now: countIn(other[at] ?? []) }))
    .filter(({ before }) => before.trials > 0);
  if (pairs.length === 0) return null;
  const worse = exactDropTest(pairs);
  const better = exactRiseTest(pairs);
  const p_value = Math.min(1, 2 * tests * Math.min(worse, better));
  return { verdict: p_value > ALPHA ? "unclear" : worse < better ? "worse" : "better", p_value };
}

/** A trial whose calls kept their own model has a fault already. This finds the variants that made no call at all. */
function unswappedModels({ name, variants, cases }: ComparedSuite): string[] {
  return variants.flatMap((variant, column) => {
    const traces = cases.flatMap(({ runs }) => scoredOf(runs[column]).map(({ trace }) => trace));
    const isUsed = traces.some(({ coding, llm_calls }) => coding || llm_calls.length > 0);
    if (variant.model === undefined || traces.length === 0 || isUsed) return [];
    return `${name} [${variant.name}]: no call to ${variant.model} was seen, so its figures are not that model's. Give the variant an agent that calls it.`;
  });
}
