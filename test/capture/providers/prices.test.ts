import { afterEach, expect, test, vi } from "vitest";
import { priceCalls, priceOf, registerPrices } from "../../../src/capture/providers/prices.js";
import { llmCall } from "../../../src/core/trace.js";
import { isHarnessError } from "../../../src/platform/errors.js";

const call = (model, fields = {}) =>
  llmCall({ provider: "openai", model, prompt_tokens: 1000, completion_tokens: 100, ...fields });

afterEach(() => vi.useRealTimers());

test("a listed model's call gets a cost, marked as estimated", async () => {
  const calls = [call("gpt-4o-2024-08-06")];
  await priceCalls(calls);
  expect(calls[0]).toMatchObject({ cost_usd: 0.0035, cost_estimated: true });
});

test("cached tokens are counted once, at their own price", async () => {
  expect(await priceOf(call("gpt-4o", { cached_tokens: 400 }))).toBe(0.003);
  const cache = { provider: "anthropic", cached_tokens: 300, cache_write_tokens: 200 };
  expect(await priceOf(call("claude-haiku-4-5", cache))).toBe(0.00128);
});

test("more cached tokens than prompt tokens are the whole prompt", async () => {
  expect(await priceOf(call("gpt-4o", { cached_tokens: 5000, cache_write_tokens: 5000 }))).toBe(0.00225);
});

test("a long prompt is priced at its tier", async () => {
  const gemini = (prompt_tokens) => call("gemini-2.5-pro", { provider: "google", prompt_tokens, completion_tokens: 0 });
  expect([await priceOf(gemini(100_000)), await priceOf(gemini(1_000_000))]).toEqual([0.125, 2.5]);
});

test("an unknown model or missing usage leaves the cost unknown", async () => {
  const calls = [
    call("home-made"),
    call(""),
    call("gpt-4o", { prompt_tokens: null }),
    call("gpt-4o", { completion_tokens: null }),
  ];
  await priceCalls(calls);
  expect(calls.map(({ cost_usd, cost_estimated }) => [cost_usd, cost_estimated])).toEqual(
    calls.map(() => [null, undefined]),
  );
});

test("a cost that was given stays, though today's price can still be asked for", async () => {
  const calls = [call("gpt-4o", { cost_usd: 0 }), call("gpt-4o", { cost_usd: 9 })];
  await priceCalls(calls);
  expect(calls.map((priced) => priced.cost_usd)).toEqual([0, 9]);
  expect(await priceOf(calls[1])).toBe(0.0035);
});

test.each([
  ["bedrock", "us.anthropic.claude-haiku-4-5-20251001-v1:0", 0.00165],
  ["openrouter", "anthropic/claude-haiku-4.5", 0.0015],
  ["openai", "anthropic/claude-haiku-4-5", 0.0015],
  ["", "gpt-4o", 0.0035],
  ["groq", "gpt-4o", null],
])("on %j, %s costs %s", async (provider, model, cost) => {
  expect(await priceOf(call(model, { provider }))).toBe(cost);
});

test("a deployment is priced as the model that answered", async () => {
  expect(await priceOf(call("production", { provider: "azure", response_model: "gpt-4o-2024-08-06" }))).toBe(0.0035);
});

test("a registered price wins over the list, also after the list has answered", async () => {
  const cached = call("gpt-4.1", { response_model: "gpt-4.1-2025-04-14", cached_tokens: 300, cache_write_tokens: 200 });
  expect(await priceOf(cached)).toBeGreaterThan(0);
  registerPrices({ "GPT-4.1": { inputPerMillion: 10, outputPerMillion: 100 } });
  expect(await priceOf(cached)).toBe(0.02);
  registerPrices({
    "gpt-4.1": { inputPerMillion: 10, outputPerMillion: 0, cachedInputPerMillion: 1, cacheWritePerMillion: 20 },
  });
  expect(await priceOf(cached)).toBe(0.0093);
});

test("prices reach a second copy of the library", async () => {
  vi.resetModules();
  const second = await import("../../../src/capture/providers/prices.js");
  expect(second.registerPrices).not.toBe(registerPrices);
  second.registerPrices({ local: { inputPerMillion: 0, outputPerMillion: 0 } });
  expect(await priceOf(call("local"))).toBe(0);
});

test("a price that changes with the hour is the same all day", async () => {
  const costs = new Set();
  for (const hour of ["02", "08", "13", "20"]) {
    vi.setSystemTime(`2026-12-01T${hour}:00:00Z`);
    vi.resetModules();
    const fresh = await import("../../../src/capture/providers/prices.js");
    costs.add(await fresh.priceOf(call("deepseek-v4-flash", { provider: "deepseek" })));
  }
  expect([...costs]).toEqual([expect.any(Number)]);
});

test.each([
  [{ inputPerMillion: 1 }, "outputPerMillion must be a number of 0 or more"],
  [{ inputPerMillion: "1", outputPerMillion: 1 }, 'inputPerMillion must be a number of 0 or more, not "1"'],
  [{ inputPerMillion: -1, outputPerMillion: 1 }, "not -1"],
  [{ inputPerMillion: 1, outputPerMillion: 1, cacheWritePerMillion: Number.NaN }, "not NaN"],
  [{ inputPerMillion: 1, outputPerMillion: 1, cachedPerMillion: 1 }, "'cachedPerMillion' is not an option"],
  [3, "must be an object with inputPerMillion, outputPerMillion"],
])("the price %j is refused, and so are those given with it", async (price, cause) => {
  const register = async () => registerPrices({ fine: { inputPerMillion: 1, outputPerMillion: 1 }, mine: price });
  const error = await register().catch((thrown) => thrown);
  expect(isHarnessError(error)).toBe(true);
  expect(error.message).toContain("registerPrices(): 'mine': ");
  expect(error.message).toContain(cause);
  expect(await priceOf(call("fine"))).toBeNull();
});
