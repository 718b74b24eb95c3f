/** Answers at once, or after WAIT_MS, with 2 model calls and 2 tool calls. */
export const AGENT = `
export async function agent(input: string, { trace }: { trace: { recordLlmCall(call: any): unknown; recordToolCall(call: any): unknown } }): Promise<string> {
  if (process.env.WAIT_MS) await new Promise((done) => setTimeout(done, Number(process.env.WAIT_MS)));
  const messages = [{ role: "system", content: "You are the support agent of a small shop. Follow the refund policy." }, { role: "user", content: input }];
  const usage = { provider: "mock", model: "mock-1", prompt_tokens: 120, completion_tokens: 24, cost_usd: 0.0004, latency_ms: 180 };
  const answer = "Your refund of $79.99 is on its way.";
  trace.recordLlmCall({ ...usage, input_messages: messages, output_text: "I will look the order up." });
  trace.recordToolCall({ name: "lookup_order", arguments: { order: input }, result: { status: "delivered", amount: 79.99 }, latency_ms: 8 });
  trace.recordToolCall({ name: "refund", arguments: { order: input, amount: 79.99 }, result: { approved: true }, latency_ms: 12 });
  trace.recordLlmCall({ ...usage, input_messages: messages, output_text: answer });
  return answer;
}`;

/** Cases with 4 assertions each. */
export const suiteOf = (count) => `
import { contains, costLtUsd, sameToolSequence, suite, toolCalled } from "agentprdiff";
import { agent } from "../agent";
export default suite({
  name: "s",
  agent,
  cases: Array.from({ length: ${count} }, (_, at) => ({
    name: "case_" + at,
    input: "Refund order " + at,
    expect: [contains("refund"), toolCalled("lookup_order"), costLtUsd(0.02), sameToolSequence()],
  })),
});`;

/** Preloaded, it writes the process's peak resident memory in KiB to the file `peak`. */
export const PEAK_MEMORY = `process.on("exit", () => require("node:fs").writeFileSync("peak", String(process.resourceUsage().maxRSS)));`;
