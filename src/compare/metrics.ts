import { type CaseName, fullName } from "../core/baseline.js";
import { isHeld, isReplay, type Run, trialStatus } from "../core/run.js";
import { roundUsd, sumKnown } from "../core/trace.js";
import { formatDuration, formatUsd } from "../platform/text.js";
import { METRICS } from "./noise.js";
import { samplesOf } from "./outcome.js";

/** Each figure is a mean over a case's scored trials. Null means unknown. */
export type CaseMetrics = CaseName & {
  trials: number;
  success_rate: number | null;
  tokens: number | null;
  steps: number | null;
  duration_ms: number | null;
  cost_usd: number | null;
};

export type MetricsSummary = { format_version: number; commit: string | null; cases: CaseMetrics[] };

const WORSE_BY = 0.1;

const SHOWN = {
  success_rate: (rate: number) => `${Math.round(rate * 100)}%`,
  tokens: (count: number) => String(Math.round(count)),
  steps: (count: number) => String(Number(count.toFixed(1))),
  duration_ms: formatDuration,
  cost_usd: formatUsd,
};

export function summarizeMetrics(run: Run): MetricsSummary {
  const cases = run.cases.flatMap((one): CaseMetrics[] => {
    const samples = samplesOf(one);
    const trials = (samples.length > 0 ? samples : one.trials).filter(
      (trial) => trialStatus(trial) !== "unscored" && !isHeld(trial),
    );
    if (trials.length === 0) return [];
    const meanOf = (values: (number | null)[]): number | null => {
      const total = sumKnown(values);
      return total === null ? null : roundUsd(total / values.length);
    };
    return [
      {
        suite_name: one.suite_name,
        case_name: one.case_name,
        trials: samples.length > 0 ? trials.length : 0,
        success_rate: meanOf(trials.map((trial) => (isReplay(trial) ? null : Number(trialStatus(trial) === "pass")))),
        tokens: meanOf(trials.map(({ trace }) => METRICS.tokens(trace))),
        steps: meanOf(trials.map(({ trace }) => METRICS.steps(trace))),
        duration_ms: meanOf(
          trials.map(({ trace, replay }) => (replay?.replayed_calls ? null : trace.total_latency_ms)),
        ),
        cost_usd: meanOf(trials.map(({ trace }) => trace.total_cost_usd)),
      },
    ];
  });
  return { format_version: 1, commit: run.commit, cases };
}

/** A line for each figure that got worse by more than 10%. */
export function worsenedMetrics(before: readonly CaseMetrics[], after: readonly CaseMetrics[]): string[] {
  const earlier = new Map(before.map((one) => [fullName(one), one]));
  return after.flatMap((current) =>
    (Object.keys(SHOWN) as (keyof typeof SHOWN)[]).flatMap((metric) => {
      const [was, now] = [earlier.get(fullName(current))?.[metric], current[metric]];
      if (typeof was !== "number" || now === null) return [];
      const loss = metric === "success_rate" ? was - now : now - was;
      if (loss <= was * WORSE_BY + 1e-12) return [];
      const share = was === 0 ? "" : ` (${now > was ? "+" : "-"}${Math.round((loss / was) * 100)}%)`;
      return [`${fullName(current)}: ${metric} ${SHOWN[metric](was)} → ${SHOWN[metric](now)}${share}`];
    }),
  );
}
