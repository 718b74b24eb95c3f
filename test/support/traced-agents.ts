// Agents that real SDKs trace. Each module has `run(question)`, and lists what was traced in `exported`.

export const TRACED_PACKAGES = [
  "@anthropic-ai/sdk",
  "@langchain/core",
  "@langchain/langgraph",
  "@langchain/openai",
  "zod",
];

/** Its tracer keeps the spans as Node's own do. */
export const ANTHROPIC = `
import Anthropic from "@anthropic-ai/sdk";
export const exported = [];
function startSpan(name, { attributes } = {}) {
  const ids = { traceId: "ab".repeat(16), spanId: String(exported.length + 1).padStart(16, "0"), traceFlags: 1 };
  const kept = { ...ids, name, startTime: Date.now(), attributes: { ...attributes } };
  exported.push(kept);
  const span = {
    spanContext: () => ids,
    isRecording: () => true,
    setAttributes: (more) => (Object.assign(kept.attributes, more), span),
    setAttribute: (key, value) => span.setAttributes({ [key]: value }),
    end: () => void (kept.endTime = Date.now()),
  };
  for (const name of ["setStatus", "addEvent", "updateName", "recordException"]) span[name] = () => span;
  return span;
}
const openTelemetry = { tracerProvider: { getTracer: () => ({ startSpan }) }, traces: { contentMode: "content" } };
export async function run(question) {
  const client = new Anthropic({ openTelemetry });
  const messages = [{ role: "user", content: question }];
  for (;;) {
    const { content } = await client.messages.create({ model: "claude-haiku-4-5", max_tokens: 99, system: "Be brief.", messages });
    const calls = content.filter(({ type }) => type === "tool_use");
    if (calls.length === 0) return content[0].text;
    const results = calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "no such order", is_error: true }));
    messages.push({ role: "assistant", content }, { role: "user", content: results });
  }
}`;

/** Two named agents work in parallel, and the first in the code is the last to end. */
export const LANGGRAPH = `
import { tool } from "@langchain/core/tools";
import { RunCollectorCallbackHandler } from "@langchain/core/tracers/run_collector";
import { MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";
const collector = new RunCollectorCallbackHandler();
collector.awaitHandlers = true;
const plain = ({ id, trace_id, parent_run_id, name, run_type, start_time, end_time, dotted_order, inputs, outputs, extra, child_runs }) =>
  ({ id, trace_id, parent_run_id, name, run_type, start_time, end_time, dotted_order, inputs, outputs, extra, child_runs: child_runs.map(plain) });
export const exported = [];
export async function run(question) {
  const agent = (name, wait) => {
    const lookup = tool(() => new Promise((done) => setTimeout(done, wait, name)), { name: "lookup", schema: z.object({ order: z.number() }) });
    const inner = createReactAgent({ name, prompt: "You do " + name, llm: new ChatOpenAI({ model: "gpt-4o-mini" }), tools: [lookup] });
    return async (state) => ({ messages: (await inner.invoke(state)).messages.slice(-1) });
  };
  const graph = new StateGraph(MessagesAnnotation).addNode("billing", agent("billing", 80)).addNode("shipping", agent("shipping", 0))
    .addEdge("__start__", "billing").addEdge("__start__", "shipping").compile();
  const { messages } = await graph.invoke({ messages: [{ role: "user", content: question }] }, { callbacks: [collector] });
  exported.push(...collector.tracedRuns.map(plain));
  return messages.at(-1).content;
}`;
