// Stands in for OpenAI on loopback, so that the example needs no key. BREAK makes it go wrong as real models do.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const BREAKS = ["output", "tool-added", "tool-removed", "tools-reordered", "latency", "cost", "argument"] as const;

export const BREAK = BREAKS.find((name) => name === process.env.BREAK);
if (process.env.BREAK && !BREAK) throw new Error(`BREAK takes one of ${BREAKS.join(", ")}`);

/** A tool call, or the final answer. */
type Step = { name: string; args: object } | string;
type Message = { role: string; content: string | null };

function script(question: string): Step[] {
  const order_id = /\d{4}/.exec(question)?.[0];
  if (!order_id) return ["You can return anything within 30 days of delivery."];

  const lookup = { name: "lookup_order", args: { order_id } };
  if (!/refund/i.test(question)) return [lookup, "Your desk lamp is on its way, and arrives on Friday."];

  const policy = { name: "check_policy", args: { order_id } };
  const refund = { name: "refund", args: { order_id, amount: 79.99 } };
  const done = "Sorry about the headphones! I have refunded $79.99 to your card.";
  switch (BREAK) {
    case "output":
      return [lookup, policy, refund, "Sorry about the headphones! I have passed this on to our team."];
    case "tool-added":
      return [lookup, policy, refund, { name: "send_coupon", args: { order_id } }, done];
    case "tool-removed":
      return [lookup, refund, done];
    case "tools-reordered":
      return [lookup, refund, policy, done];
    case "argument":
      return [lookup, policy, { name: "refund", args: { order_id, amount: 7999 } }, done];
    default:
      return [lookup, policy, refund, done];
  }
}

function reply(messages: Message[]): object {
  const at = messages.filter(({ role }) => role === "tool").length;
  const step = script(messages.find(({ role }) => role === "user")?.content ?? "")[at];
  if (typeof step !== "object") return { role: "assistant", content: step };
  const asked = { name: step.name, arguments: JSON.stringify(step.args) };
  return {
    role: "assistant",
    content: null,
    tool_calls: [{ id: `call_${at + 1}`, type: "function", function: asked }],
  };
}

const tokens = (value: unknown): number => Math.ceil(JSON.stringify(value).length / 4);

export async function startModel(): Promise<{ baseURL: string; stop(): void }> {
  const server = createServer(async (request, response) => {
    const { model, messages, tools } = (await json(request)) as { model: string; messages: Message[]; tools: object[] };
    if (BREAK === "latency") await sleep(1600);
    const message = reply(messages);
    const choice = { index: 0, message, finish_reason: "tool_calls" in message ? "tool_calls" : "stop" };
    const usage = { prompt_tokens: tokens([messages, tools]), completion_tokens: tokens(message) };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ object: "chat.completion", model, choices: [choice], usage }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, stop: () => server.close() };
}
