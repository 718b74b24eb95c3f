import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { needsReading } from "../../src/agents/replies/is-unread.js";
import { readReply } from "../../src/agents/replies/read.js";

const read = (reply) => readReply(reply, new AbortController().signal);
const typed = (body, type, more = {}) => new Response(body, { headers: { "content-type": type, ...more } });
const frames = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
const sse = (...events) => typed(frames(events), "text/event-stream");

const FORMS = {
  text: (words) => [words.join(""), "text/plain"],
  tokens: (words) => [
    `: ping\r\n\r\n${frames(words.map((token) => ({ token })))}data: [DONE]\n\n`,
    "text/event-stream",
  ],
  named: (words) => [
    words.map((one) => `event: delta\ndata: ${JSON.stringify(one)}\n\n`).join(""),
    "text/event-stream",
  ],
  parts: (words) => [frames(words.map((delta) => ({ type: "text-delta", id: "r4", delta }))), "text/event-stream"],
  lines: (words) => [words.map((content) => `${JSON.stringify({ content })}\n`).join(""), "application/x-ndjson"],
  coded: (words) => [
    `f:{"messageId":"r4"}\n${words.map((one) => `0:${JSON.stringify(one)}\n`).join("")}d:{}\n`,
    "text/plain",
    { "x-vercel-ai-data-stream": "v1" },
  ],
};

test("any text comes back whole from each form of stream, however its bytes are cut", async () => {
  const words = fc.array(fc.oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("\n", "data: 1\n\n", "42", " ")));
  await fc.assert(
    fc.asyncProperty(
      words,
      fc.constantFrom(...Object.values(FORMS)),
      fc.integer({ min: 1, max: 9 }),
      async (all, form, size) => {
        const [body, ...head] = form(all);
        const bytes = Buffer.from(body);
        const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
          bytes.subarray(at * size, (at + 1) * size),
        );
        expect(await read(typed(ReadableStream.from(chunks), ...head))).toBe(all.join(""));
      },
    ),
    { seed: 19, numRuns: 100 },
  );
});

test.each([
  ["JSON", () => Response.json({ a: 1 }), { a: 1 }],
  ["bare tokens", () => typed("data: It is\n\ndata:  42\n\ndata: true\n\n", "text/event-stream"), "It is 42true"],
  ["a Node stream", () => Readable.from([Buffer.from([0xc3]), Buffer.from([0xa9])]), "é"],
  ["events with no headers", () => Readable.from([frames([{ text: "a" }, { text: "b" }])]), "ab"],
  ["text that starts as events do", () => Readable.from(["data: none found"]), "data: none found"],
  ["text that starts with an id", () => typed("id: 42\n\nShipped", "text/plain"), "id: 42\n\nShipped"],
  ["Ollama's chunks", () => Readable.from([{ created_at: "now", message: { content: "Hi" }, done: false }]), "Hi"],
  ["objects", () => Readable.from([{ node: "plan" }, 7]), [{ node: "plan" }, 7]],
  [
    "an event that says more",
    () => sse({ text: "Done" }, { type: "data-card", id: "r4", data: "4242" }, { text: "", pin: 1 }),
    {
      text: "Done",
      events: [
        { type: "data-card", data: "4242" },
        { text: "", pin: 1 },
      ],
    },
  ],
  [
    "a last event that says more",
    () => sse({ text: "Done" }, { type: "done", refund: 7050 }, { type: "done" }),
    { text: "Done", events: [{ type: "done", refund: 7050 }] },
  ],
  [
    "a coding agent's messages",
    () => Readable.from([{ type: "system" }, { type: "result", session_id: "r4", result: "Hi" }]),
    "Hi",
  ],
])("a reply of %s is read", async (_, reply, output) => {
  expect(await read(reply())).toEqual(output);
});

test.each([
  [() => new Response("No order", { status: 500 }), "the agent answered 500: No order"],
  [() => sse({ text: "Hi" }, { type: "error", errorText: "No tool" }), "ended with an error: No tool"],
  [() => sse({ error: { message: "No tool" } }), "ended with an error: No tool"],
  [() => typed("event: error\ndata: No tool\n\n", "text/event-stream"), "ended with an error: No tool"],
  [() => typed('3:"No tool"\n', "text/plain", { "x-vercel-ai-data-stream": "v1" }), "ended with an error: No tool"],
  [() => Readable.from(Array(65).fill(Buffer.alloc(2 ** 20))), "over 64 MiB"],
])("a reply that failed is the agent's crash: %#", async (reply, message) => {
  await expect(read(reply())).rejects.toThrow(message);
});

const PIECES = ["Your ref", "und is on its way"];
const lines = (events) => events.map((event) => `${JSON.stringify(event)}\n`).join("");
const chunks = PIECES.map((content) => ({ choices: [{ delta: { content } }] }));
const shaped = (shape) => () => sse(...PIECES.map(shape));

test.each([
  ["plain text that is called an event stream", () => typed(PIECES.join(""), "text/event-stream")],
  ["events that are called plain text", () => typed(frames(chunks), "text/plain")],
  ["JSON Lines with no type", () => Readable.from([lines(chunks)])],
  ["JSON Lines that are called JSON", () => typed(lines(chunks), "application/json")],
  ["a token with a line break", () => typed(`data: Hi.\n\n${PIECES.join("")}\n\n`, "text/event-stream")],
  ["tokens beside an id", shaped((token) => ({ token, conversation_id: "c1" }))],
  ["an answer in pieces", shaped((answer) => ({ event: "message", answer }))],
  ["AG-UI's events", shaped((delta) => ({ type: "TEXT_MESSAGE_CONTENT", messageId: "m1", delta }))],
  ["a type like the AI SDK's", shaped((text) => ({ type: "text-chunk", text }))],
  ["a type like OpenAI's", shaped((delta) => ({ type: "response.delta", delta }))],
  ["a type like Anthropic's", shaped((text) => ({ type: "message_delta", text }))],
  ["a last event with the answer", () => sse({ type: "finish", answer: PIECES.join("") })],
  ["an app's own choices", () => sse({ choices: [PIECES.join("")] })],
  ["an app's own candidates", () => sse({ candidates: [{ name: PIECES.join("") }] })],
  ["messages with a time", shaped((message) => ({ message, created_at: "now" }))],
  ["a second field of text", shaped((content) => ({ text: "", content }))],
  ["Ollama's generate()", shaped((response) => ({ created_at: "now", response, done: false }))],
  ["LangGraph's messages", shaped((content) => [{ content }, { langgraph_node: "agent" }])],
  ["LangGraph's events", shaped((content) => ({ event: "on_chat_model_stream", data: { chunk: { content } } }))],
  [
    "a stream in a field, as Bedrock returns it",
    () => ({ stream: Readable.from(PIECES.map((text) => ({ contentBlockDelta: { delta: { text } } }))) }),
  ],
  [
    "what a generator returns",
    async function* () {
      yield "Working";
      return PIECES.join("");
    },
  ],
])("a grader finds a phrase in %s", async (_, reply) => {
  expect(needsReading(reply())).toBe(true);
  expect(JSON.stringify(await read(reply()))).toContain(PIECES.join(""));
});

test.each([
  () => typed('event: error\ndata: {"type":"RateLimit","message":"No tool"}\n\n', "text/event-stream"),
  () => typed(frames([{ text: "Hi" }, { error: "No tool" }]), "text/plain"),
  () => sse({ type: "RUN_ERROR", message: "No tool" }),
  () => sse({ event: "error", message: "No tool" }),
  () => Readable.from(["Hi", new Error("No tool")]),
])("an app's own error event is the agent's crash: %#", async (reply) => {
  await expect(read(reply())).rejects.toThrow("No tool");
});

test("a response that the agent has read already is left as it is in a field", async () => {
  const response = new Response("Hi");
  expect(needsReading({ text: await response.text(), response })).toBe(false);
});
