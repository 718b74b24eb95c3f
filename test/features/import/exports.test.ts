import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { importTraces } from "../../../src/features/import/import-traces.js";
import { AGENT, chat, exported, LOOKUP_SPANS, says, span, usage } from "../../support/otlp.js";
import { scratchDir } from "../../support/project.js";
import { lines, reasonsOf, traceIn } from "../../support/read-traces.js";
import {
  at,
  BRAINTRUST_ROWS,
  JAEGER_TRACE,
  LANGFUSE_OBSERVATIONS,
  LANGFUSE_TRACE,
  LANGSMITH_RUNS,
  NODE_SPANS,
  PHOENIX_RECORDS,
  PYTHON_SPANS,
} from "../../support/trace-exports.js";

const json = JSON.stringify;
const inSnakeCase = (value) => json(value).replace(/"[a-z]\w*":/g, (key) => key.replace(/[A-Z]/g, "_$&").toLowerCase());
const changing = (records, index, fields) => records.with(index, { ...records[index], ...fields });
const [root, ...children] = LANGSMITH_RUNS;

test.each([
  ["langfuse", "a download", [{ trace: { ...LANGFUSE_TRACE, observations: [] }, observations: LANGFUSE_OBSERVATIONS }]],
  ["langfuse", "the API's trace", [{ ...LANGFUSE_TRACE, observations: LANGFUSE_OBSERVATIONS }]],
  [
    "langfuse",
    "pages that overlap",
    [{ data: LANGFUSE_OBSERVATIONS.slice(1) }, { data: LANGFUSE_OBSERVATIONS.slice(0, 2) }],
  ],
  ["langfuse", "two tables", [[LANGFUSE_TRACE], LANGFUSE_OBSERVATIONS.map(inSnakeCase).join("\n")]],
  ["langsmith", "a query's runs", [{ runs: LANGSMITH_RUNS.toReversed(), cursors: {} }]],
  ["langsmith", "nested runs", [{ ...root, child_runs: children }]],
  ["langsmith", "the CLI's lines", [lines(LANGSMITH_RUNS.map(({ id, ...run }) => ({ ...run, run_id: id })))]],
  ["braintrust", "fetched events", [{ events: BRAINTRUST_ROWS.toReversed() }]],
  ["phoenix", "a data frame", [PHOENIX_RECORDS]],
  ["otlp", "Phoenix's snake case", [inSnakeCase(exported(...LOOKUP_SPANS))]],
  ["otlp", "Jaeger's newer API", [{ result: exported(...LOOKUP_SPANS) }]],
  ["jaeger", "a download", [{ data: [JAEGER_TRACE], errors: null }]],
  ["otel", "Python's console", [PYTHON_SPANS.map((one) => json(one, null, 4)).join("\n")]],
  ["otel", "Node's spans", [lines(NODE_SPANS)]],
  ["otel", "OTLP's spans alone", [LOOKUP_SPANS]],
])("%s: %s gives the run as a tree", (format, _, files) => {
  const trace = traceIn(...files);
  const place = (start_ms) => ({ parent: "spans.0", start_ms, latency_ms: 50 });
  expect(trace).toMatchObject({
    ...{ format, input: "Where is order 7?", output: "It has shipped.", error: null, created_at: at(100) },
    ...{ total_prompt_tokens: 20, total_completion_tokens: 2, total_latency_ms: 350 },
    spans: [{ start_ms: 0 }],
    llm_calls: [100, 300].map((start) => ({ model: "gpt-4o-mini", ...place(start) })),
    tool_calls: [{ name: "lookup", arguments: { order: 7 }, result: "shipped", llm_call: 0, ...place(200) }],
  });
  expect(trace.llm_calls[1].input_messages).toEqual([
    { role: "system", content: "Be brief." },
    { role: "user", content: "Where is order 7?" },
    { role: "assistant", tool_calls: [{ id: "c1", name: "lookup", arguments: { order: 7 } }] },
    { role: "tool", tool_call_id: "c1", content: "shipped" },
  ]);
  expect(trace.http_calls).toBeUndefined();
});

describe("what a client took and returned", () => {
  const callOf = (inputs, outputs) => traceIn([{ ...children[0], parent_run_id: null, inputs, outputs }]).llm_calls[0];
  const lc = (type, kwargs) => ({ lc: 1, type: "constructor", id: ["langchain", "schema", "messages", type], kwargs });
  const user = { role: "user", content: "Hi" };
  const input = { a: 1 };
  const blocks = [
    { type: "text", text: "On it." },
    { type: "tool_use", id: "c", name: "f", input },
  ];

  test.each([
    ["LangChain", { messages: [[lc("SystemMessage", { content: "S" }), { type: "human", data: { content: "Hi" } }]] }],
    ["Anthropic", { system: [{ type: "text", text: "S" }], messages: [user] }],
    ["Responses", { model: "m", instructions: "S", input: "Hi" }],
    ["Gemini", { config: { system_instruction: "S" }, contents: [{ role: "user", parts: [{ text: "Hi" }] }] }],
    ["a decorator", { args: [], kwargs: { system: "S", messages: [user] } }],
    [
      "Pydantic AI",
      {
        messages: [
          {
            parts: ["S", "Hi"].map((content, index) => ({
              content,
              part_kind: index ? "user-prompt" : "system-prompt",
            })),
          },
        ],
      },
    ],
  ])("%s's request gives the prompt", (_, inputs) => {
    expect(callOf(inputs, {}).input_messages).toEqual([{ role: "system", content: "S" }, user]);
  });

  test.each([
    [
      "LangChain",
      {
        generations: [
          [{ message: lc("AIMessageChunk", { content: blocks, tool_calls: [{ id: "c", name: "f", args: input }] }) }],
        ],
      },
    ],
    ["Anthropic", { role: "assistant", type: "message", content: [{ type: "thinking", thinking: "Hm." }, ...blocks] }],
    [
      "Responses",
      {
        output: [
          { type: "message", role: "assistant", content: [{ type: "output_text", text: "On it." }] },
          { type: "function_call", call_id: "c", name: "f", arguments: json(input) },
        ],
      },
    ],
    [
      "Gemini",
      {
        candidates: [
          { content: { role: "model", parts: [{ text: "On it." }, { function_call: { name: "f", args: input } }] } },
        ],
      },
    ],
    [
      "Bedrock",
      {
        output: {
          message: {
            role: "assistant",
            content: [{ text: "On it." }, { toolUse: { toolUseId: "c", name: "f", input } }],
          },
        },
      },
    ],
    ["the AI SDK", { text: "On it.", toolCalls: [{ toolCallId: "c", toolName: "f", input: json(input) }] }],
  ])("%s's response gives the reply", (_, outputs) => {
    expect(callOf({}, outputs)).toMatchObject({ output_text: "On it.", tool_calls: [{ name: "f", arguments: input }] });
  });

  test("a shape that we don't know, and a count of 0, are unknown", () => {
    const run = { ...children[0], parent_run_id: null, prompt_tokens: 0, completion_tokens: 0, total_cost: 0 };
    const trace = traceIn([{ ...run, inputs: { messages: ["role='user'"] }, outputs: { verdict: 1 } }]);
    expect(trace.llm_calls).toMatchObject([
      { input_messages: [], output_text: "", prompt_tokens: null, cost_usd: null },
    ]);
  });

  test("Langfuse's LangChain handler adds no tool definition to a prompt, and a result keeps its call", () => {
    const [system, question, asks] = JSON.parse(LANGFUSE_OBSERVATIONS[3].input);
    const result = { role: "lookup", content: "shipped", additional_kwargs: {} };
    const prompt = [system, question, asks, result, { role: "tool", content: { type: "function", function: {} } }];
    const { llm_calls } = traceIn(changing(LANGFUSE_OBSERVATIONS, 3, { input: prompt }));
    expect(llm_calls[1].input_messages.slice(3)).toMatchObject([{ role: "tool", tool_call_id: "c1" }]);
  });
});

test("Langfuse's cached tokens count once, whether or not its input count has them", () => {
  const usageDetails = { input: 10, input_cached_tokens: 4, output: 1, total: 11 };
  const { llm_calls } = traceIn(changing(LANGFUSE_OBSERVATIONS, 1, { usageDetails }));
  expect(llm_calls).toMatchObject(Array(2).fill({ prompt_tokens: 10, cached_tokens: 4 }));
});

test("Langfuse's cached tokens alone are no count of the prompt", () => {
  const usageDetails = { input_cached_tokens: 4, output: 1 };
  expect(traceIn(changing(LANGFUSE_OBSERVATIONS, 1, { usageDetails })).total_prompt_tokens).toBeNull();
});

test("a Langfuse trace gives its input, and is the root of observations that have none", () => {
  const observations = LANGFUSE_OBSERVATIONS.slice(1).map((one) => ({ ...one, parentObservationId: null }));
  expect(traceIn({ ...LANGFUSE_TRACE, input: json("Order 7?"), observations })).toMatchObject({
    input: "Order 7?",
    spans: [{ name: "support" }],
    tool_calls: [{ parent: "spans.0" }],
  });
});

test("Braintrust's Responses calls have their instructions, and the items of OpenAI Agents", () => {
  const input = [
    { type: "message", role: "user", content: "Q" },
    { type: "function_call", callId: "c1", name: "lookup", arguments: "{}" },
    { type: "function_call_result", callId: "c1", name: "lookup", output: { type: "text", text: "shipped" } },
  ];
  const { llm_calls } = traceIn(changing(BRAINTRUST_ROWS, 3, { input, metadata: { instructions: "S" } }));
  expect(llm_calls[1].input_messages).toMatchObject([
    { role: "system", content: "S" },
    { role: "user" },
    { tool_calls: [{ id: "c1" }] },
    { role: "tool", tool_call_id: "c1", content: "shipped" },
  ]);
});

test("a scorer's model calls are not the agent's", () => {
  const [, model] = BRAINTRUST_ROWS;
  const scorer = { ...model, span_id: "score", span_attributes: { name: "Factuality", type: "score" } };
  const judge = { ...model, span_id: "judge", span_parents: ["score"] };
  expect(traceIn([...BRAINTRUST_ROWS, scorer, judge]).llm_calls).toHaveLength(2);
});

test.each([
  [changing(LANGSMITH_RUNS, 0, { error: 'ValueError: no stock\nTraceback (most recent call last):\n  File "/a.py"' })],
  [changing(BRAINTRUST_ROWS, 0, { error: "ValueError: no stock\n    at run (/a.js:1)" })],
  [changing(LANGFUSE_OBSERVATIONS, 0, { level: "ERROR", statusMessage: "ValueError: no stock" })],
])("a run that failed has its error, without the stack (%#)", (records) => {
  expect(traceIn(records).error).toBe("ValueError: no stock");
});

test.each([
  [children, /span 'chat' lacks its parent\. Export the whole trace/],
  [BRAINTRUST_ROWS.slice(1), /lacks its parent/],
  [[{ ...root, child_run_ids: ["s1", "s2", "s3"] }, children[0]], /lacks 2 of the spans below it/],
  [[{ ...LANGFUSE_TRACE, observations: ["s0", "s1", "s9"] }, ...LANGFUSE_OBSERVATIONS], /lacks 1 of the spans/],
  [changing(LANGSMITH_RUNS, 0, { status: "pending" }), /'support' has not ended/],
  [changing(LANGSMITH_RUNS, 1, { start_time: "09/10/2025 08:53" }), /'chat' has no start time/],
  [json(PHOENIX_RECORDS).replace(":null", ": NaN"), /holds NaN.*to_json/],
  [[root], /had no model or tool span\. Export whole traces/],
  [changing(NODE_SPANS, 2, { id: null }), /item 3 of its list is not a span/],
  [
    exported(
      span(1, 0, chat([], says("assistant", "A")), {
        attributes: [
          { key: "anthropic.content.truncated", value: { boolValue: true } },
          { key: "gen_ai.request.model", value: { stringValue: "m" } },
        ],
      }),
    ),
    /had its content cut/,
  ],
])("a part of a trace is left out, with the reason (%#)", (file, reason) => {
  expect(reasonsOf(file)).toEqual([expect.stringMatching(reason)]);
});

test("agents' names nest, and start anew inside a tool", () => {
  const agent = (name) => ({ ...AGENT, "gen_ai.agent.name": name });
  const call = chat([says("user", "Q")], says("assistant", "A"));
  const tool = { "gen_ai.tool.name": "ask" };
  const { llm_calls, tool_calls, spans } = traceIn(
    exported(
      ...[span(1, 0, agent("trip")), span(2, 1, agent("flights")), span(3, 2, call), span(4, 2, tool)],
      ...[span(5, 4, call), span(6, 4, agent("prices")), span(7, 6, call)],
    ),
  );
  const places = (steps) => steps.map(({ agent, parent }) => `${agent} under ${parent}`);
  expect(places(spans)).toEqual(["trip under undefined", "trip/flights under spans.0", "prices under tool_calls.0"]);
  expect(places(llm_calls)).toEqual(["trip/flights under spans.1", "ask under tool_calls.0", "prices under spans.2"]);
  expect(places(tool_calls)).toEqual(["trip/flights under spans.1"]);
});

describe("two spans side by side", () => {
  const values = chat([says("user", "Q")], says("assistant", "A"));
  const later = (one, ms) => ({
    ...one,
    startTimeUnixNano: String(BigInt(one.startTimeUnixNano) + BigInt(ms * 1e6)),
    endTimeUnixNano: String(BigInt(one.endTimeUnixNano) + BigInt(ms * 1e6)),
  });
  const sdk = (ms, more = {}) => later({ ...span(2, 1, { ...values, ...more }), spanId: `sdk${ms}` }, ms);
  const tokensOf = (scope, ...spans) => {
    const scopeSpans = [
      { scope: { name: "langchain" }, spans: [span(1, 0, AGENT), span(2, 1, values)] },
      { scope: { name: scope }, spans },
    ];
    return traceIn({ resourceSpans: [{ scopeSpans }] }).llm_calls.map((call) => call.prompt_tokens);
  };

  test("are one call if LangChain's and OpenAI's instrumentations made them 2 ms apart", () => {
    expect(tokensOf("openai", sdk(2))).toEqual([10]);
  });

  test("are two calls if one instrumentation made both, if they don't overlap, or if they differ", () => {
    expect(tokensOf("langchain", sdk(2))).toEqual([10, 10]);
    expect(tokensOf("openai", sdk(60))).toEqual([10, 10]);
    expect(tokensOf("openai", sdk(2, usage(11)))).toEqual([10, 11]);
    expect(tokensOf("openai", sdk(2), sdk(3))).toEqual([10, 10]);
  });

  test("are told apart by their names and attributes in an export without scopes", () => {
    const twin = { ...PHOENIX_RECORDS[1], "context.span_id": "twin", name: "ChatCompletion" };
    expect(traceIn([...PHOENIX_RECORDS, { ...twin, "attributes.llm.system": "openai" }]).llm_calls).toHaveLength(2);
    expect(traceIn([...PHOENIX_RECORDS, twin]).llm_calls).toHaveLength(3);
  });
});

test("no credential or masked text reaches a file, wherever the export held it", async () => {
  const key = `sk-proj-${"Ab3dE9xZ".repeat(6)}`;
  const text = `for ann@example.com with ${key}`;
  const observations = LANGFUSE_OBSERVATIONS.map((one) => ({
    ...one,
    ...(one.type === "AGENT" && { name: text }),
    ...{ level: "ERROR", statusMessage: text, userId: text, metadata: { header: text }, modelParameters: { key } },
    input: one.input.replace("order 7", text),
  }));
  const [dir, file] = [scratchDir(), join(scratchDir(), "trace.json")];
  writeFileSync(file, json({ ...LANGFUSE_TRACE, id: text, sessionId: text, observations }));
  await importTraces({
    root: dir,
    files: [file],
    suite: "s",
    output: join(dir, "s.ts"),
    masks: ["\\w+@example\\.com"],
  });
  const written = readdirSync(dir, { recursive: true, withFileTypes: true })
    .map((entry) => entry.name + (entry.isFile() ? readFileSync(join(entry.parentPath, entry.name), "utf8") : ""))
    .join();
  expect(written).toContain("<secret>");
  expect(written).not.toMatch(/Ab3dE9xZ|ann.{1,3}example/);
});

describe.each([
  ["Langfuse", LANGFUSE_OBSERVATIONS, (one) => ({ ...one, endTime: null })],
  ["Braintrust", BRAINTRUST_ROWS, (one) => ({ ...one, metrics: { start: one.metrics.start } })],
])("a trace of %s", (_, records, withoutEnd) => {
  const open = (one) => ({ ...withoutEnd(one), output: null, usageDetails: null });
  const [agent, asks, tool, answers] = records;

  test.each([
    ["lookup", [open(agent), asks, open(tool)]],
    ["chat", [open(agent), asks, tool, open(answers)]],
    ["support", [open(agent), asks, tool]],
    ["support", [open(agent), asks]],
  ])("is left out while '%s' is running (%#)", (name, file) => {
    expect(reasonsOf(file)).toEqual([`it is incomplete: span '${name}' has not ended`]);
  });

  test.each([
    ["no span has an end time", records.map(withoutEnd)],
    ["its root was never ended", [open(agent), asks, tool, answers]],
    ["a span below its finished root was never ended", [agent, asks, open(tool)]],
    ["it failed", [{ ...open(agent), error: "boom", level: "ERROR" }, asks, open(tool)]],
  ])("imports if %s", (_, file) => {
    expect(traceIn(file).tool_calls).toHaveLength(1);
  });
});

test("a Langfuse trace has ended if its record has an output, and its events need no end", () => {
  const [agent, asks, tool] = LANGFUSE_OBSERVATIONS;
  const open = (one) => ({ ...one, endTime: null, output: null });
  const flat = (...observations) => observations.map((one) => ({ ...one, parentObservationId: null }));
  for (const observations of [[open(agent), asks, tool], flat(asks, open(tool))]) {
    expect(reasonsOf({ ...LANGFUSE_TRACE, observations })).toEqual([expect.stringContaining("has not ended")]);
    expect(traceIn({ ...LANGFUSE_TRACE, output: "Done.", observations }).output).toBe("Done.");
  }
  const event = { ...open(tool), id: "e", type: "EVENT" };
  expect(traceIn({ ...LANGFUSE_TRACE, observations: flat(asks, tool, event) }).tool_calls).toHaveLength(1);
});

describe("an error below the root", () => {
  const failed = { level: "ERROR", statusMessage: "declined" };
  const message = { type: "tool", content: "declined", tool_call_id: "c1", status: "error" };
  const constructed = { lc: 1, id: ["langchain_core", "messages", "ToolMessage"], kwargs: message };

  test.each([
    [changing(LANGFUSE_OBSERVATIONS, 2, { type: "SPAN", ...failed }), "Error: declined"],
    [
      changing(BRAINTRUST_ROWS, 2, { span_attributes: { name: "lookup", type: "function" }, error: "declined" }),
      "Error: declined",
    ],
    [changing(LANGSMITH_RUNS, 2, { run_type: "chain", error: "declined" }), "Error: declined"],
    [changing(LANGSMITH_RUNS, 2, { status: "error" }), "Error: its status is error"],
    [changing(LANGSMITH_RUNS, 2, { outputs: { output: message } }), "ToolError: declined"],
    [changing(LANGFUSE_OBSERVATIONS, 2, { output: json(constructed) }), "ToolError: declined"],
    [changing(PHOENIX_RECORDS, 2, { "attributes.output.value": json(message) }), "ToolError: declined"],
    [changing(PHOENIX_RECORDS, 2, { "attributes.error.type": "Timeout" }), "Timeout: the tool failed"],
    [changing(PHOENIX_RECORDS, 2, { span_kind: "UNKNOWN", status_code: "ERROR", status_message: "no" }), "Error: no"],
  ])("is its tool call's, however the tool was traced (%#)", (records, error) => {
    expect(traceIn(records)).toMatchObject({ error: null, tool_calls: [{ name: "lookup", error }] });
  });

  test.each(["SPAN", "EVENT", "RETRIEVER"])("stays on a %s that is no call", (type) => {
    const inner = { ...LANGFUSE_OBSERVATIONS[2], id: "q", parentObservationId: "s2", name: "query", type, ...failed };
    expect(traceIn([...LANGFUSE_OBSERVATIONS, inner])).toMatchObject({
      tool_calls: [{ error: null }],
      spans: [{ name: "support" }, { name: "query", error: "Error: declined", parent: "tool_calls.0" }],
    });
  });
});

describe("a tool that ran with other arguments than the model asked for", () => {
  test.each([
    [changing(LANGFUSE_OBSERVATIONS, 2, { input: { order: 1000 } })],
    [changing(LANGFUSE_OBSERVATIONS, 2, { input: { order: 1000 }, type: "SPAN" })],
    [changing(LANGSMITH_RUNS, 2, { inputs: { order: 1000 } })],
    [changing(BRAINTRUST_ROWS, 2, { input: [{ order: 1000 }] })],
    [changing(PHOENIX_RECORDS, 2, { "attributes.input.value": json({ order: 1000 }) })],
  ])("has the values that ran, and a note (%#)", (records) => {
    expect(traceIn(records)).toMatchObject({
      llm_calls: [{ tool_calls: [{ arguments: { order: 7 } }] }, {}],
      tool_calls: [{ arguments: { order: 1000 } }],
      notes: [expect.stringContaining("'lookup' ran with another value for order")],
    });
  });

  test("keeps its own span among parallel calls, and a note names what the code added", () => {
    const [agent, asks, tool] = LANGFUSE_OBSERVATIONS;
    const tool_calls = [7, 8].map((order) => ({ id: `c${order}`, name: "lookup", args: { order } }));
    const spans = [8, 7].map((order, id) => ({ ...tool, id: `t${id}`, input: { order, db: "main" }, output: order }));
    const trace = traceIn([agent, { ...asks, output: { role: "assistant", tool_calls } }, ...spans]);
    expect(trace.tool_calls.map((call) => [call.arguments, call.result])).toEqual(
      [7, 8].map((order) => [{ order }, order]),
    );
    expect(trace.notes).toEqual([expect.stringContaining("'lookup' also ran with db")]);
  });
});
