import { type Baseline, lacks, type Metric, missedModelCalls, missedUsage } from "../core/baseline.js";
import type { Trial } from "../core/run.js";
import { roundUsd, stepCount, summedLatency, type Trace } from "../core/trace.js";

/** A trial's figures minus its baseline's. Null means unknown or not measured, which is not the same as 0. */
export interface MetricsDelta {
  cost_usd: number | null;
  latency_ms: number | null;
  prompt_tokens: number | null;
  completion_tokens: number | null;
  steps: number | null;
}

/** Against several recorded trials, cost, latency and steps are compared with their mean. */
export function metricsDelta(
  baseline: Baseline | undefined,
  trial: Pick<Trial, "trace" | "replay"> | undefined,
): MetricsDelta {
  // A trial that crashed did less, which is no saving.
  if (!baseline || !trial || (trial.trace.error !== null && baseline.trace.error === null)) {
    return { cost_usd: null, latency_ms: null, prompt_tokens: null, completion_tokens: null, steps: null };
  }
  const [before, after] = [baseline.trace, trial.trace];
  const mean = (metric: Metric): number | undefined => baseline.noise?.spread[metric]?.mean;
  const missedCalls = missedModelCalls(baseline, after);
  const lacksUsage =
    missedCalls || missedUsage(baseline, after, "tokens") || (lacks(baseline, "usage") && hasStreamedCall(before));
  const usage = (was: number | null, is: number | null): number | null =>
    lacksUsage || was === null || is === null ? null : is - was;

  const cost = usage(mean("cost_usd") ?? before.total_cost_usd, after.total_cost_usd);
  const latency = comparableLatency(baseline, after) - (mean("latency_ms") ?? before.total_latency_ms);
  const wasReplayed =
    trial.replay !== undefined && (trial.replay.replayed_calls > 0 || trial.replay.miss !== undefined);
  return {
    cost_usd: cost === null || missedUsage(baseline, after, "cost") ? null : roundUsd(cost),
    latency_ms: wasReplayed || missedCalls ? null : Math.round(latency * 1000) / 1000,
    prompt_tokens: usage(before.total_prompt_tokens, after.total_prompt_tokens),
    completion_tokens: usage(before.total_completion_tokens, after.total_completion_tokens),
    steps: missedCalls ? null : stepCount(after) - (mean("steps") ?? stepCount(before)),
  };
}

/** Where a baseline's latency is the sum of its calls', the trial's sum is what compares with it. */
export function comparableLatency(baseline: Baseline | undefined, trace: Trace): number {
  return baseline && lacks(baseline, "wall_time") ? summedLatency(trace) : trace.total_latency_ms;
}

function hasStreamedCall(trace: Trace): boolean {
  return trace.llm_calls.some((call) => !call.prompt_tokens && !call.completion_tokens && call.output_text === "");
}
