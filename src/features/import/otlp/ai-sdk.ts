// The Vercel AI SDK gives a call's model and tokens under the GenAI conventions, and all else under names of its own.

import { type Json, type JsonObject, parseEmbeddedJson } from "../../../platform/json.js";
import { objectsOf, stringOf, without } from "../../../platform/json-fields.js";
import { fromAiSdk } from "../messages.js";

const OPERATIONS: [RegExp, string][] = [
  [/^ai\.toolCall$/, "execute_tool"],
  [/\.do(Generate|Stream)$/, "chat"],
  [/^ai\.(generate|stream)(Text|Object)$/, "invoke_agent"],
];

const RENAMED = {
  "ai.telemetry.functionId": "gen_ai.agent.name",
  "ai.toolCall.name": "gen_ai.tool.name",
  "ai.toolCall.id": "gen_ai.tool.call.id",
  "ai.toolCall.args": "gen_ai.tool.call.arguments",
  "ai.toolCall.result": "gen_ai.tool.call.result",
  "ai.usage.cachedInputTokens": "gen_ai.usage.cache_read.input_tokens",
  "ai.usage.inputTokenDetails.cacheWriteTokens": "gen_ai.usage.cache_creation.input_tokens",
  "ai.usage.reasoningTokens": "gen_ai.usage.reasoning.output_tokens",
};

/** Copies the AI SDK's attributes to the GenAI conventions' names, unless a span processor has already done so. */
export function withGenAiNames(attributes: Map<string, Json>): Map<string, Json> {
  const id = stringOf(attributes.get("ai.operationId"));
  const operation = id && OPERATIONS.find(([pattern]) => pattern.test(id))?.[1];
  if (!operation || attributes.has("gen_ai.operation.name") || attributes.has("openinference.span.kind")) {
    return attributes;
  }
  const added = without({
    "gen_ai.operation.name": operation,
    ...Object.fromEntries(Object.entries(RENAMED).map(([theirs, usual]) => [usual, attributes.get(theirs)])),
    "gen_ai.input.messages": convertList(attributes.get("ai.prompt.messages"), (prompt) => prompt.map(fromAiSdk)),
    "gen_ai.output.messages": replyOf(attributes),
  });
  return new Map([...Object.entries(added), ...attributes]);
}

/** JSON text that an exporter has cut stays as it is, and is refused where it is read. */
function convertList(text: Json | undefined, convert: (items: JsonObject[]) => Json): Json | undefined {
  const items = parseEmbeddedJson(stringOf(text));
  return items === undefined ? text : convert(objectsOf(items));
}

function replyOf(attributes: Map<string, Json>): Json | undefined {
  const text = stringOf(attributes.get("ai.response.text") ?? attributes.get("ai.response.object"));
  const said = text ? [{ type: "text", text }] : [];
  return convertList(attributes.get("ai.response.toolCalls") ?? (text ? "[]" : undefined), (calls) => [
    fromAiSdk({ role: "assistant", content: [...said, ...calls.map((call) => ({ ...call, type: "tool-call" }))] }),
  ]);
}
