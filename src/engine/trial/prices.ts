import { priceOf } from "../../capture/providers/prices.js";
import { lacks } from "../../core/baseline.js";
import { roundUsd, type Trace, totalsOf } from "../../core/trace.js";
import type { PlannedCase } from "../planned-case.js";

/** Prices a baseline again with the list that priced the new trace, so that a newer list alone changes nothing. */
export async function alignPrices(planned: PlannedCase, trace: Trace): Promise<void> {
  const { run } = planned;
  const listed = new Set(
    trace.llm_calls.filter((call) => call.cost_estimated).flatMap((call) => [call.model, call.response_model]),
  );
  for (const baseline of [run.baseline, run.accepted?.baseline]) {
    if (!baseline) continue;
    const calls = [];
    for (const call of baseline.trace.llm_calls) {
      const fromList =
        call.cost_estimated || call.cost_usd === null || (lacks(baseline, "price_source") && listed.has(call.model));
      const cost = (fromList && call.prompt_tokens ? await priceOf(call) : null) ?? call.cost_usd;
      calls.push(cost === call.cost_usd ? call : { ...call, cost_usd: cost, cost_estimated: true as const });
    }
    const [was, now] = [baseline.trace.total_cost_usd, totalsOf(calls).total_cost_usd];
    if (calls.every((call, at) => call.cost_usd === baseline.trace.llm_calls[at]?.cost_usd)) continue;
    baseline.trace = { ...baseline.trace, llm_calls: calls, total_cost_usd: now };
    const spread = baseline.noise?.spread.cost_usd;
    if (spread && was && now !== null)
      for (const key of ["min", "mean", "max"] as const) spread[key] = roundUsd((spread[key] * now) / was);
    planned.isRepriced = true;
  }
}
