import { type LlmCall, llmCall, type Message, roundUsd, UNKNOWN_MODEL } from "../../../core/trace.js";
import { jsonEqual, parseEmbeddedJson } from "../../../platform/json.js";
import { objectOf, stringOf } from "../../../platform/json-fields.js";
import { isoTime } from "../imported.js";
import { textOf } from "../messages.js";
import { promptOf, replyOf } from "./content.js";
import { firstOf, milliseconds, numberOf, type Span } from "./spans.js";
import { type CallSpans, COMPLETION_TOKENS, PROMPT_TOKENS } from "./tree.js";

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
