import { comparableLatency, metricsDelta } from "../../compare/delta.js";
import { samplesOf } from "../../compare/outcome.js";
import type { AssertionTotal, Review } from "../../compare/review/types.js";
import { type Baseline, type Count, fullName, type Metric } from "../../core/baseline.js";
import { type CaseVerdict, type Trial, trialStatus } from "../../core/run.js";
import { stepCount, sumKnown, totalTokens } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { formatDuration, formatUsd, plural } from "../../platform/text.js";
import { wilsonInterval } from "../../stats/index.js";
import type { BarChart, MetricView, Page, Rate, RateChart } from "./view-types.js";

const MAX_BARS = 12;
/** A smaller change is shown, but not coloured. */
const NOTEWORTHY = 0.1;

const formatCount = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 }).format;
const FORMATS = { Cost: formatUsd, Tokens: formatCount, Steps: formatCount, Latency: formatDuration };
type Label = keyof typeof FORMATS;
type Figure = { before: number | null; after: number | null };
const METRICS: Record<Label, Metric> = { Cost: "cost_usd", Tokens: "tokens", Steps: "steps", Latency: "latency_ms" };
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
  review: Review,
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
  const totalOf = (label: Label): MetricView | [] => {
    if (review.totals.length === 0)
      return metricView(label, { before: total(label, "before"), after: total(label, "after") });
    const found = review.totals.find(({ metric }) => metric === METRICS[label]);
    if (!found) return [];
    const view = metricView(label, found);
    const shown = found.cases < most ? { ...view, label: `${label} of ${plural(found.cases, "case")}` } : view;
    return found.within_noise && view.change
      ? { ...shown, change: `${view.change}, within noise`, tone: "plain" }
      : shown;
  };
  const most = Math.max(...review.totals.map((one) => one.cases));
  const note = `one trial each of ${plural(summed.length, "case")}${summed === compared ? " with a baseline to compare" : ""}`;
  return {
    totals: summed.length > 0 ? LABELS.flatMap(totalOf) : [],
    totals_note: review.totals.length > 0 ? `${plural(most, "case")} with a baseline to compare` : note,
    charts: (["Cost", "Tokens"] as const)
      .map((label) => barChart(label, measured))
      .filter(({ bars }) => bars.length > 0),
    rates: [suiteRates(suites), assertionRates(review.assertions), trialRates(cases, nameOf)].filter(
      ({ rates }) => rates.length > 0,
    ),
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

/** These are counts of all there is, not samples, so their bars run from 0 and have no interval. */
function wholeRate({ passed, trials }: Count): Rate {
  return { passed: Math.round(passed * 10) / 10, trials, low: 0, high: passed / trials };
}

function recordedShare({ run: { baseline }, assertions }: CaseVerdict): number | [] {
  if (!baseline) return [];
  if (baseline.noise) return baseline.noise.passed / baseline.noise.trials;
  return Number(baseline.trace.error === null && assertions.every(({ was, grade }) => was !== false || grade.warning));
}

/** As in the suite test, only the planned trials count, since any later ones ran because of failures. */
function passedShare({ run, regressed }: CaseVerdict): number {
  const samples = samplesOf(run);
  const scored = (samples.length > 0 ? samples : run.trials).map(trialStatus).filter((status) => status !== "unscored");
  const planned = scored.slice(0, run.rules.repeats);
  const share = planned.filter((status) => status === "pass").length / (planned.length || 1);
  // A changed write fails its case, though every assertion holds.
  return regressed && share === 1 ? 0 : share;
}

/** A case with no verdict is on neither side, so a run that stopped early does not look like a collapse. */
function suiteRates(suites: Map<string, CaseVerdict[]>): RateChart {
  const sum = (shares: number[]): Rate | undefined =>
    shares.length > 0 ? wholeRate({ passed: shares.reduce((a, b) => a + b), trials: shares.length }) : undefined;
  const rates = [...suites].flatMap(([label, cases]) => {
    const judged = cases.filter(({ outcome, shown }) => shown && outcome !== "error" && outcome !== "skipped");
    const after = sum(judged.map(passedShare));
    const remark = judged.length < cases.length ? `(${cases.length - judged.length} with no verdict)` : undefined;
    return after ? { label, before: sum(judged.flatMap(recordedShare)), after, remark } : [];
  });
  return {
    title: "Passing cases by suite",
    note: `A case with repeats counts by its pass rate. Worst first${firstOf(rates.length)}`,
    rates: rates.slice(0, MAX_BARS),
  };
}

function assertionRates(assertions: readonly AssertionTotal[]): RateChart {
  const rates = assertions.slice(0, MAX_BARS).map(({ name, before, after, within_noise }) => ({
    label: name,
    before: wholeRate(before),
    after: wholeRate(after),
    remark: within_noise ? "(within noise)" : undefined,
  }));
  return { title: "Passes by assertion", note: `Those that moved come first${firstOf(assertions.length)}`, rates };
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
