import type { VariantTotal } from "./summary.js";

export function describeTotal(total: VariantTotal, first: VariantTotal): string {
  const tested = total.against_first;
  if (!tested) return `${total.variant} has no trials to set against those of ${first.variant}.`;
  const ratio = (noun: string, own: number | null, other: number | null): string[] =>
    own && other ? [`${Number((own / other).toPrecision(2))}× the ${noun}`] : [];
  const ratios = [
    ...ratio("cost", total.mean_cost_usd, first.mean_cost_usd),
    ...ratio("time", total.mean_latency_ms, first.mean_latency_ms),
  ];
  const claim = {
    better: "passes more often than",
    worse: "passes less often than",
    unclear: "is not shown to pass more or less often than",
  }[tested.verdict];
  const p = tested.p_value < 0.001 ? "p < 0.001" : `p = ${Number(tested.p_value.toPrecision(2))}`;
  return `${total.variant} ${claim} ${first.variant} (${p})${ratios.length > 0 ? `, at ${ratios.join(" and ")}` : ""}.`;
}
