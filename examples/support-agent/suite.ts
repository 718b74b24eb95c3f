import { contains, costIncreaseLt, latencyLtMs, noToolCalled, sameToolCalls, suite } from "agentprdiff";
import OpenAI from "openai";
import { answer } from "./_agent.js";
import { BREAK, startModel } from "./_model.js";

let server: Awaited<ReturnType<typeof startModel>>;
let openai: OpenAI;

export const support = suite({
  name: "support",
  description: "A shop's support agent",
  agent: (question: string) => answer(openai, BREAK === "cost" ? "gpt-4o" : "gpt-4o-mini", question),
  async beforeAll() {
    server = await startModel();
    openai = new OpenAI({ baseURL: server.baseURL, apiKey: "none" });
  },
  afterAll: () => server.stop(),

  expect: [sameToolCalls(), costIncreaseLt(0.5)],
  cases: [
    {
      name: "refund",
      input: "My headphones arrived broken. Please refund order 1234.",
      expect: [contains("refunded $79.99"), latencyLtMs(6000)],
    },
    { name: "order_status", input: "Where is order 5678?", expect: [contains("Friday"), noToolCalled("refund")] },
    { name: "return_policy", input: "How long do I have to return something?", expect: [contains("30 days")] },
  ],
});
