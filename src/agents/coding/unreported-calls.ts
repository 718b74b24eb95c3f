import { type LlmCall, llmCall } from "../../core/trace.js";

const COUNTS = ["prompt_tokens", "completion_tokens", "cached_tokens", "cache_write_tokens"] as const;

/** This stands as the `agent` of a call that only our proxy saw. */
const UNREPORTED = "unreported";

/**
 * Completes the calls that an agent reported with those that passed our proxy, such as its subagents'. An agent may add
 * such tokens to another call, so only those are added that its total lacks.
 */
export function withUnreported(reported: readonly LlmCall[], seen: readonly LlmCall[]): LlmCall[] {
  const calls = reported.map((call) => ({ ...call }));
  const unmatched = [...seen];
  for (const call of calls) {
    const alike = unmatched.filter((other) => other.prompt_tokens === call.prompt_tokens);
    // A call of the same size may have gone to another model, at another price.
    const match = alike.find((other) => other.model === call.model) ?? alike[0];
    if (match) unmatched.splice(unmatched.indexOf(match), 1);
  }
  const sum = (list: readonly LlmCall[], key: (typeof COUNTS)[number]): number =>
    list.reduce((total, call) => total + (call[key] ?? 0), 0);
  const missing = (key: (typeof COUNTS)[number]): number => Math.max(0, sum(seen, key) - sum(calls, key));

  for (const other of unmatched) {
    if (missing("prompt_tokens") === 0) break;
    const counts = COUNTS.flatMap((key) =>
      other[key] === undefined ? [] : [[key, Math.min(other[key] ?? 0, missing(key))]],
    );
    const usage = Object.fromEntries(counts);
    // The provider's own figure holds only for the whole call.
    if (usage.prompt_tokens === other.prompt_tokens) usage.cost_usd = other.cost_usd;
    const uncounted = calls.find((call) => call.prompt_tokens === null);
    const { provider, model, response_model, latency_ms } = other;
    if (uncounted) Object.assign(uncounted, usage, { response_model: response_model ?? model });
    else calls.push(llmCall({ provider, model, response_model, latency_ms, agent: UNREPORTED, ...usage }));
  }
  return calls;
}
