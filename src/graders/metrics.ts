import { type Baseline, lacks, type Metric, missedModelCalls, missedUsage } from "../core/baseline.js";
import type { GradeContext, Grader, Verdict } from "../core/grader.js";
import type { Need } from "../core/sight.js";
import { type LlmCall, roundUsd, stepCount, summedLatency, type Trace, totalTokens } from "../core/trace.js";
import { AMOUNT, argument, LIMIT } from "../platform/schema.js";
import { plural } from "../platform/text.js";
import { callName, repr } from "./names.js";
import { restingOn } from "./sight.js";
import { cannotGrade, fail, listed, NO_BASELINE, notMeasured, pass, verdict } from "./verdict.js";

interface Measure {
  metric: Metric;
  label: string;
  /** The figure is too low if such calls were made unseen. */
  counts?: Need["of"];
  format(value: number): string;
  of(trace: Trace): number | null;
  /** The verdict to give where this trial's figure can't be had. */
  unmeasurable?(trace: Trace, context: GradeContext): Verdict | undefined;
  /** Whether the baseline lacks this figure, or has one that leaves out calls which this trial made. */
  isUnrecorded(baseline: Baseline, current: Trace): boolean;
}

const lacksUsage = (call: LlmCall): boolean => call.prompt_tokens === null || call.completion_tokens === null;
const modelsOf = (calls: LlmCall[]): string => listed([...new Set(calls.map((call) => repr(call.model)))]);

function noUsage(calls: LlmCall[]): Verdict {
  return cannotGrade(
    `no token usage was reported by ${modelsOf(calls.filter(lacksUsage))}. A streamed OpenAI call needs ` +
      "stream_options: { include_usage: true }; a call recorded by hand needs prompt_tokens and completion_tokens.",
  );
}

function whyCostIsUnknown({ llm_calls: calls, total_cost_usd: total }: Trace): Verdict | undefined {
  if (total !== null) return undefined;
  const unknown = calls.filter((call) => call.cost_usd === null);
  if (unknown.some(lacksUsage)) return noUsage(unknown);
  const example = `registerPrices({ ${JSON.stringify(unknown[0]?.model)}: { inputPerMillion, outputPerMillion } })`;
  return cannotGrade(`no price is known for ${modelsOf(unknown)}. Set one with ${example}.`);
}

const lacksFigure = (baseline: Baseline, figure: (call: LlmCall) => number | null): boolean =>
  lacks(baseline, "llm_calls") || (lacks(baseline, "usage") && !baseline.trace.llm_calls.every(figure));

const COST: Measure = {
  metric: "cost_usd",
  label: "cost",
  counts: "models",
  // Every digit is shown, since a rounded figure can seem to be on the other side of its limit.
  format: (dollars) =>
    `$${roundUsd(dollars)
      .toFixed(10)
      .replace(/0{1,8}$/, "")}`,
  of: (trace) => trace.total_cost_usd,
  unmeasurable: whyCostIsUnknown,
  isUnrecorded: (baseline, current) =>
    lacksFigure(baseline, (call) => call.cost_usd) ||
    missedModelCalls(baseline, current) ||
    missedUsage(baseline, current, "cost"),
};

const TOKENS: Measure = {
  metric: "tokens",
  label: "usage",
  counts: "models",
  format: (count) => plural(count, "token"),
  of: totalTokens,
  unmeasurable: (trace) => (totalTokens(trace) === null ? noUsage(trace.llm_calls) : undefined),
  isUnrecorded: (baseline, current) =>
    lacksFigure(baseline, (call) => call.prompt_tokens || call.completion_tokens) ||
    missedModelCalls(baseline, current) ||
    missedUsage(baseline, current, "tokens"),
};

/** Where no call was timed, a baseline's total is still wall time, or 0. */
const hasSummedLatency = (baseline: Baseline): boolean =>
  lacks(baseline, "wall_time") && summedLatency(baseline.trace) > 0;

const LATENCY: Measure = {
  metric: "latency_ms",
  label: "latency",
  format: (milliseconds) => `${Number(milliseconds.toFixed(1))} ms`,
  of: (trace) => trace.total_latency_ms,
  unmeasurable: (_, { replayed }) => (replayed ? notMeasured("latency is not measured under replay") : undefined),
  isUnrecorded: (baseline, current) =>
    hasSummedLatency(baseline)
      ? missedModelCalls(baseline, current)
      : lacks(baseline, "wall_time") && baseline.trace.total_latency_ms === 0,
};

const STEPS: Measure = {
  metric: "steps",
  label: "length",
  counts: "steps",
  format: (count) => plural(count, "step"),
  of: stepCount,
  isUnrecorded: (baseline, current) =>
    missedModelCalls(baseline, current) ||
    (lacks(baseline, "hosted_calls") && current.tool_calls.some((call) => call.hosted)),
};

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, "_$&").toLowerCase();

function ifAllWasSeen({ counts }: Measure, given: Verdict): Verdict {
  return counts && given.status !== "fail" ? restingOn({ of: counts }, given) : given;
}

function budget(caller: string, measure: Measure, limit: number): Grader {
  argument(caller, "the limit", LIMIT, limit);
  return {
    name: callName(snakeCase(caller), [limit]),
    timed: measure === LATENCY,
    grade(trace, context) {
      const unmeasurable = measure.unmeasurable?.(trace, context);
      if (unmeasurable) return unmeasurable;
      const value = measure.of(trace) as number;
      const reason = `${measure.label} ${measure.format(value)}, limit ${measure.format(limit)}`;
      return ifAllWasSeen(measure, verdict(value < limit, reason));
    },
  };
}

function increase(caller: string, measure: Measure, share: number): Grader {
  argument(caller, "a share of the baseline's figure (0.2 is 20%)", AMOUNT, share);
  return {
    name: callName(snakeCase(caller), [share]),
    relative: true,
    timed: measure === LATENCY,
    grade(trace, context) {
      if (!context.baseline) return ifAllWasSeen(measure, NO_BASELINE);
      const unmeasurable = measure.unmeasurable?.(trace, context);
      return unmeasurable ?? ifAllWasSeen(measure, gradeGrowth(measure, share, context.baseline, trace));
    },
  };
}

function gradeGrowth(measure: Measure, share: number, baseline: Baseline, trace: Trace): Verdict {
  const { label, format } = measure;
  if (measure.isUnrecorded(baseline, trace)) return notMeasured(`the baseline did not record its ${label}`);
  const figureOf = measure === LATENCY && hasSummedLatency(baseline) ? summedLatency : measure.of;
  const [stored, after] = [figureOf(baseline.trace), figureOf(trace) as number];
  const highest = baseline.noise?.spread[measure.metric]?.max;
  const before = highest === undefined ? stored : Math.max(highest, stored ?? 0);
  if (before === null) return cannotGrade(`the baseline's ${label} is unknown. Record the case again, with --force.`);

  const change = `${label} ${format(before)}${highest === undefined ? "" : " (the most recorded)"} → ${format(after)}`;
  if (after <= before) return pass(change);
  if (before === 0) return fail(`${change}; from 0, any growth fails`);
  // The growth is rounded, or floating point would put 0.10 → 0.12 just under 20%.
  const growth = Number(((after - before) / before).toFixed(12));
  const percent = (part: number): string => `+${Number((part * 100).toFixed(2))}%`;
  return verdict(growth < share, `${change} (${percent(growth)}, limit ${percent(share)})`);
}

/** The agent's model calls cost less than this many dollars. */
export const costLtUsd = (dollars: number): Grader => budget("costLtUsd", COST, dollars);
/** The trial took less than this many milliseconds. */
export const latencyLtMs = (milliseconds: number): Grader => budget("latencyLtMs", LATENCY, milliseconds);
/** Prompt and completion tokens together are fewer than this. */
export const tokensLt = (tokens: number): Grader => budget("tokensLt", TOKENS, tokens);
/** Model calls and tool calls together are fewer than this. */
export const stepsLt = (steps: number): Grader => budget("stepsLt", STEPS, steps);

/** Cost did not grow, or grew by less than this share of the baseline's: 0.2 is 20%. */
export const costIncreaseLt = (share: number): Grader => increase("costIncreaseLt", COST, share);
/** Latency did not grow, or grew by less than this share of the baseline's. */
export const latencyIncreaseLt = (share: number): Grader => increase("latencyIncreaseLt", LATENCY, share);
/** Tokens did not grow, or grew by less than this share of the baseline's. */
export const tokensIncreaseLt = (share: number): Grader => increase("tokensIncreaseLt", TOKENS, share);
/** Steps did not grow, or grew by less than this share of the baseline's. */
export const stepsIncreaseLt = (share: number): Grader => increase("stepsIncreaseLt", STEPS, share);
