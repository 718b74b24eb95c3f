import { comparableLatency, metricsDelta } from "../../compare/delta.js";
import { type Baseline, type Count, fullName } from "../../core/baseline.js";
import type { CaseVerdict, Trial } from "../../core/run.js";
import { stepCount, sumKnown, totalTokens } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { formatDuration, formatUsd, plural } from "../../platform/text.js";
import { wilsonInterval } from "../../stats/index.js";
import { countsAsPassed } from "../wording.js";
import type { BarChart, MetricView, Page, Rate, RateChart } from "./view-types.js";

const MAX_BARS = 12;
/** A smaller change is shown, but not coloured. */
const NOTEWORTHY = 0.1;

const formatCount = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 }).format;
const FORMATS = { Cost: formatUsd, Tokens: formatCount, Steps: formatCount, Latency: formatDuration };
type Label = keyof typeof FORMATS;
type Figure = { before: number | null; after: number | null };
const LABELS = Object.keys(FORMATS) as Label[];

/** The baseline's side comes from the delta, which knows what can't be compared and what is a recorded mean. */
function figuresOf(baseline: Baseline | undefined, trial: Trial): Record<Label, Figure> {
  const { trace } = trial;
  const delta = metricsDelta(trial.fault || trial.replay?.miss ? undefined : baseline, trial);
  const figure = (after: number | null, change: number | null): Figure => ({
    before: after === null || change === null ? null : after - change,
    after,
  });
  const latency = comparableLatency(baseline, trace);
  return {
    Cost: figure(trace.total_cost_usd, delta.cost_usd),
    Tokens: figure(totalTokens(trace), sumKnown([delta.prompt_tokens, delta.completion_tokens])),
    Steps: figure(stepCount(trace), delta.steps),
    Latency: figure(trial.replay?.replayed_calls ? null : latency, delta.latency_ms),
  };
}

function metricView(label: Label, { before, after }: Figure): MetricView {
  const format = FORMATS[label];
  const share = before === null || after === null || before === after ? 0 : (after - before) / Math.abs(before);
  const percent = Math.round(Math.abs(share) * 100);
  return {
    label,
    before,
    after,
    was: before === null ? "" : format(before),
    now: after === null ? (label === "Latency" ? "not measured" : "unknown") : format(after),
    change: percent === 0 || !Number.isFinite(percent) ? "" : `${share > 0 ? "+" : "−"}${percent}%`,
    // One trial's latency says too little to be called better or worse.
    tone: Math.abs(share) < NOTEWORTHY || label === "Latency" ? "plain" : share > 0 ? "bad" : "good",
  };
}

export function trialMetrics(baseline: Baseline | undefined, trial: Trial): MetricView[] {
  const figures = figuresOf(baseline, trial);
  return LABELS.map((label) => metricView(label, figures[label]));
}

type Measured = { name: string; position: number; figures: Record<Label, Figure> };

/** The overview's totals and charts. `cases` are in the page's order. */
export function overviewFigures(
  cases: readonly CaseVerdict[],
): Pick<Page, "totals" | "totals_note" | "charts" | "rates"> {
  const suites = groupBy(cases, ({ run }) => run.suite_name);
  const nameOf = ({ run }: CaseVerdict): string => (suites.size > 1 ? fullName(run) : run.case_name);
  const measured = cases.flatMap((one, position): Measured[] =>
    one.shown ? [{ name: nameOf(one), position, figures: figuresOf(one.run.baseline, one.shown) }] : [],
  );
  const compared = measured.filter(({ figures }) => figures.Steps.before !== null);
  const summed = compared.length > 0 ? compared : measured;
  const total = (label: Label, side: keyof Figure): number | null =>
    sumKnown(summed.map(({ figures }) => figures[label][side]));
  const totalOf = (label: Label): MetricView =>
    metricView(label, { before: total(label, "before"), after: total(label, "after") });
  return {
    totals: summed.length > 0 ? LABELS.map(totalOf) : [],
    totals_note: `one trial each of ${plural(summed.length, "case")}${summed === compared ? " with a baseline to compare" : ""}`,
    charts: (["Cost", "Tokens"] as const)
      .map((label) => barChart(label, measured))
      .filter(({ bars }) => bars.length > 0),
    rates: [suiteRates(suites), trialRates(cases, nameOf)].filter(({ rates }) => rates.length > 0),
  };
}

function barChart(label: Label, measured: readonly Measured[]): BarChart {
  const known = measured.filter(({ figures }) => figures[label].after || figures[label].before);
  const size = ({ figures }: Measured): number => figures[label].after ?? 0;
  const change = (one: Measured): number => Math.abs(size(one) - (one.figures[label].before ?? size(one)));
  const chosen = known.toSorted((a, b) => change(b) - change(a) || size(b) - size(a)).slice(0, MAX_BARS);
  return {
    title: `${label} by case`,
    note: `Largest change first${firstOf(known.length)}`,
    bars: chosen.map(({ name, position, figures }) => ({
      ...metricView(label, figures[label]),
      label: name,
      position,
    })),
  };
}

function firstOf(count: number): string {
  return count > MAX_BARS ? `; ${MAX_BARS} of ${count}` : "";
}

function suiteRates(suites: Map<string, CaseVerdict[]>): RateChart {
  // These are counts of all cases, not samples, so their bars run from 0 and have no interval.
  const rate = (passed: number, trials: number): Rate => ({ passed, trials, low: 0, high: passed / trials });
  const rates = Array.from(suites, ([label, cases]) => {
    const baselines = cases.flatMap(({ run }) => run.baseline ?? []);
    const recorded = cases.filter(({ run, assertions }) => {
      if (run.baseline?.noise) return run.baseline.noise.passed > 0;
      return run.baseline?.trace.error === null && assertions.every(({ was, grade }) => was !== false || grade.warning);
    });
    const before = baselines.length > 0 ? rate(recorded.length, baselines.length) : undefined;
    return { label, before, after: rate(cases.filter(({ outcome }) => countsAsPassed(outcome)).length, cases.length) };
  });
  return {
    title: "Passing cases by suite",
    note: `Worst first${firstOf(rates.length)}`,
    rates: rates.slice(0, MAX_BARS),
  };
}

function trialRates(cases: readonly CaseVerdict[], nameOf: (one: CaseVerdict) => string): RateChart {
  const rate = ({ passed, trials }: Count): Rate => ({ passed, trials, ...wilsonInterval(passed, trials) });
  const rates = cases.flatMap((one, position) => {
    const noise = one.run.baseline?.noise;
    const isRepeated = one.count.trials > (noise ? 0 : 1);
    return isRepeated ? { label: nameOf(one), position, before: noise && rate(noise), after: rate(one.count) } : [];
  });
  const note = `From 0 to 100%, with 95% intervals. Worst first${firstOf(rates.length)}`;
  return { title: "Pass rate over trials", note, rates: rates.slice(0, MAX_BARS) };
}
