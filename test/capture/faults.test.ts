import { expect, test } from "vitest";
import { serve } from "../support/scripted-model.js";
import { WIRES } from "../support/scripted-wires.js";
import { runTrial } from "./trials.js";

const messages = [{ role: "user", content: "Hi" }];
const parts = [{ role: "user", content: [{ text: "Hi" }] }];
const sse = (data, name) => `${name ? `event: ${name}\n` : ""}data: ${JSON.stringify(data)}\n\n`;
const UNHEARD_OF = "The upstream gremlin ate it";
const error = { message: UNHEARD_OF };

/** For each format: the path and body of a streamed call, and an error event. */
const CALLS = {
  "openai-chat": ["/v1/chat/completions", { model: "m", messages }, sse({ error })],
  "openai-responses": ["/v1/responses", { model: "m", input: "Hi" }, sse({ type: "error", ...error }, "error")],
  anthropic: ["/v1/messages", { model: "m", max_tokens: 9, messages }, sse({ type: "error", error }, "error")],
  gemini: [
    "/v1beta/models/m:streamGenerateContent?alt=sse",
    { contents: [{ parts: [{ text: "Hi" }] }] },
    sse({ error }),
  ],
  bedrock: ["/model/m/converse-stream", { messages: parts }],
  "vercel-gateway": ["/v3/ai/language-model", { prompt: messages }, sse({ type: "error", error })],
  "bedrock-invoke": ["/model/m/invoke-with-response-stream", { anthropic_version: "1", max_tokens: 9, messages }],
  ollama: ["/api/chat", { model: "m", messages }, `${JSON.stringify({ error: UNHEARD_OF })}\n`],
  "gemini-interactions": ["/v1beta/interactions", { model: "m", input: "Hi" }, sse({ event_type: "error", error })],
  "openai-completions": ["/v1/completions", { model: "m", prompt: "Hi" }, sse({ error })],
};
const REPLY = {
  id: 1,
  model: "m",
  text: "one two three",
  reasoning: "",
  calls: [],
  usage: { prompt: 3, completion: 3, cached: 0 },
};

test.each(WIRES)("in the format $name, only a whole answer is no fault", async (wire) => {
  const { providerFor } = await import("../../src/capture/providers/formats.js");
  const [path, body, given] = CALLS[wire.name];
  const exception = { events: [{ modelStreamErrorException: error }] };
  const errorEvent = given ?? providerFor(new URL(path, "http://localhost")).encode(exception).bytes;
  let answer = {};
  const { url } = await serve((_, response) => {
    const { status = 200, type = wire.streamType ?? "text/event-stream", frames } = answer;
    response.writeHead(status, { "content-type": type }).end(Buffer.concat(frames.map((one) => Buffer.from(one))));
  });
  const faultOf = async (next) => {
    answer = next;
    const headers = { "ai-language-model-id": "m", "ai-language-model-streaming": "true" };
    const request = { method: "POST", headers, body: JSON.stringify({ ...body, stream: true }) };
    const { fault, trace } = await runTrial(async () => void (await (await fetch(url + path, request)).text()));
    expect(trace.llm_calls).toHaveLength(1);
    return fault?.message;
  };
  const frames = wire.stream(REPLY);
  const beforeLastWord = frames.findIndex((frame) => /three|hree|ree"/.test(String(frame)));
  const start = frames.slice(0, beforeLastWord < 0 ? 2 : beforeLastWord);

  expect(await faultOf({ frames })).toBeUndefined();
  expect(await faultOf({ frames: [...start, errorEvent] })).toContain(UNHEARD_OF);
  for (let count = 0; count <= start.length; count++)
    expect(await faultOf({ frames: frames.slice(0, count) }), `cut at ${count}`).toContain("ended before");
  expect(await faultOf({ type: "text/html", frames: ["<!doctype html><h1>Welcome</h1>"] })).toContain("web page");
  const refused = (status) => faultOf({ status, type: "application/json", frames: [JSON.stringify({ error })] });
  expect(await refused(404)).toContain("Check the model's name");
  expect(await refused(401)).toContain("Check the API key");
  expect(await refused(400)).toBeUndefined();
});

test("an error event is a fault though the client hangs up as soon as it has read it", async () => {
  const { url } = await serve((_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" }).write(sse({ error }));
  });
  const { fault } = await runTrial(async () => {
    const request = { method: "POST", body: JSON.stringify({ model: "m", messages, stream: true }) };
    for await (const _ of (await fetch(`${url}/chat/completions`, request)).body) break;
  });
  expect(fault.message).toContain(UNHEARD_OF);
});

test("a call that a guardrail stops is no fault", async () => {
  const stop = new AbortController();
  const { url } = await serve(() => stop.abort());
  const request = { method: "POST", body: JSON.stringify({ model: "m", messages }), signal: stop.signal };
  const { fault, output } = await runTrial(() => fetch(`${url}/chat/completions`, request).catch(() => "Refused"));
  expect([output, fault]).toEqual(["Refused", undefined]);
});
