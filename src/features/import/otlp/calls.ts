import { requestedToolCall, toolCallsCarriedBy } from "../../../core/tool-calls.js";
import {
  type LlmCall,
  llmCall,
  type Message,
  roundUsd,
  type ToolCall,
  toolCall,
  UNKNOWN_MODEL,
} from "../../../core/trace.js";
import { isObject, type Json, jsonEqual, parseEmbeddedJson } from "../../../platform/json.js";
import { objectOf, stringOf } from "../../../platform/json-fields.js";
import { isoTime, requireWithinLimit } from "../imported.js";
import { textOf } from "../messages.js";
import { promptOf, replyOf } from "./content.js";
import type { SpanTree } from "./places.js";
import { firstOf, milliseconds, numberOf, type Span } from "./spans.js";
import { type CallSpans, COMPLETION_TOKENS, PROMPT_TOKENS, type SpanNode } from "./tree.js";

const CACHED = [
  "gen_ai.usage.cache_read.input_tokens",
  "gen_ai.usage.cache_read_input_tokens",
  "llm.token_count.prompt_details.cache_read",
];
const CACHE_WRITE = [
  "gen_ai.usage.cache_write.input_tokens",
  "gen_ai.usage.cache_creation.input_tokens",
  "gen_ai.usage.cache_creation_input_tokens",
  "llm.token_count.prompt_details.cache_write",
];
const REASONING = [
  "gen_ai.usage.reasoning.output_tokens",
  "gen_ai.usage.reasoning_tokens",
  "llm.usage.reasoning_tokens",
  "llm.token_count.completion_details.reasoning",
];

/** `previous` is the last call's prompt. Sharing the messages that it had keeps memory and masking linear. */
export function modelCallOf({ node: { span }, layers, usage }: CallSpans, previous: readonly Message[]): LlmCall {
  const text = (...keys: string[]): string =>
    layers.map(({ attributes }) => stringOf(firstOf(attributes, ...keys))).find(Boolean) ?? "";
  const parameters = objectOf(parseEmbeddedJson(text("llm.invocation_parameters")));
  const answeredBy = text("gen_ai.response.model", "llm.response.model_name", "llm.model_name");
  const reply = replyOf(layers);
  const isFree = usage === "counted" || (usage === undefined && span.error !== undefined);
  return llmCall({
    provider: text("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system"),
    model:
      text("gen_ai.request.model", "llm.request.model_name") ||
      stringOf(parameters.model) ||
      answeredBy ||
      UNKNOWN_MODEL,
    input_messages: promptOf(layers).map((said, at) => (jsonEqual(said, previous[at]) && previous[at]) || said),
    output_text: reply.map(({ content }) => textOf(content)).join(""),
    tool_calls: reply.flatMap((said) => said.tool_calls ?? []),
    ...(isFree ? { prompt_tokens: 0, completion_tokens: 0, cost_usd: 0 } : usage && usageOf(usage)),
    ...(!isFree && usageWithThoughts(layers)),
    latency_ms: milliseconds(span.end - span.start),
    timestamp: isoTime(milliseconds(span.start)),
    response_model: answeredBy || undefined,
    error: span.error,
  });
}

function usageOf({ attributes }: Span): Partial<LlmCall> {
  const count = (keys: string[]): number | undefined => numberOf(firstOf(attributes, ...keys));
  const cost = count(["llm.cost.total", "gen_ai.usage.cost"]);
  return {
    prompt_tokens: count(PROMPT_TOKENS),
    completion_tokens: count(COMPLETION_TOKENS),
    cost_usd: cost === undefined ? undefined : roundUsd(cost),
    cached_tokens: count(CACHED) || undefined,
    cache_write_tokens: count(CACHE_WRITE) || undefined,
    reasoning_tokens: count(REASONING) || undefined,
  };
}

/** The versions of ADK that write this attribute leave thoughts out of the output's count. */
function usageWithThoughts(layers: readonly Span[]): Partial<LlmCall> | undefined {
  for (const { attributes } of layers) {
    const thoughts = numberOf(attributes.get("gen_ai.usage.experimental.reasoning_tokens"));
    const said = numberOf(firstOf(attributes, ...COMPLETION_TOKENS)) ?? 0;
    if (thoughts) return { completion_tokens: said + thoughts, reasoning_tokens: thoughts };
  }
  return undefined;
}

interface ToolSpan {
  node: SpanNode;
  span: Span;
  id: string;
  call: ToolCall;
}

function toolName({ attributes, name }: Span): string {
  return (
    stringOf(firstOf(attributes, "gen_ai.tool.name", "tool.name")) || name.replace(/^(execute_tool|running tool:) /, "")
  );
}

function toolSpanOf(node: SpanNode): ToolSpan {
  const { span } = node;
  const value = (...keys: string[]): Json | undefined => firstOf(span.attributes, ...keys);
  const name = toolName(span);
  const given = value("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "input.value");
  const call = toolCall({
    name,
    arguments: requestedToolCall(null, name, given).arguments,
    result: value("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "output.value"),
    latency_ms: milliseconds(span.end - span.start),
    error: span.error,
  });
  return { node, span, id: stringOf(value("gen_ai.tool.call.id", "tool.id", "tool_call.id")), call };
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
): ToolCall[] {
  const ids = calls.flatMap((call) => call.tool_calls.map(({ id }) => id));
  requireWithinLimit(ids.length, "tool calls");
  const tools = toolCallsCarriedBy(calls);
  const open = new Map(tools.map((tool, at) => [tool, ids[at]]));
  let unmatched = nodes.filter((node) => node.kind === "tool" && !isRepeat(node)).map(toolSpanOf);
  for (const { node, span, call } of unmatched) {
    steps.set(node, call);
    const before = starts.findLastIndex((start) => start <= span.start);
    if (before >= 0) call.llm_call = before;
  }
  const tests: ((ran: ToolSpan, asked: ToolCall) => boolean)[] = [
    (ran, asked) => ran.id === open.get(asked),
    (ran, asked) => jsonEqual(ran.call.arguments, asked.arguments),
    () => true,
  ];
  for (const fits of tests) {
    unmatched = unmatched.filter((ran) => {
      const { name, llm_call: latest = -1, arguments: args, result, latency_ms, error } = ran.call;
      const candidates = [...open.keys()].filter(
        (asked) => asked.name === name && (asked.llm_call ?? 0) <= latest && fits(ran, asked),
      );
      const asked = candidates.find(({ llm_call }) => llm_call === candidates.at(-1)?.llm_call);
      if (!asked) return true;
      open.delete(asked);
      steps.set(ran.node, asked);
      if (isObject(asked.arguments) && Object.keys(asked.arguments).length === 0) asked.arguments = args;
      Object.assign(asked, { result: asked.result ?? result, latency_ms, error: error ?? asked.error });
      return false;
    });
  }
  return [...tools, ...unmatched.map(({ call }) => call)].sort((a, b) => (a.llm_call ?? -1) - (b.llm_call ?? -1));
}
