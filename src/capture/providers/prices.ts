import { type LlmCall, roundUsd } from "../../core/trace.js";
import { HarnessError } from "../../platform/errors.js";
import { isObject } from "../../platform/json.js";
import { processWide } from "../../platform/process-wide.js";
import { AMOUNT, optionsOf, validate } from "../../platform/schema.js";
import type { PriceFunction, Tokens } from "./price-list.js";

/** Prices are in dollars for a million tokens. */
export interface ModelPrice {
  inputPerMillion: number;
  outputPerMillion: number;
  /** Input read from the provider's cache. Default: the input price. */
  cachedInputPerMillion?: number;
  /** Input written to the provider's cache. Default: the input price. */
  cacheWritePerMillion?: number;
}

const PRICE = optionsOf(
  { cachedInputPerMillion: AMOUNT, cacheWritePerMillion: AMOUNT },
  { inputPerMillion: AMOUNT, outputPerMillion: AMOUNT },
);
const EXAMPLE = 'registerPrices({ "my-model": { inputPerMillion: 2.5, outputPerMillion: 10 } })';

const registered = processWide("prices", () => new Map<string, ModelPrice>());
let priceList: Promise<typeof import("./price-list.js")> | undefined;

/** Sets prices by model name, in any letter case. They win over the built-in list. */
export function registerPrices(prices: Record<string, ModelPrice>): void {
  if (!isObject(prices)) throw new HarnessError(`registerPrices() needs prices by model name: ${EXAMPLE}`);
  const entries = Object.entries<ModelPrice>(prices);
  for (const [model, price] of entries) validate(PRICE, price, { place: `registerPrices(): '${model}'` });
  for (const [model, price] of entries) registered.set(model.toLowerCase(), { ...price });
}

/** Gives a cost to each call that has none, where its tokens and its model's price are known. */
export async function priceCalls(calls: readonly LlmCall[]): Promise<void> {
  for (const call of calls) {
    const cost = call.cost_usd === null ? await priceOf(call) : null;
    if (cost === null) continue;
    call.cost_usd = cost;
    call.cost_estimated = true;
  }
}

/** Prices a call at today's prices, whatever cost it holds. Returns null if its tokens or price are unknown. */
export async function priceOf(call: LlmCall): Promise<number | null> {
  const tokens = tokensOf(call);
  if (!tokens) return null;
  // The version that answered comes first: the request may have named an alias, a router or a deployment.
  const models = call.response_model ? [call.response_model, call.model] : [call.model];
  const priceFor = registeredPrice(models) ?? (await loadPriceList()).listedPrice(call.provider, models);
  return priceFor ? roundUsd(priceFor(tokens)) : null;
}

/** Loading blocks the thread for about 100 ms, which during a run would count as the latency of the other cases. */
export function loadPriceList(): Promise<typeof import("./price-list.js")> {
  priceList ??= import("./price-list.js");
  return priceList;
}

function tokensOf(call: LlmCall): Tokens | undefined {
  const { prompt_tokens: prompt, completion_tokens: completion } = call;
  if (prompt === null || completion === null) return undefined;
  const cacheRead = Math.min(call.cached_tokens ?? 0, prompt);
  return { prompt, completion, cacheRead, cacheWrite: Math.min(call.cache_write_tokens ?? 0, prompt - cacheRead) };
}

function registeredPrice(models: string[]): PriceFunction | undefined {
  const price = models.map((model) => registered.get(model.toLowerCase())).find(Boolean);
  if (!price) return undefined;
  const { inputPerMillion: input, cachedInputPerMillion: read = input, cacheWritePerMillion: write = input } = price;
  return ({ prompt, completion, cacheRead, cacheWrite }) => {
    const fresh = prompt - cacheRead - cacheWrite;
    return (fresh * input + cacheRead * read + cacheWrite * write + completion * price.outputPerMillion) / 1e6;
  };
}
