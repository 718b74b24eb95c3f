import { inflateSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { instrumentTools } from "../../src/capture/instrument.js";
import { replayTrial, runTrial } from "./trials.js";

const frame = (delta, more = {}) =>
  `data: ${JSON.stringify({ id: "chatcmpl-1", object: "chat.completion.chunk", model: "m", choices: [{ index: 0, delta }], ...more })}\n\n`;
const said = (...words) => words.map((content) => frame({ content }));
const usage = { prompt_tokens: 3, completion_tokens: 2 };

/** Makes an agent that returns the chunks which it read. Live, they are the given ones, and an Error breaks them off. */
function reading(chunks, { path = "chat/completions", stream = true, ask = () => "Hi" } = {}) {
  const headers = { "content-type": stream ? "text/event-stream; charset=utf-8" : "application/json" };
  async function* send() {
    for (const chunk of chunks) {
      if (chunk instanceof Error) throw await new Promise((resolve) => setImmediate(resolve, chunk));
      yield Buffer.from(chunk);
    }
  }
  return async (_, { channel }) => {
    const body = JSON.stringify({ model: "m", stream, input: [], messages: [{ role: "user", content: ask() }] });
    const request = { url: `http://127.0.0.1/v1/${path}`, method: "POST", headers: new Headers(), body };
    const response = await channel.send(request, async () => new Response(ReadableStream.from(send()), { headers }));
    const read = [response.headers.get("content-type")];
    try {
      for await (const chunk of response.body) read.push(Buffer.from(chunk).toString("latin1"));
    } catch (error) {
      read.push(error.message);
    }
    return read;
  };
}

async function bothRuns(agent, options) {
  const live = await runTrial(agent, options);
  return { live, call: live.recording.llm_calls[0], replayed: (await replayTrial(agent, live, options)).output };
}

test("a stream comes back in its chunks, wherever they were cut", async () => {
  const bytes = Buffer.from([": hello\r\n\r\n", ...said("the secret", " códe 😀"), "data: [DONE]\n\n"].join(""));
  const check = async (cuts) => {
    const ends = [...cuts.sort((a, b) => a - b), bytes.length];
    const { live, replayed } = await bothRuns(reading(ends.map((end, at) => bytes.subarray(ends[at - 1] ?? 0, end))));
    expect(replayed).toEqual(live.output);
  };
  const cuts = fc.uniqueArray(fc.integer({ min: 1, max: bytes.length - 1 }), { maxLength: 30 });
  await fc.assert(fc.asyncProperty(cuts, check), { seed: 1, numRuns: 20 });
});

test.each([
  [
    "a plain response",
    ['{\n  "choices": [{"message": {"content": "\\u00e9"}, "logprobs": {"content": [1.0]}}]\n}'],
    false,
  ],
  ["a stream that broke", [...said("a", "b"), new TypeError("terminated")], true],
])("%s comes back as it was, also from a recording made under replay", async (_, chunks, stream) => {
  const agent = reading(chunks, { stream });
  const live = await runTrial(agent);
  const again = await replayTrial(agent, await replayTrial(agent, live));
  expect(again.output).toEqual(live.output);
});

test("the bytes of a long stream add little to its recording", async () => {
  const chunks = said(...Array.from({ length: 1000 }, (_, at) => ` word${(at * 7919) % 1000}`));
  const { call } = await bothRuns(reading(chunks));
  expect(call.exact.deflated.length).toBeLessThan(JSON.stringify(call.response).length);
});

const masks = [{ field: "llm_calls.output_text", pattern: "Quixotic" }];
const credentials = ["hunter2-hunter2-hunter2"];
const mcp = { type: "mcp", server_label: "s", authorization: "open-sesame" };

test.each([
  ["a masked word cut across deltas", said("Hi Qui", "xotic"), { masks }],
  ["a credential cut across deltas", said("hunter2-hun", "ter2-hunter2"), { credentials }],
  ["a credential in a comment", [`: ${credentials[0]}\n\n`, ...said("Hi")], { credentials }],
  [
    "an event that was cut short",
    [...said("Hi"), 'data: {"choices":[{"delta":{"content":"Quixotic', new Error("x")],
    { masks },
  ],
  [
    "the tokens of a masked prompt",
    [frame({ content: "Ho" }, { prompt_token_ids: [17] })],
    { masks: [{ field: "llm_calls.input_messages", pattern: "Hi" }] },
  ],
  [
    "an MCP server's login",
    [`data: ${JSON.stringify({ type: "response.completed", response: { tools: [mcp] } })}\n\n`],
    { path: "responses" },
  ],
])("no bytes are kept of a response with %s", async (_, chunks, { path, ...options }) => {
  const { recording, text } = await runTrial(reading(chunks, { path }), options);
  expect(recording.llm_calls[0].exact).toBeUndefined();
  expect(text).not.toMatch(/Qui|xotic|hunter2|sesame/);
});

test("a mask that finds nothing in a response leaves its bytes", async () => {
  const { live, replayed } = await bothRuns(reading(said("a", "b"), { ask: () => "Quixotic" }), {
    masks: [{ field: "llm_calls.input_messages", pattern: "Quixotic" }],
  });
  expect(replayed).toEqual(live.output);
});

test("a masked stream gains no chunk without choices", async () => {
  const { replayed } = await bothRuns(reading([...said("Qui"), frame({ content: "xotic" }, { usage })]), { masks });
  expect(replayed.join("")).toMatch(/<masked>.*"usage"/);
  expect(replayed.join("")).not.toContain('"choices":[]');
});

test("a response that was edited by hand is replayed as edited, and its bytes can't be read any more", async () => {
  const agent = reading(said("Hi ", "Ann"));
  const recording = JSON.parse((await runTrial(agent)).text.replace("Hi Ann", "Hi Bob"));
  expect((await replayTrial(agent, { recording })).output.join("")).toContain("Hi Bob");
  expect(() => inflateSync(Buffer.from(recording.llm_calls[0].exact.deflated, "base64"))).toThrow();
});

test("an id that is cut across deltas comes back as the live one", async () => {
  let id = "";
  const agent = (...args) => {
    id = crypto.randomUUID();
    return reading(said(id.slice(0, 9), id.slice(9)), { ask: () => `Echo ${id}` })(...args);
  };
  expect((await bothRuns(agent)).replayed.join("")).toContain(id);
});

test("a replayed tool gives its BigInt back", async () => {
  const { next } = instrumentTools({ next: () => ({ id: 7300118842650000011n }) }, { replay: true });
  const agent = () => String(next().id + 1n);
  expect((await replayTrial(agent, await runTrial(agent))).output).toBe("7300118842650000012");
});
