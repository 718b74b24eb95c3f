// Stands in for OpenAI on loopback, so that the example can be recorded with no key.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

type Message = { role: string; content: string | null };

function reply(messages: Message[]): object {
  const question = messages.find(({ role }) => role === "user")?.content ?? "";
  const title = /"(.+)"/.exec(question)?.[1];
  const call = (name: string): object => {
    const asked = { name, arguments: JSON.stringify({ title }) };
    return { content: null, tool_calls: [{ id: `call_${messages.length}`, type: "function", function: asked }] };
  };
  if (!title) return { content: "We are open from 9 to 6, Monday to Saturday." };
  const last = messages.at(-1);
  if (last?.role !== "tool") return call("find_book");
  const result = JSON.parse(last.content ?? "{}");
  if (result.held) return { content: `${title} is out, so I placed a hold. You are first in the queue.` };
  if (result.error) return { content: `Sorry, we don't have ${title}.` };
  return result.copies_in > 0 ? { content: `Yes! ${title} is on shelf ${result.shelf}.` } : call("place_hold");
}

/** Starts the model, and returns the variables that point an agent at it. */
export async function scriptedModel(): Promise<Record<string, string>> {
  const server = createServer(async (request, response) => {
    const { model, messages } = (await json(request)) as { model: string; messages: Message[] };
    const message = { role: "assistant", ...reply(messages) };
    const tokens = (value: unknown): number => Math.ceil(JSON.stringify(value).length / 4);
    const choice = { index: 0, message, finish_reason: "tool_calls" in message ? "tool_calls" : "stop" };
    const usage = { prompt_tokens: tokens(messages), completion_tokens: tokens(message) };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ object: "chat.completion", model, choices: [choice], usage }));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { OPENAI_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, OPENAI_API_KEY: "none" };
}
