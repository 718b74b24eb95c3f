// The run of `LOOKUP_SPANS`, as each tracing product exports it. Its steps start 100 ms apart, and last 50 ms.
import { LOOKUP_MESSAGES, LOOKUP_SPANS, spanId, TRACE_ID } from "./otlp.js";

const json = JSON.stringify;
const START = 1_760_000_000_000;
export const at = (ms) => new Date(START + ms).toISOString();
const [QUESTION, ANSWER] = [LOOKUP_MESSAGES[1].content, LOOKUP_MESSAGES[4].content];

const STEPS = [
  { name: "support", input: QUESTION, output: ANSWER },
  { name: "chat", input: LOOKUP_MESSAGES.slice(0, 2), output: LOOKUP_MESSAGES[2], isModel: true },
  { name: "lookup", input: { order: 7 }, output: "shipped" },
  { name: "chat", input: LOOKUP_MESSAGES.slice(0, 4), output: LOOKUP_MESSAGES[4], isModel: true },
].map((step, index) => ({ ...step, index, id: `s${index}`, parent: index ? "s0" : null, ms: 100 * (index + 1) }));

export const LANGFUSE_OBSERVATIONS = STEPS.map(({ index, id, parent, name, ms, input, output, isModel }) => ({
  ...{ id, traceId: TRACE_ID, parentObservationId: parent, name, startTime: at(ms), endTime: at(ms + 50) },
  type: ["AGENT", "GENERATION", "TOOL", "GENERATION"][index],
  input: json(input),
  output: json(output),
  ...(isModel && { model: "gpt-4o-mini", usageDetails: { input: 6, input_cached_tokens: 4, output: 1, total: 11 } }),
}));
export const LANGFUSE_TRACE = { id: TRACE_ID, name: "support", timestamp: at(100), bookmarked: false };

export const LANGSMITH_RUNS = STEPS.map(({ index, id, parent, name, ms, input, output, isModel }) => ({
  ...{ id, trace_id: TRACE_ID, parent_run_id: parent, name },
  run_type: ["chain", "llm", "tool", "llm"][index],
  start_time: at(ms).replace("Z", "000"),
  end_time: at(ms + 50).replace("Z", "000"),
  inputs: isModel ? { messages: input } : index ? input : { input },
  outputs: isModel ? { choices: [{ message: output }] } : { outputs: output },
  prompt_tokens: isModel ? 10 : index ? 0 : 20,
  completion_tokens: isModel ? 1 : index ? 0 : 2,
  extra: { metadata: isModel ? { ls_model_name: "gpt-4o-mini" } : {} },
}));

export const BRAINTRUST_ROWS = STEPS.map(({ index, id, parent, name, ms, input, output, isModel }) => ({
  ...{ id: `row${index}`, span_id: id, root_span_id: TRACE_ID, span_parents: parent && [parent] },
  span_attributes: { name, type: ["function", "llm", "tool", "llm"][index] },
  input: isModel ? input : [input],
  output: isModel ? [{ index: 0, message: output }] : output,
  metadata: isModel ? { model: "gpt-4o-mini" } : null,
  metrics: {
    ...{ start: (START + ms) / 1000, end: (START + ms + 50) / 1000 },
    ...(isModel && { prompt_tokens: 10, completion_tokens: 1 }),
  },
}));

const openInferenceMessage = ({ role, content, tool_call_id, tool_calls }) => ({
  "message.role": role,
  "message.content": content,
  "message.tool_call_id": tool_call_id,
  "message.tool_calls": tool_calls?.map(({ id, function: call }) => ({
    "tool_call.id": id,
    "tool_call.function.name": call.name,
    "tool_call.function.arguments": call.arguments,
  })),
});

/** These are the records of a data frame. */
export const PHOENIX_RECORDS = STEPS.map(({ index, id, parent, name, ms, input, output, isModel }) => ({
  ...{ name, "context.span_id": id, "context.trace_id": TRACE_ID, parent_id: parent, status_code: "OK" },
  span_kind: ["AGENT", "LLM", "TOOL", "LLM"][index],
  start_time: START + ms,
  end_time: START + ms + 50,
  "attributes.input.value": index ? json(input) : input,
  "attributes.output.value": isModel ? json(output) : output,
  "attributes.llm.model_name": isModel ? "gpt-4o-mini" : null,
  "attributes.llm.token_count": isModel ? { prompt: 10, completion: 1 } : null,
  "attributes.llm.input_messages": isModel ? input.map(openInferenceMessage) : null,
  "attributes.llm.output_messages": isModel ? [openInferenceMessage(output)] : null,
}));

const PLAIN = LOOKUP_SPANS.map(({ attributes, name }, index) => ({
  name,
  id: spanId(index + 1),
  parent: index ? spanId(1) : undefined,
  ms: 100 * (index + 1),
  attributes: Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue ?? +value.intValue])),
}));

export const JAEGER_TRACE = {
  traceID: TRACE_ID,
  spans: PLAIN.map(({ name, id, parent, ms, attributes }) => ({
    ...{ traceID: TRACE_ID, spanID: id, operationName: name, startTime: (START + ms) * 1000, duration: 50_000 },
    references: parent ? [{ refType: "CHILD_OF", traceID: TRACE_ID, spanID: parent }] : [],
    tags: Object.entries(attributes).map(([key, value]) => ({ key, value })),
  })),
};

export const PYTHON_SPANS = PLAIN.map(({ name, id, parent, ms, attributes }) => ({
  ...{ name, context: { trace_id: `0x${TRACE_ID}`, span_id: `0x${id}` }, parent_id: parent ? `0x${parent}` : null },
  ...{ start_time: at(ms), end_time: at(ms + 50), status: { status_code: "UNSET" }, attributes },
}));

export const NODE_SPANS = PLAIN.map(({ name, id, parent, ms, attributes }) => ({
  ...{ traceId: TRACE_ID, id, parentSpanContext: parent && { spanId: parent }, name },
  ...{ timestamp: (START + ms) * 1000, duration: 50_000, status: { code: 0 }, attributes },
}));

/** Makes the lines of a Claude Code log from `[type, content, more]`, a second apart and each the last one's child. */
export function claudeLog(entries, { prefix = "u", from = 0, ...shared } = {}) {
  return entries.map(([type, content, { message, ...more } = {}], index) => ({
    ...{ type, sessionId: "0f0f0f0f-1111", version: "2.1.0", timestamp: at(1000 * (from + index)) },
    ...{ uuid: prefix + index, parentUuid: index ? prefix + (index - 1) : null, ...shared },
    message: {
      role: type,
      content,
      ...(type === "assistant" && {
        ...{ id: `msg_${prefix}${index}`, model: "claude-haiku-4-5" },
        stop_reason: content.at(-1).type === "tool_use" ? "tool_use" : "end_turn",
        usage: { input_tokens: 6, cache_read_input_tokens: 4, output_tokens: 2 },
      }),
      ...message,
    },
    ...more,
  }));
}
export const answers = (text, more) => ["assistant", [{ type: "text", text }], more];
export const uses = (id, name, input, more) => ["assistant", [{ type: "tool_use", id, name, input }], more];
export const gets = (id, content, more) => ["user", [{ type: "tool_result", tool_use_id: id, content }], more];

export const CLAUDE_SESSION = [
  { type: "queue-operation", operation: "enqueue", sessionId: "0f0f0f0f-1111" },
  ...claudeLog([
    ["user", "Find the bug"],
    uses("t1", "Agent", { prompt: "Read a.ts", subagent_type: "Explore" }),
    gets("t1", "Line 3", { toolUseResult: { agentId: "a1" }, timestamp: at(6000) }),
    answers("It is in line 3.", { timestamp: at(7000) }),
  ]),
];
export const CLAUDE_SUBAGENT = claudeLog(
  [["user", "Read a.ts"], uses("t2", "Read", { file_path: "a.ts" }), gets("t2", "code"), answers("Line 3")],
  { prefix: "a", from: 2, isSidechain: true, agentId: "a1" },
);
