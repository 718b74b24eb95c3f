import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { buildTrace } from "../../../src/core/trace.js";
import { readTraces } from "../../../src/features/import/read.js";
import {
  AGENT,
  attributes,
  CHAT,
  chat,
  exported,
  LOOKUP_ATIF,
  LOOKUP_MESSAGES,
  LOOKUP_SPANS,
  says,
  span,
  spanId,
  TRACE_ID,
  usage,
} from "../../support/otlp.js";

const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const readAll = (files) => readTraces(Object.entries(files).map(([file, value]) => ({ file, text: textOf(value) })));
const read = (value) => readAll({ "a.json": value });
const whole = ({ trace }) => buildTrace({ suite_name: "s", case_name: "c", ...trace });
function traceOf(value) {
  const { traces, unreadable } = read(value);
  expect([...unreadable, ...traces].map((one) => one.reason)).toEqual([undefined]);
  return whole(traces[0]);
}
const lines = (values) => values.map((value) => JSON.stringify(value)).join("\n");
const SEEDED = { seed: 20, numRuns: 150 };

/** What every format must tell of the order's look-up. */
function expectLookup(trace, { prompts = true } = {}) {
  expect(trace).toMatchObject({ input: "Where is order 7?", output: "It has shipped.", error: null });
  expect(trace.turns).toBeUndefined();
  expect(trace.tool_calls).toMatchObject([{ name: "lookup", arguments: { order: 7 }, result: "shipped", llm_call: 0 }]);
  expect(trace.llm_calls).toHaveLength(2);
  if (prompts)
    expect(trace.llm_calls[1].input_messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool"]);
}

describe("OTLP", () => {
  test("usage counts once, whether it is on the agent's span, its model spans or both", () => {
    const agent = span(1, 0, { ...AGENT, ...usage(70) });
    const both = traceOf(exported(agent, span(2, 1, { ...CHAT, ...usage(30) }), span(3, 1, { ...CHAT, ...usage(40) })));
    const above = traceOf(exported(agent, span(2, 1, CHAT), span(3, 1, CHAT)));
    const alone = traceOf(exported(agent));
    expect([both, above, alone].map((trace) => [trace.total_prompt_tokens, trace.llm_calls.length])).toEqual([
      [70, 2],
      [70, 2],
      [70, 1],
    ]);
  });

  test("a model span keeps its own usage when an agent runs inside its tool", () => {
    const tool = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "ask" };
    const trace = traceOf(
      exported(span(1, 0, { ...CHAT, ...usage(30) }), span(2, 1, tool), span(3, 2, { ...CHAT, ...usage(40) })),
    );
    expect(trace.llm_calls.map((call) => call.prompt_tokens)).toEqual([30, 40]);
  });

  test("embeddings are no model calls, and a span with no usage has unknown tokens", () => {
    const trace = traceOf(
      exported(span(1, 0, { "gen_ai.operation.name": "embeddings", ...usage(5) }), span(2, 0, CHAT)),
    );
    expect(trace.llm_calls).toMatchObject([{ prompt_tokens: null }]);
    expect(trace).toMatchObject({ input: null, output: null, total_prompt_tokens: null });
  });

  test("every envelope, id encoding and order of one trace gives the same result", () => {
    const plain = traceOf(exported(...LOOKUP_SPANS));
    expectLookup(plain);
    const base64 = (id) => id && Buffer.from(id, "hex").toString("base64");
    const encoded = LOOKUP_SPANS.map((one) => ({
      ...one,
      traceId: base64(one.traceId),
      spanId: base64(one.spanId),
      parentSpanId: base64(one.parentSpanId),
    }));
    const tempo = JSON.stringify({ batches: [{ instrumentationLibrarySpans: [{ spans: encoded }] }] });
    expect(traceOf(tempo.replace(/"(\d+)"/g, "$1"))).toEqual(plain);
    fc.assert(
      fc.property(fc.shuffledSubarray(LOOKUP_SPANS, { minLength: 4 }), (spans) => {
        const exports = spans.map((one) => exported(one));
        expect(traceOf(lines(exports))).toEqual(plain);
        expect(traceOf([...exports, exports[0]])).toEqual(plain);
        expect(readAll(Object.fromEntries(exports.map((one, at) => [`${at}.json`, one]))).traces.map(whole)).toEqual([
          plain,
        ]);
      }),
      { ...SEEDED, numRuns: 20 },
    );
  });

  test("times written as bare numbers keep their nanoseconds", () => {
    const at = (number, time) =>
      span(
        number,
        0,
        { ...CHAT, ...usage(number) },
        { startTimeUnixNano: time, endTimeUnixNano: "1760000000000000009" },
      );
    const text = JSON.stringify(exported(at(1, "1760000000000000002"), at(2, "1760000000000000001"))).replace(
      /"(\d{19})"/g,
      "$1",
    );
    expect(traceOf(text).llm_calls.map((call) => call.prompt_tokens)).toEqual([2, 1]);
  });

  const flatten = (value, prefix) =>
    typeof value === "object"
      ? Object.entries(value ?? {}).flatMap(([key, item]) => flatten(item, `${prefix}.${key}`))
      : [[prefix, value]];
  const calls = (style) =>
    [2, 4].map((count, at) => style(LOOKUP_MESSAGES.slice(0, count), LOOKUP_MESSAGES[count], at + 1));

  test("indexed messages are read, in the order of their numbers", () => {
    const plain = (said) => ({
      ...said,
      tool_calls: said.tool_calls?.map((call) => ({ id: call.id, ...call.function })) ?? null,
    });
    const style = (prompt, reply, number) =>
      span(number, 0, {
        ...CHAT,
        ...Object.fromEntries(flatten({ prompt: prompt.map(plain), completion: [plain(reply)] }, "gen_ai").reverse()),
      });
    expectLookup(traceOf(exported(...calls(style))));
    const many = Array.from({ length: 12 }, (_, at) => ({ role: "system", content: `m${at}` }));
    expect(traceOf(exported(style(many, { content: "ok" }, 1))).llm_calls[0].input_messages).toEqual(many);
  });

  test("OpenInference's messages are read", () => {
    const nested = (said) => ({
      message: { ...said, tool_calls: said.tool_calls?.map((tool_call) => ({ tool_call })) ?? null },
    });
    const style = (prompt, reply, number) =>
      span(number, 0, {
        "openinference.span.kind": "LLM",
        ...Object.fromEntries(flatten({ input_messages: prompt.map(nested), output_messages: [nested(reply)] }, "llm")),
      });
    expectLookup(traceOf(exported(...calls(style))));
  });

  test("OpenInference's hidden content is unknown, and its older function calls and both model names are read", () => {
    const trace = traceOf(
      exported(
        span(1, 0, {
          "openinference.span.kind": "AGENT",
          "input.value": "__REDACTED__",
          "output.value": "__REDACTED__",
        }),
        span(2, 1, {
          "openinference.span.kind": "LLM",
          "llm.request.model_name": "asked",
          "llm.response.model_name": "answered",
          "llm.input_messages.0.message.role": "user",
          "llm.input_messages.0.message.content": "__REDACTED__",
          "llm.output_messages.0.message.function_call_name": "lookup",
          "llm.output_messages.0.message.function_call_arguments_json": '{"order":7}',
        }),
      ),
    );
    expect(trace).toMatchObject({
      input: null,
      output: null,
      llm_calls: [{ model: "asked", response_model: "answered", input_messages: [] }],
      tool_calls: [{ name: "lookup", arguments: { order: 7 } }],
    });
  });

  test("a collector's metrics and empty envelopes in the same file are passed over", () =>
    expectLookup(traceOf(lines([{ resourceMetrics: [] }, exported(...LOOKUP_SPANS), {}]))));

  test("an image is stored as its hash, whether it came as bytes or in a URL", () => {
    const parts = [
      { type: "blob", modality: "image", content: "AQID" },
      { type: "uri", modality: "image", uri: "data:image/png;base64,AQID" },
    ];
    const text = JSON.stringify(exported(span(1, 0, { ...CHAT, "gen_ai.input.messages": [{ role: "user", parts }] })));
    const [inBytes, inUrl] = traceOf(text.replace('"stringValue":"AQID"', '"bytesValue":"AQID"')).input;
    expect([inBytes, inUrl]).toEqual([{ type: "image", sha256: expect.any(String), bytes: 3 }, inBytes]);
  });

  const eventsOf = (prompt, reply) =>
    JSON.parse(
      JSON.stringify([
        ...prompt.map(({ role, content, tool_calls, tool_call_id }) => [
          `gen_ai.${role}.message`,
          { content: content ?? undefined, tool_calls, id: tool_call_id },
        ]),
        ["gen_ai.choice", { index: 0, message: { ...reply, content: reply.content ?? undefined } }],
      ]),
    );

  test("messages are read from a span's events, and from log records in another file, also when sent twice", () => {
    const inSpan = (prompt, reply, number) =>
      span(number, 0, CHAT, {
        events: eventsOf(prompt, reply).map(([name, body]) => ({
          name,
          attributes: attributes({ "gen_ai.event.content": JSON.stringify(body) }),
        })),
      });
    expectLookup(traceOf(exported(...calls(inSpan))));
    const logRecords = calls((prompt, reply, number) =>
      eventsOf(prompt, reply).map(([eventName, body]) => ({
        eventName,
        traceId: TRACE_ID,
        spanId: spanId(number),
        body: attributes({ body })[0].value,
      })),
    ).flat();
    const { traces } = readAll({
      "logs.json": { resourceLogs: [{ scopeLogs: [{ logRecords }] }] },
      "again.json": { resourceLogs: [{ scopeLogs: [{ logRecords }] }] },
      "spans.json": exported(span(1, 0, CHAT), span(2, 0, CHAT)),
    });
    expectLookup(whole(traces[0]));
  });

  test("structured messages and system instructions are read", () => {
    const values = {
      ...CHAT,
      "gen_ai.system_instructions": [{ type: "text", content: "Be brief." }],
      "gen_ai.input.messages": [says("user", "Hi")],
    };
    expect(traceOf(exported(span(1, 0, values))).llm_calls[0].input_messages).toEqual([
      { role: "system", content: "Be brief." },
      { role: "user", content: "Hi" },
    ]);
  });

  test("a trace with dropped attributes or cut messages is named as incomplete, and the others import", () => {
    const good = chat([says("user", "Hi")], says("assistant", "Hello"));
    const cut = { ...good, "gen_ai.input.messages": good["gen_ai.input.messages"].slice(0, -6) };
    const { traces } = read(
      exported(
        span(1, 0, good, { traceId: "01", droppedAttributesCount: 9 }),
        span(2, 0, cut, { traceId: "02" }),
        span(3, 0, good),
        span(4, 0, { "http.method": "GET" }, { traceId: "04" }),
      ),
    );
    expect(traces.map(({ part, reason }) => [part, reason])).toEqual([
      ["01", expect.stringMatching(/incomplete.*dropped 9 attributes/)],
      ["02", expect.stringMatching(/incomplete.*gen_ai.input.messages.*cut short/)],
      [TRACE_ID, undefined],
      [undefined, expect.stringMatching(/^1 trace in it had no model or tool span/)],
    ]);
  });

  test("only an error that reached the agent's span is the trace's", () => {
    const status = { code: "STATUS_CODE_ERROR", message: "no such order" };
    const [agent, first, tool, last] = LOOKUP_SPANS;
    const caught = traceOf(exported(agent, first, { ...tool, status }, last));
    expect([caught.error, caught.tool_calls[0].error]).toEqual([null, "Error: no such order"]);
    const events = [
      { name: "exception", attributes: attributes({ "exception.type": "KeyError", "exception.message": "7" }) },
    ];
    expect(traceOf(exported({ ...agent, status: { code: 2 }, events }, first)).error).toBe("KeyError: 7");
  });

  const [hi, hello, more] = [says("user", "Hi"), says("assistant", "Hello"), says("user", "More")];
  const conversation = { "gen_ai.conversation.id": "c" };
  const firstTurn = span(1, 0, { ...chat([hi], hello), ...conversation }, { traceId: "01" });
  const secondTurn = span(
    2,
    0,
    { ...chat([hi, hello, more], says("assistant", "Sure")), ...conversation },
    { traceId: "02" },
  );
  const turns = (counts) => [
    { input: "Hi", output: "Hello", llm_calls: counts[0], tool_calls: 0 },
    { input: "More", output: "Sure", llm_calls: counts[1], tool_calls: 0 },
  ];

  test("the traces of one conversation become its turns, and so does a prompt's history", () => {
    expect(traceOf(exported(secondTurn, firstTurn)).turns).toEqual(turns([1, 2]));
    expect(traceOf(exported(firstTurn, { ...secondTurn, traceId: "01" })).turns).toEqual(turns([1, 2]));
    expect(traceOf(exported(secondTurn)).turns).toEqual(turns([0, 1]));
    expect(read(exported(firstTurn, { ...firstTurn, traceId: "03" })).traces).toHaveLength(2);
  });

  test("a user message inside one run of an agent is no new turn", () => {
    const inside = [firstTurn, secondTurn].map((one) => ({ ...one, traceId: TRACE_ID, parentSpanId: spanId(9) }));
    const trace = traceOf(exported(span(9, 0, AGENT), ...inside));
    expect([trace.input, trace.output, trace.turns]).toEqual(["Hi", "Sure", undefined]);
  });

  test("spans that are their own ancestors, or nest past the limit, are refused", () => {
    const chain = Array.from({ length: 201 }, (_, at) => span(at + 1, at, CHAT));
    expect(read(exported(...chain)).traces[0].reason).toMatch(/limit of 200 levels/);
    expect(read(exported(span(1, 2, CHAT), span(2, 1, CHAT))).traces[0].reason).toMatch(/own ancestors/);
  });
});

describe("ATIF", () => {
  const atif = (steps, more = {}) => ({ schema_version: "ATIF-v1.7", agent: {}, steps, ...more });
  const step = (tokens, more = {}) => ({
    source: "agent",
    message: "ok",
    metrics: { prompt_tokens: tokens, completion_tokens: 0 },
    ...more,
  });

  test("steps give the calls, their results and the answer", () =>
    expectLookup(traceOf(LOOKUP_ATIF), { prompts: false }));

  test("copied steps and steps with no model call don't count", () => {
    const trace = traceOf(
      atif([step(500, { is_copied_context: true }), step(60), { source: "agent", llm_call_count: 0 }]),
    );
    expect([trace.llm_calls.length, trace.total_prompt_tokens]).toEqual([1, 60]);
  });

  test("a step of three model calls counts its tokens once", () => {
    const trace = traceOf(atif([step(60, { llm_call_count: 3 })]));
    expect([trace.llm_calls.length, trace.total_prompt_tokens]).toEqual([3, 60]);
  });

  test("tokens written to the cache, which cost more, are read from a step's extra metrics", () => {
    const metrics = { prompt_tokens: 60, extra: { cache_creation_input_tokens: 50, reasoning_tokens: 5 } };
    expect(traceOf(atif([step(0, { metrics })])).llm_calls).toMatchObject([
      { cache_write_tokens: 50, reasoning_tokens: 5 },
    ]);
  });

  test("an argument that is named like a span's time stays a number", () => {
    const tool_calls = [{ function_name: "query", arguments: { startTimeUnixNano: 5 } }];
    expect(traceOf(atif([step(1, { tool_calls })])).tool_calls[0].arguments).toEqual({ startTimeUnixNano: 5 });
  });

  test("a continuation and subagents join their run, also where the files name each other", () => {
    const calling = (ref) => ({ observation: { results: [{ subagent_trajectory_ref: [ref] }] } });
    const { traces } = readAll({
      "run/sub.json": atif([{ source: "user", message: "Sum it up" }, step(4)]),
      "run/a.json": atif([{ source: "user", message: "Go" }, step(1, calling({ trajectory_id: "e" }))], {
        continued_trajectory_ref: "b.json",
        subagent_trajectories: [atif([step(2)], { trajectory_id: "e" })],
      }),
      "run/b.json": atif([step(3, calling({ trajectory_path: "sub.json" }))], { continued_trajectory_ref: "b.json" }),
    });
    expect(
      traces.map((one) => [one.file, one.trace.input, one.trace.llm_calls.map((call) => call.prompt_tokens)]),
    ).toEqual([["run/a.json", "Go", [1, 2, 3, 4]]]);
  });

  test("a later major version, and a count past the limit, are refused", () => {
    expect(read({ ...LOOKUP_ATIF, schema_version: "ATIF-v2.0" }).traces[0].reason).toMatch(/only ATIF-v1/);
    expect(read(atif([step(1, { llm_call_count: 1e12 })])).traces[0].reason).toMatch(/over the limit of 5000/);
  });
});

describe("message lists", () => {
  test("a list, a request, a logged exchange and lines of messages are one conversation", () => {
    const response = { choices: [{ message: LOOKUP_MESSAGES[4] }], usage: { prompt_tokens: 9, completion_tokens: 2 } };
    const logged = { request: { model: "m", messages: LOOKUP_MESSAGES.slice(0, 4) }, response };
    for (const form of [LOOKUP_MESSAGES, { messages: LOOKUP_MESSAGES }, lines(LOOKUP_MESSAGES), logged])
      expectLookup(traceOf(form));
    expect(traceOf(logged).llm_calls[1]).toMatchObject({ model: "m", prompt_tokens: 9 });
  });

  test("tool calls are found in the shapes of other APIs", () => {
    const [system, user, , , answer] = LOOKUP_MESSAGES;
    const blocks = [
      { role: "assistant", content: [{ type: "tool_use", id: "c1", name: "lookup", input: { order: 7 } }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: "c1", content: "shipped" }] },
    ];
    const items = [
      { type: "function_call", call_id: "c1", name: "lookup", arguments: '{"order":7}' },
      { type: "function_call_output", call_id: "c1", output: "shipped" },
    ];
    const aiSdk = [
      {
        role: "assistant",
        content: [{ type: "tool-call", toolCallId: "c1", toolName: "lookup", input: { order: 7 } }],
      },
      {
        role: "tool",
        content: [{ type: "tool-result", toolCallId: "c1", output: { type: "text", value: "shipped" } }],
      },
    ];
    const converse = [
      { role: "assistant", content: [{ toolUse: { toolUseId: "c1", name: "lookup", input: { order: 7 } } }] },
      { role: "user", content: [{ toolResult: { toolUseId: "c1", content: [{ text: "shipped" }] } }] },
    ];
    for (const middle of [blocks, items, aiSdk, converse]) expectLookup(traceOf([system, user, ...middle, answer]));
    const contents = [
      { role: "user", parts: [{ text: "Hi" }] },
      { role: "model", parts: [{ functionCall: { name: "lookup", args: { order: 7 } } }] },
    ];
    expect(traceOf(contents)).toMatchObject({ input: "Hi", tool_calls: [{ name: "lookup", arguments: { order: 7 } }] });
  });

  test("a logged response is read in any API's shape, or the trace is left out", () => {
    const logged = (response) => ({ messages: LOOKUP_MESSAGES.slice(0, 4), response });
    const text = "It has shipped.";
    const usage = { input_tokens: 9, output_tokens: 2 };
    const output = [{ type: "message", role: "assistant", content: [{ type: "output_text", text }] }];
    for (const response of [
      { type: "message", content: [{ type: "text", text }], usage },
      { output, usage },
    ]) {
      expectLookup(traceOf(logged(response)));
      expect(traceOf(logged(response)).llm_calls[1].prompt_tokens).toBe(9);
    }
    expectLookup(traceOf(logged(text)));
    expect(read(logged({ odd: text })).traces[0].reason).toMatch(/response holds no answer/);
  });

  test("each line of a data set is a trace, and one with no answer is left out", () => {
    const { traces } = read(lines([{ messages: LOOKUP_MESSAGES }, { messages: LOOKUP_MESSAGES.slice(0, 2) }]));
    expect(traces.map(({ part, reason }) => [part, reason])).toEqual([
      ["1", undefined],
      ["2", expect.stringMatching(/incomplete/)],
    ]);
  });

  test("any conversation keeps its turns, and each result goes to its own call though ids repeat", () => {
    const turn = fc.record({
      input: fc.string(),
      results: fc.array(fc.string(), { maxLength: 3 }),
      output: fc.string({ minLength: 1 }),
    });
    fc.assert(
      fc.property(fc.array(turn, { minLength: 2, maxLength: 5 }), (given) => {
        const trace = traceOf(
          given.flatMap(({ input, results, output }) => [
            { role: "user", content: input },
            ...results.flatMap((content) => [LOOKUP_MESSAGES[2], { role: "tool", tool_call_id: "c1", content }]),
            { role: "assistant", content: output },
          ]),
        );
        const found = trace.turns.map(({ input, output, tool_calls: end }, at) => ({
          input,
          output,
          results: trace.tool_calls.slice(trace.turns[at - 1]?.tool_calls ?? 0, end).map(({ result }) => result),
        }));
        expect(found).toEqual(given);
      }),
      SEEDED,
    );
  });
});

test("a speaker in another letter case is known, and an unknown one is named", () => {
  const respelled = (value, from, to) => JSON.stringify(value).replace(`"${from}"`, `"${to}"`);
  expectLookup(traceOf(respelled(LOOKUP_MESSAGES, "assistant", " Assistant")));
  expect(read(respelled(LOOKUP_MESSAGES, "assistant", "bot")).traces[0].reason).toMatch(/role is "bot"/);
  expect(read(respelled(LOOKUP_ATIF, "user", "human")).traces[0].reason).toMatch(/source is "human"/);
});

test.each([
  ["", /it is empty/],
  ['{"spans":[]}', /no known trace format.*Langfuse.*OTLP JSON.*message lists.*ATIF.*Claude Code/],
  ['[{"role":"user","content":"sec', /it is cut short/],
  [`${JSON.stringify(exported())}\n{"resourceSpans":[`, /line 2 is cut short/],
  ["[".repeat(300), /nests past the limit/],
])("a file that holds no trace says why (%#)", (text, cause) => {
  expect(read(text)).toMatchObject({
    traces: [],
    unreadable: [{ file: "a.json", reason: expect.stringMatching(cause) }],
  });
});

test("an import is stopped at its limits", () => {
  const exchange = [LOOKUP_MESSAGES[1], LOOKUP_MESSAGES[4]];
  expect(() => read(Array(10_001).fill(exchange))).toThrow("over the limit of 10000 traces");
  expect(() => read(Array(5).fill(Array(2500).fill(exchange).flat()))).toThrow("messages in all prompts");
  const trajectory = { ...LOOKUP_ATIF, steps: [{ source: "agent", llm_call_count: 5000 }] };
  expect(() => read(Array(5000).fill(trajectory))).toThrow("over the limit of 1000000 model calls");
  const asking = { role: "assistant", tool_calls: Array(5001).fill({ function: { name: "a" } }) };
  const steps = Array(5001).fill({ type: "step_finish", sessionID: "s", part: {} });
  for (const value of [[asking], lines(steps)]) expect(read(value).traces[0].reason).toMatch(/over the limit of 5000/);
});

test("a trace too large for a baseline is left out, and the others are kept", () => {
  const [question, answer] = [LOOKUP_MESSAGES[1], LOOKUP_MESSAGES[4]];
  const { traces } = read([
    [question, ...Array(4600).fill(answer)],
    [question, answer],
  ]);
  expect(traces.map(({ reason }) => reason)).toEqual([expect.stringContaining("limit for one baseline"), undefined]);
});
