import { expect, test } from "vitest";
import { providerNamed } from "../../../src/capture/providers/formats.js";
import { serve } from "../../support/scripted-model.js";
import { ask, clientOf, replayTrial, runTrial } from "../trials.js";

test("thinking that only the total shows is counted, and the reported cost is used, live and replayed", async () => {
  const usage = { prompt_tokens: 40, completion_tokens: 10, total_tokens: 2050, cost: 0.0213 };
  const body = JSON.stringify({ choices: [{ message: { content: "Hi" } }], usage });
  const server = await serve((_, response) => response.setHeader("content-type", "application/json").end(body));
  const agent = () => ask(clientOf(server), "Hi");
  const live = await runTrial(agent);
  for (const { trace } of [live, await replayTrial(agent, live)]) {
    expect(trace).toMatchObject({ total_completion_tokens: 2010, total_cost_usd: 0.0213 });
    expect([trace.llm_calls[0].reasoning_tokens, trace.llm_calls[0].cost_estimated]).toEqual([2000, undefined]);
  }
});

test.each([
  [{ cost: 0 }, 0],
  [{ cost: 0.001, is_byok: true, cost_details: { upstream_inference_cost: 0.02 } }, 0.021],
  [{ cost: 0.02, is_byok: false, cost_details: { upstream_inference_cost: 0.02 } }, 0.02],
  [{ cost: 0, market_cost: 0.02 }, 0.02],
  [{ cost: { total_cost: 0.006 } }, 0.006],
  [{ cost_in_usd_ticks: 1_777_000 }, 0.0001777],
  [{ cost: "" }, undefined],
  [{ cost: -1 }, undefined],
])("the usage %j costs %s in each format that has it", (usage, cost) => {
  for (const format of ["openai-chat", "openai-responses", "openai-completions", "anthropic"])
    expect(providerNamed(format).parseReply({ json: { usage } }).cost_usd).toBe(cost);
});

test("cached tokens that only the total shows are not taken for output", () => {
  const usage = { prompt_tokens: 40, completion_tokens: 10, total_tokens: 80, cached_tokens: 30 };
  expect(providerNamed("openai-chat").parseReply({ json: { usage } }).completion_tokens).toBe(10);
});
