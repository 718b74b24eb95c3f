// What a response says of the bill, in the words that several formats share.
import { roundUsd } from "../../../core/trace.js";
import type { JsonObject } from "../../../platform/json.js";
import { countOf, type Field, objectOf, totalOf } from "../../../platform/json-fields.js";
import type { ParsedReply } from "../provider.js";

const XAI_TICKS_PER_DOLLAR = 1e10;

function dollarsOf(amount: Field): number | undefined {
  return countOf(typeof amount === "string" && amount.trim() !== "" ? Number(amount) : amount);
}

/** With the user's own key for the provider, a gateway charges nothing, and states what the provider will charge. */
export function billedCost(charged: Field, atProvider: Field): number | undefined {
  const cost = dollarsOf(charged) || (dollarsOf(atProvider) ?? dollarsOf(charged));
  return cost === undefined ? undefined : roundUsd(cost);
}

/** Reads the cost that OpenRouter, Vercel, xAI, Perplexity and others put in `usage`. */
export function reportedCost(usage: JsonObject): number | undefined {
  const ticks = countOf(usage.cost_in_usd_ticks);
  if (ticks !== undefined) return roundUsd(ticks / XAI_TICKS_PER_DOLLAR);
  // With the user's own key, OpenRouter's cost is only its fee.
  const upstream = usage.is_byok === true ? objectOf(usage.cost_details).upstream_inference_cost : undefined;
  return billedCost(totalOf(dollarsOf(objectOf(usage.cost).total_cost ?? usage.cost), upstream), usage.market_cost);
}

type Counts = { prompt?: number; completion?: number; reasoning?: number; cache?: number };

/** Gemini and xAI count reasoning beside the completion and not in it, which only the total shows. */
export function completionWithin(total: Field, { prompt, completion, reasoning, cache }: Counts): Partial<ParsedReply> {
  const rest = (countOf(total) ?? 0) - (prompt ?? Number.POSITIVE_INFINITY) - (completion ?? Number.POSITIVE_INFINITY);
  // Some gateways leave the cached tokens out of the prompt instead.
  if (rest <= 0 || (rest === cache && rest !== reasoning))
    return { completion_tokens: completion, reasoning_tokens: reasoning };
  return { completion_tokens: totalOf(completion, rest), reasoning_tokens: reasoning || rest };
}

/** Reads the usage of Chat Completions or of Responses, given its counts under either's names. */
export function openaiUsage(usage: JsonObject, counts: Record<string, Field>): Partial<ParsedReply> {
  const [stated, cached, written] = [countOf(counts.prompt), countOf(counts.cached), countOf(counts.written)];
  // xAI may leave cached tokens out of the prompt's count. We can tell only when they outnumber it.
  const prompt = stated !== undefined && (cached ?? 0) > stated ? totalOf(stated, cached) : stated;
  const [completion, reasoning] = [countOf(counts.completion), countOf(counts.reasoning)];
  const isTotalOfStated = totalOf(stated, completion, reasoning) === usage.total_tokens;
  const cache = (cached ?? 0) + (written ?? 0);
  return {
    prompt_tokens: prompt,
    cached_tokens: cached,
    cache_write_tokens: written,
    ...completionWithin(usage.total_tokens, {
      prompt: isTotalOfStated ? stated : prompt,
      completion,
      reasoning,
      cache,
    }),
    cost_usd: reportedCost(usage),
  };
}

export function chatUsage(usage: JsonObject): Partial<ParsedReply> {
  // Mistral has used three names for its cached tokens.
  const cache = objectOf(usage.prompt_tokens_details ?? usage.prompt_token_details);
  return openaiUsage(usage, {
    prompt: usage.prompt_tokens,
    completion: usage.completion_tokens,
    reasoning: objectOf(usage.completion_tokens_details).reasoning_tokens,
    cached: usage.num_cached_tokens ?? cache.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens,
    written: cache.cache_write_tokens ?? usage.cache_creation_input_tokens,
  });
}
