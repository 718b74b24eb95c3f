// Sums up figures and assertions, before and after. A case enters a sum only if it is known on both sides.
import type { Metric } from "../../core/baseline.js";
import { roundUsd, sumKnown, type Trace } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { addCounts, exactDropTest, exactRiseTest } from "../../stats/index.js";
import { comparableLatency, metricsDelta } from "../delta.js";
import { METRICS } from "../noise.js";
import type { ComparedCase } from "./compared-case.js";
import { byText } from "./order.js";
import type { AssertionTotal, Total } from "./types.js";

/** A pass rate has moved if the chance that one agent gave both counts is at most this. */
const LEVEL = 0.05;

type Figure = { metric: Metric; before: number; after: number; min: number; max: number; isSpread: boolean };

const sum = <Item>(items: readonly Item[], value: (item: Item) => number): number =>
  roundUsd(items.reduce((total, item) => total + value(item), 0));

export function figureTotals(cases: readonly ComparedCase[]): Total[] {
  const figures = groupBy(cases.flatMap(figuresOf), ({ metric }) => metric);
  return (Object.keys(METRICS) as Metric[]).flatMap((metric) => {
    const all = figures.get(metric);
    if (!all) return [];
    const [before = 0, after = 0, min = 0, max = 0] = (["before", "after", "min", "max"] as const).map((key) =>
      sum(all, (one) => one[key]),
    );
    const within_noise = before !== after && all.some(({ isSpread }) => isSpread) && after >= min && after <= max;
    return { metric, before, after, cases: all.length, within_noise };
  });
}

function figuresOf({ before, after, trials, isReplayed, isCutShort }: ComparedCase): Figure[] {
  if (!before || !after || isCutShort) return [];
  const delta = metricsDelta(before, after);
  const known = { ...delta, tokens: delta.prompt_tokens, latency_ms: isReplayed ? null : delta.latency_ms };
  return (Object.keys(METRICS) as Metric[]).flatMap((metric) => {
    const measure = metric === "latency_ms" ? (trace: Trace) => comparableLatency(before, trace) : METRICS[metric];
    const traces = trials?.length ? trials : [after.trace];
    const total = sumKnown(traces.map(measure));
    const spread = before.noise?.spread[metric];
    const was = spread?.mean ?? METRICS[metric](before.trace);
    const is = after.noise?.spread[metric]?.mean ?? (total === null ? null : total / traces.length);
    if (known[metric] === null || was === null || is === null) return [];
    return {
      metric,
      before: was,
      after: is,
      min: spread?.min ?? was,
      max: spread?.max ?? was,
      isSpread: spread !== undefined,
    };
  });
}

export function assertionTotals(cases: readonly ComparedCase[]): AssertionTotal[] {
  const measured = cases.flatMap(({ assertions, isFlaky }) =>
    assertions.flatMap(({ name, before, after }) => (before && after ? { name, before, now: after, isFlaky } : [])),
  );
  const totals = Array.from(
    groupBy(measured, ({ name }) => name),
    ([name, all]) => {
      const moved = all.filter(({ before, now }) => before.passed * now.trials !== now.passed * before.trials);
      const isChance = (one: (typeof all)[number]): boolean =>
        one.before.passed > 0 &&
        (one.before.passed < one.before.trials || one.isFlaky === true) &&
        Math.min(exactDropTest([one]), exactRiseTest([one])) > LEVEL;
      const within_noise = moved.length > 0 && moved.every(isChance);
      const total = {
        name,
        before: addCounts(all.map(({ before }) => before)),
        after: addCounts(all.map(({ now }) => now)),
        within_noise,
      };
      return { total, rank: moved.length === 0 ? 2 : Number(within_noise) };
    },
  );
  return totals.sort((a, b) => a.rank - b.rank || byText(a.total.name, b.total.name)).map(({ total }) => total);
}
