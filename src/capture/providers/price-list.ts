import { calcPrice, findProvider, type PriceCalculation } from "@pydantic/genai-prices";

/** `prompt` includes both cache counts. */
export type Tokens = { prompt: number; completion: number; cacheRead: number; cacheWrite: number };

export type PriceFunction = (tokens: Tokens) => number;

/** Some prices change with the hour. A case must cost the same whenever in the day it runs. */
const timestamp = new Date(new Date().setUTCHours(12, 0, 0, 0));

/** These names also stand for any server that speaks the vendor's format, which may serve anyone's model. */
const FORMAT_OWNERS = ["openai", "anthropic", "google"];

const priceFunctions = new Map<string, PriceFunction | undefined>();

/** Returns the listed price of the first of these models that the list knows. */
export function listedPrice(provider: string, models: string[]): PriceFunction | undefined {
  const key = [provider, ...models].join("\n");
  if (!priceFunctions.has(key)) {
    const listing = models.map((model) => findListing(provider, model)).find(Boolean);
    priceFunctions.set(key, listing && priceFunctionOf(listing));
  }
  return priceFunctions.get(key);
}

function findListing(provider: string, model: string): PriceCalculation | undefined {
  const providerId = provider === "bedrock" ? "aws" : provider;
  const seller = providerId === "" ? undefined : findProvider({ providerId });
  const own = seller && calcPrice({}, model, { providerId: seller.id, timestamp });
  if (own || (seller && !FORMAT_OWNERS.includes(seller.id))) return own ?? undefined;
  // Gateways put the maker before the model: `anthropic/claude-sonnet-4-5`.
  return calcPrice({}, model.slice(model.lastIndexOf("/") + 1), { timestamp }) ?? undefined;
}

function priceFunctionOf({ provider, model }: PriceCalculation): PriceFunction {
  const options = { provider: { ...provider, models: [{ ...model, match: { equals: "listed" } }] }, timestamp };
  return ({ prompt, completion, cacheRead, cacheWrite }) => {
    const usage = {
      input_tokens: prompt,
      output_tokens: completion,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
    };
    return (calcPrice(usage, "listed", options) as PriceCalculation).total_price;
  };
}
