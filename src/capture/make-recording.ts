import type { Recording } from "../core/baseline.js";
import { forkOf } from "../core/branches.js";
import type { Masking } from "../core/mask.js";
import type { Recorder } from "../core/recorder.js";
import type { LlmCall, ToolCall } from "../core/trace.js";
import { isObject, type Json, jsonEqual, parseEmbeddedJson } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { hidesMore, packResponse } from "./exact-response.js";
import type { Exchange } from "./exchange.js";
import type { DecodedBody } from "./providers/provider.js";
import { quotedSecrets } from "./quoted-secrets.js";
import { type RecordedCall, toRecording } from "./recording-format.js";
import type { RecordedTool } from "./replayed-tools.js";
import { followedBy } from "./trial-state.js";

/** These fields hold protocol words, ids and opaque tokens. If a mask changed one, an SDK could not read the reply. */
const PROTOCOL_FIELDS = new Set([
  ...["type", "object", "event", "role", "name", "model", "modelVersion", "status", "mimeType", "service_tier"],
  ...["finish_reason", "finishReason", "stop_reason", "stopReason", "system_fingerprint", "createTime", "phase"],
  ...["id", "call_id", "item_id", "toolUseId", "tool_use_id", "responseId", "previous_response_id"],
  ...[
    "signature",
    "thoughtSignature",
    "thought_signature",
    "encrypted_content",
    "redactedContent",
    "continuationToken",
  ],
]);
/** These fields hold a tool's arguments as an object, whose keys and numbers must be masked too. */
const ARGUMENTS = new Set(["input", "args", "arguments"]);
/** These fields may hold the result of a tool that the provider called. */
const RESULTS = new Set(["output", "result", "content", "text"]);
const LABELS = new Set(["metadata", "variables"]);

/** Builds a recording from a trial's exchanges and replayed tools, masked as its trace was. */
export function makeRecording(
  exchanges: readonly Exchange[],
  tools: readonly RecordedTool[],
  recorder: Recorder,
  masking: Masking,
): Recording {
  const byCall = new Map(exchanges.map((exchange) => [exchange.call, exchange]));
  const inOrder = recorder.llmCalls.filter((call) => byCall.has(call));
  const calls = recorder.llmCalls.flatMap((call, at) => {
    const exchange = byCall.get(call);
    const [before, masked] = [masking.trace.llm_calls[at - 1], masking.trace.llm_calls[at] as LlmCall];
    const concurrent = masked.branch !== undefined && forkOf(masked.branch) === forkOf(before?.branch);
    if (!exchange) return [];
    const follows = followedBy(exchange, exchanges).map((earlier) => inOrder.indexOf(earlier.call));
    return { ...recordCall(exchange, masked, masking, concurrent), ...(follows.length > 0 && { follows }) };
  });
  const ran = tools.length > 0 ? recorder.toolCalls() : [];
  const failed = masking.trace.tool_calls.filter((call) => call.error !== null).map((call) => call.name);
  return toRecording({
    calls,
    tools: tools.map((tool) => maskTool(tool, ran, masking)),
    failedTools: [...new Set(failed)],
    volatile: masking.trace.volatile,
  });
}

function recordCall(exchange: Exchange, masked: LlmCall, masking: Masking, concurrent: boolean): RecordedCall {
  const { call, provider, streamed, inTool, attempt, place } = exchange;
  const { parameters, tools } = masked;
  return {
    format: provider.name,
    provider: masked.provider,
    model: masked.model,
    streamed,
    ...(concurrent && { concurrent }),
    ...(place && { place }),
    ...(inTool !== undefined && { in_tool: inTool, agent: masked.agent }),
    ...(parameters && { parameters }),
    ...(Array.isArray(tools) && { tools }),
    input_messages: masked.input_messages,
    latency_ms: call.latency_ms,
    status: attempt.status,
    ...recordResponse(exchange, masked, masking),
    ...(attempt.ending === "broken" && { broken: masking.text(call.error ?? "") }),
  };
}

/** A value may be cut across deltas or chunks, so the masks are tried on the joined form before any byte is kept. */
function recordResponse(
  { call, provider, attempt }: Exchange,
  masked: LlmCall,
  masking: Masking,
): Pick<RecordedCall, "response" | "exact" | "secrets"> {
  const { body, received, ending } = attempt;
  if (!body) return {};
  const joined = provider.joinDeltas(body);
  const response = maskResponse(joined, call, masked, masking);
  if (!jsonEqual(response, joined)) return { response, ...quotedSecrets([masked, response], [call, joined]) };
  if (!received?.bytes.length || hidesMore(received, body, joined, masking)) return { response };
  // An event that was cut short reached no trace, so no mask has seen it.
  if (ending !== "whole" && !/\n\r?\n$/.test(received.bytes.subarray(-3).toString())) return { response };
  const exact = packResponse(received, response, provider);
  return { response, ...(exact && { exact }) };
}

/** We prefer the trace's own masked copies, since a mask on a path also removes values too short to search for. */
function maskResponse(body: DecodedBody, raw: LlmCall, masked: LlmCall, masking: Masking): DecodedBody {
  const { llm_calls, tool_calls } = masking.trace;
  const hosted = raw.hosted_calls ?? [];
  const maskedHosted =
    hosted.length > 0 ? tool_calls.filter((call) => call.hosted && llm_calls[call.llm_call ?? -1] === masked) : [];
  const maskHosted = (part: "arguments" | "result", value: Json): Json | undefined =>
    maskedHosted[hosted.findIndex((call) => jsonEqual(call[part], value))]?.[part];
  const maskArguments = (value: Json): Json => {
    const at = raw.tool_calls.findIndex((asked) => jsonEqual(asked.arguments, value));
    return masked.tool_calls[at]?.arguments ?? maskHosted("arguments", value) ?? masking.json(value, true);
  };
  const maskString = (text: string): string => {
    const isReply = text === raw.output_text;
    const plain = isReply ? masked.output_text : text === raw.reasoning ? masked.reasoning : undefined;
    const embedded = parseEmbeddedJson(text);
    if (!embedded || (plain !== undefined && parseEmbeddedJson(plain))) return plain ?? masking.text(text);
    // JSON text is masked as a value, since a replacement in place of a number would make the text invalid.
    const edited = maskArguments(embedded);
    return jsonEqual(edited, embedded) ? (plain ?? masking.text(text)) : stringifyJson(edited);
  };
  const visit = (value: Json, key: string): Json => {
    const result = value && RESULTS.has(key) && value !== raw.output_text ? maskHosted("result", value) : undefined;
    if (result !== undefined && !jsonEqual(result, value)) return result;
    if (typeof value === "string") return PROTOCOL_FIELDS.has(key) ? value : maskString(value);
    if (Array.isArray(value)) return value.map((item) => visit(item, key));
    if (!isObject(value)) return value;
    if (ARGUMENTS.has(key)) return maskArguments(value);
    // A response echoes the request's own labels, whose keys may be any word.
    if (LABELS.has(key) && Object.values(value).every((item) => typeof item === "string")) return masking.json(value);
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, visit(item, name)]));
  };
  return visit(body, "") as DecodedBody;
}

function maskTool(tool: RecordedTool, ran: readonly ToolCall[], masking: Masking): RecordedTool {
  const maskPart = (part: "arguments" | "result" | "error", value: Json): Json => {
    const at = ran.findIndex((call) => call.name === tool.name && jsonEqual(call[part], value));
    return masking.trace.tool_calls[at]?.[part] ?? masking.json(value, true);
  };
  return {
    ...tool,
    arguments: maskPart("arguments", tool.arguments),
    ...(tool.result !== undefined && { result: maskPart("result", tool.result) }),
    ...(tool.error !== undefined && { error: maskPart("error", tool.error) as string }),
    ...(tool.error_fields && { error_fields: masking.json(tool.error_fields, true) as RecordedTool["error_fields"] }),
  };
}
