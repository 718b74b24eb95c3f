const wrap = (value) => {
  if (Array.isArray(value)) return { arrayValue: { values: value.map(wrap) } };
  if (typeof value === "object") return { kvlistValue: { values: attributes(value) } };
  return typeof value === "number" ? { intValue: String(value) } : { stringValue: value };
};
export const attributes = (object) => Object.entries(object).map(([key, value]) => ({ key, value: wrap(value) }));

export const TRACE_ID = "ab".repeat(16);
export const spanId = (number) => number.toString(16).padStart(16, "0");
const nanoseconds = (milliseconds) => String(1_760_000_000_000_000_001n + BigInt(milliseconds) * 1_000_000n);

/** Span `number` starts at that many tenths of a second, and lasts 50 ms. */
export function span(number, parent, values, more = {}) {
  return {
    traceId: TRACE_ID,
    spanId: spanId(number),
    parentSpanId: parent ? spanId(parent) : undefined,
    name: `span ${number}`,
    startTimeUnixNano: nanoseconds(number * 100),
    endTimeUnixNano: nanoseconds(number * 100 + 50),
    attributes: attributes(values),
    ...more,
  };
}

export const exported = (...spans) => ({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
export const AGENT = { "gen_ai.operation.name": "invoke_agent" };
export const CHAT = { "gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o-mini" };
export const usage = (input, output = 1) => ({
  "gen_ai.usage.input_tokens": input,
  "gen_ai.usage.output_tokens": output,
});
export const says = (role, content) => ({ role, parts: [{ type: "text", content }] });
export const chat = (prompt, reply) => ({
  ...CHAT,
  ...usage(10),
  "gen_ai.input.messages": JSON.stringify(prompt),
  "gen_ai.output.messages": JSON.stringify([reply]),
});

const asks = { role: "assistant", parts: [{ type: "tool_call", id: "c1", name: "lookup", arguments: { order: 7 } }] };
const result = { role: "tool", parts: [{ type: "tool_call_response", id: "c1", response: "shipped" }] };
const opening = [says("system", "Be brief."), says("user", "Where is order 7?")];

/** An agent that looks an order up, and answers. */
export const LOOKUP_SPANS = [
  span(1, 0, { ...AGENT, "gen_ai.agent.name": "support" }),
  span(2, 1, chat(opening, asks)),
  span(3, 1, { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "lookup" }),
  span(4, 1, chat([...opening, asks, result], says("assistant", "It has shipped."))),
];

/** The same run as OpenAI's messages. */
export const LOOKUP_MESSAGES = [
  { role: "system", content: "Be brief." },
  { role: "user", content: "Where is order 7?" },
  {
    role: "assistant",
    content: null,
    tool_calls: [{ id: "c1", type: "function", function: { name: "lookup", arguments: '{"order":7}' } }],
  },
  { role: "tool", tool_call_id: "c1", content: "shipped" },
  { role: "assistant", content: "It has shipped." },
];

/** And in ATIF. */
export const LOOKUP_ATIF = {
  schema_version: "ATIF-v1.7",
  agent: { name: "support", model_name: "gpt-4o-mini" },
  steps: [
    { source: "user", message: "Where is order 7?" },
    {
      source: "agent",
      message: "",
      tool_calls: [{ tool_call_id: "c1", function_name: "lookup", arguments: { order: 7 } }],
      observation: { results: [{ source_call_id: "c1", content: "shipped" }] },
    },
    { source: "agent", message: "It has shipped." },
  ],
};
