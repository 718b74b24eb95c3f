import { AsyncLocalStorage } from "node:async_hooks";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, jsonSchema, stepCountIs, streamText, tool } from "ai";
import { expect, test } from "vitest";
import { readTraces } from "../../../src/features/import/read.js";
import { startScriptedModel } from "../../support/scripted-model.js";
import { lookupOrder, SYSTEM, TOOL } from "../../support/sdk-agents/orders.mjs";
import { answerAboutOrders } from "../../support/sdk-agents/script.js";

/** An OpenTelemetry tracer that keeps its spans as OTLP's JSON. */
function tracerInto(spans) {
  const current = new AsyncLocalStorage();
  let clock = 0;
  const startActiveSpan = (name, { attributes }, work) => {
    const ids = { traceId: "ab", spanId: `0${spans.length}`, parentSpanId: current.getStore() };
    const span = { ...ids, name, startTimeUnixNano: String(++clock), attributes: [] };
    spans.push(span);
    const setAttributes = (more) => {
      for (const [key, value] of Object.entries(more)) {
        span.attributes.push({ key, value: { [typeof value === "number" ? "intValue" : "stringValue"]: value } });
      }
    };
    setAttributes(attributes);
    const end = () => Object.assign(span, { endTimeUnixNano: String(++clock) });
    return current.run(span.spanId, work, { setAttributes, end, addEvent() {} });
  };
  return { startActiveSpan };
}

async function spansOf(run, prompt = "Where is A-1?") {
  const server = await startScriptedModel(typeof prompt === "string" ? answerAboutOrders : () => ({ text: "A cat." }));
  const spans = [];
  await (
    await run({
      model: createOpenAI({ baseURL: `${server.url}/v1`, apiKey: "none" }).chat("gpt-4o"),
      system: SYSTEM,
      prompt,
      tools: { [TOOL.name]: tool({ inputSchema: jsonSchema(TOOL.parameters), execute: lookupOrder }) },
      stopWhen: stepCountIs(5),
      experimental_telemetry: { isEnabled: true, functionId: "orders", tracer: tracerInto(spans) },
    })
  ).text;
  return spans;
}

const read = (spans) =>
  readTraces([{ file: "a.json", text: JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] }) }]).traces;

test.each([
  ["generateText", generateText],
  ["streamText", streamText],
])("the AI SDK's own spans of %s have its input, calls, tools and answer", async (_, run) => {
  const [{ trace, names }, ...others] = read(await spansOf(run));
  expect([names[0], others]).toEqual(["orders-ab", []]);
  expect(trace).toMatchObject({
    input: "Where is A-1?",
    output: "Order A-1 has shipped. ✓",
    llm_calls: [
      { model: "gpt-4o", output_text: "Let me look.", prompt_tokens: 100, tool_calls: [{ name: TOOL.name }] },
      { prompt_tokens: 200, cached_tokens: 64, tool_calls: [] },
    ],
    tool_calls: [{ name: TOOL.name, arguments: { id: "A-1" }, result: expect.stringContaining("shipped") }],
  });
  expect(trace.llm_calls[1].input_messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool"]);
});

test.each(["ai.prompt.messages", "ai.response.toolCalls"])("a trace whose %s was cut is left out", async (cut) => {
  const spans = await spansOf(generateText);
  for (const { key, value } of spans.flatMap(({ attributes }) => attributes)) {
    if (key === cut) value.stringValue = value.stringValue.slice(0, 30);
  }
  expect(read(spans)).toMatchObject([{ reason: expect.stringContaining("cut short") }]);
});

test("an inline image is stored as its hash and size", async () => {
  const image = { type: "image", image: new Uint8Array([1, 2, 3]), mediaType: "image/png" };
  const [{ trace }] = read(await spansOf(generateText, [{ role: "user", content: [image] }]));
  expect(trace.llm_calls[0].input_messages[1].content).toEqual([
    { type: "image", sha256: expect.any(String), bytes: 3 },
  ]);
});
