// Joins the tool calls that models asked for with the spans in which they ran.

import { requestedToolCall, toolCallsCarriedBy } from "../../../core/tool-calls.js";
import { type LlmCall, type ToolCall, toolCall } from "../../../core/trace.js";
import { type Json, jsonEqual, parseEmbeddedJson } from "../../../platform/json.js";
import { objectOf, stringOf } from "../../../platform/json-fields.js";
import { requireWithinLimit } from "../imported.js";
import { errorInToolMessage } from "../logged/langchain.js";
import { argumentsThatRan, changedArguments, notesOnArguments } from "./arguments.js";
import type { SpanTree } from "./places.js";
import { firstOf, milliseconds, type Span } from "./spans.js";
import type { SpanNode } from "./tree.js";

interface ToolSpan {
  node: SpanNode;
  id: string;
  call: ToolCall;
}

function toolName({ attributes, name }: Span): string {
  return (
    stringOf(firstOf(attributes, "gen_ai.tool.name", "tool.name")) || name.replace(/^(execute_tool|running tool:) /, "")
  );
}

/** Some instrumentations leave the status unset, and tell of a failure only in an attribute or in the result. */
function errorOf({ error, attributes }: Span, result: Json | undefined): string | undefined {
  const type = stringOf(attributes.get("error.type"));
  const stated = error ?? errorInToolMessage(objectOf(typeof result === "string" ? parseEmbeddedJson(result) : result));
  return stated ?? (type ? `${type}: the tool failed` : undefined);
}

function toolSpanOf(node: SpanNode, starts: readonly bigint[]): ToolSpan {
  const { span } = node;
  const value = (...keys: string[]): Json | undefined => firstOf(span.attributes, ...keys);
  const name = toolName(span);
  const given = value("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "input.value");
  const result = value("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "output.value");
  const before = starts.findLastIndex((start) => start <= span.start);
  const call = toolCall({
    name,
    arguments: requestedToolCall(null, name, given).arguments,
    result,
    latency_ms: milliseconds(span.end - span.start),
    error: errorOf(span, result),
    llm_call: before >= 0 ? before : undefined,
  });
  return { node, id: stringOf(value("gen_ai.tool.call.id", "tool.id", "tool_call.id")), call };
}

/** Detects a second instrumentation's span of the same call, ADK's summary of parallel calls, and a handoff's span. */
function isRepeat({ span, parent }: SpanNode): boolean {
  if (span.name.startsWith("handoff to ") && toolName(span) === span.name) return true;
  return toolName(span) === "(merged tools)" || (parent?.kind === "tool" && toolName(parent.span) === toolName(span));
}

/**
 * A tool call appears in a reply, in its span and in later prompts, and counts once. Its result is the one that the
 * model was shown, as in a trace that we capture. `starts` are the model calls' start times. Each tool call that has a span is added to `steps`.
 */
export function toolCallsOf(
  nodes: readonly SpanNode[],
  calls: readonly LlmCall[],
  starts: bigint[],
  steps: SpanTree["steps"],
): { tools: ToolCall[]; notes: string[] } {
  const ids = calls.flatMap((call) => call.tool_calls.map(({ id }) => id));
  requireWithinLimit(ids.length, "tool calls");
  const tools = toolCallsCarriedBy(calls);
  const open = new Map(tools.map((tool, at) => [tool, ids[at]]));
  const ran = nodes.filter((node) => node.kind === "tool" && !isRepeat(node)).map((node) => toolSpanOf(node, starts));
  const pairs = takePairs(ran, open);
  const notes: string[] = [];
  const merge = (asked: ToolCall, { name, arguments: args, error }: ToolCall): void => {
    notes.push(...notesOnArguments(name, asked.arguments, args));
    Object.assign(asked, { arguments: argumentsThatRan(asked.arguments, args), error: error ?? asked.error });
  };
  for (const one of ran) {
    const asked = pairs.get(one);
    steps.set(one.node, asked ?? one.call);
    if (!asked) continue;
    merge(asked, one.call);
    Object.assign(asked, { result: asked.result ?? one.call.result, latency_ms: one.call.latency_ms });
  }
  // An app may trace a tool as it would any function, so that only its name tells what the span is.
  const waiting = new Set([...open.keys()].map(({ name }) => name));
  const namesakes = nodes.filter((node) => isNamesake(node, waiting)).map((node) => toolSpanOf(node, starts));
  requireWithinLimit(namesakes.length, "tool calls");
  for (const [{ call }, asked] of takePairs(namesakes, open)) {
    // Such a span may be a graph's node, whose input is the graph's state and no stand-in for empty arguments.
    merge(asked, jsonEqual(asked.arguments, {}) ? { ...call, arguments: {} } : call);
  }
  const unasked = ran.filter((one) => !pairs.has(one)).map(({ call }) => call);
  return { tools: [...tools, ...unasked].sort((a, b) => (a.llm_call ?? -1) - (b.llm_call ?? -1)), notes };
}

function isNamesake({ span, kind, parent }: SpanNode, names: ReadonlySet<string>): boolean {
  return (kind === "agent" || kind === "other") && names.has(span.name) && parent?.span.name !== span.name;
}

/** Pairs spans with the calls that they ran, and takes those out of `open`, which maps each call to its id. */
function takePairs(
  spans: readonly ToolSpan[],
  open: Map<ToolCall, string | null | undefined>,
): Map<ToolSpan, ToolCall> {
  const pairs = new Map<ToolSpan, ToolCall>();
  const tests: ((ran: ToolSpan, asked: ToolCall) => boolean)[] = [
    (ran, asked) => ran.id === open.get(asked),
    (ran, asked) => jsonEqual(ran.call.arguments, asked.arguments),
    (ran, asked) => jsonEqual(changedArguments(asked.arguments, ran.call.arguments), {}),
    () => true,
  ];
  for (const fits of tests) {
    for (const ran of spans.filter((one) => !pairs.has(one))) {
      const { name, llm_call: latest = -1 } = ran.call;
      const candidates = [...open.keys()].filter(
        (asked) => asked.name === name && (asked.llm_call ?? 0) <= latest && fits(ran, asked),
      );
      const asked = candidates.find(({ llm_call }) => llm_call === candidates.at(-1)?.llm_call);
      if (!asked) continue;
      open.delete(asked);
      pairs.set(ran, asked);
    }
  }
  return pairs;
}
