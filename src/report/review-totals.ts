// Words a review's totals, before and after.
import type { AssertionTotal, Review, Total } from "../compare/review/types.js";
import type { Count, Metric } from "../core/baseline.js";
import { formatDuration, formatUsd, plural } from "../platform/text.js";

export interface TotalRow {
  name: string;
  before: string;
  after: string;
  /** Such as "+4%" or "-2%, within noise". It is empty if nothing moved. */
  change: string;
}

const MAX_ASSERTIONS = 10;
/** Assertions that did not move are listed only while the list is shorter than this. */
const MAX_WITH_STEADY = 3;

const amount = (value: number): string => Number(value.toFixed(value < 100 ? 1 : 0)).toLocaleString("en-US");

const METRICS: Record<Metric, [name: string, format: (value: number) => string]> = {
  cost_usd: ["cost", formatUsd],
  tokens: ["tokens", amount],
  steps: ["steps", amount],
  latency_ms: ["latency", formatDuration],
};

const withNoise = (change: string, isNoise: boolean): string =>
  change && isNoise ? `${change}, within noise` : change;

function metricRow({ metric, before, after, cases, within_noise }: Total, compared: number): TotalRow {
  const [name, format] = METRICS[metric];
  const [was, now] = [format(before), format(after)];
  const moved = Math.abs(after - before);
  const percent = (100 * moved) / before;
  const size = before === 0 || percent < 0.1 ? format(moved) : `${percent.toFixed(percent < 10 ? 1 : 0)}%`;
  const change = was === now ? "" : `${after > before ? "+" : "-"}${size}`;
  return {
    name: cases < compared ? `${name} of ${plural(cases, "case")}` : name,
    before: was,
    after: now,
    change: withNoise(change, within_noise),
  };
}

const rate = ({ passed, trials }: Count): number => passed / trials;
const hasMoved = ({ before, after }: AssertionTotal): boolean => rate(before) !== rate(after);

function assertionRow(total: AssertionTotal): TotalRow {
  const { name, before, after, within_noise } = total;
  const change = hasMoved(total) ? (rate(after) > rate(before) ? "better" : "worse") : "";
  const [was, now] = [before, after].map(({ passed, trials }) => `${passed}/${trials}`) as [string, string];
  return { name, before: was, after: now, change: withNoise(change, within_noise) };
}

/** `rest` counts the assertions that have no row. */
export function totalRows({ totals, assertions, counts }: Review): {
  metrics: TotalRow[];
  assertions: TotalRow[];
  rest: string;
} {
  const moved = assertions.filter(hasMoved).length;
  const listed =
    assertions.length <= MAX_WITH_STEADY ? assertions : assertions.slice(0, Math.min(moved, MAX_ASSERTIONS));
  const rest = [
    moved > listed.length && `${plural(moved - listed.length, "more assertion")} moved`,
    listed.length < assertions.length &&
      moved < assertions.length &&
      `${plural(assertions.length - moved, moved > 0 ? "other assertion" : "assertion")} as before`,
  ];
  return {
    metrics: totals.map((total) => metricRow(total, counts.cases - counts.added - counts.removed)),
    assertions: listed.map(assertionRow),
    rest: rest.filter(Boolean).join(", "),
  };
}

/** The figures of a lone case stand in its row or panel. */
export function hasTotals({ review }: { review: Review }): boolean {
  return review.counts.cases > 1;
}
