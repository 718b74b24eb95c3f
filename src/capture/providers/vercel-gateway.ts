// Vercel's AI Gateway, which the AI SDK calls when a model is a string. Its bodies are the SDK's own provider types.

import { requestedToolCall } from "../../core/tool-calls.js";
import type { Message, RequestedToolCall, ToolCall } from "../../core/trace.js";
import { isObject, type JsonObject } from "../../platform/json.js";
import { countOf, type Field, objectOf, objectsOf, stringOf, without } from "../../platform/json-fields.js";
import type { DecodedBody, ParsedReply, ParsedRequest, Part, Provider, WireMessage } from "./provider.js";
import { decodeBody, encodeBody } from "./wire/body.js";
import { hostedCall, inNamespace } from "./wire/hosted.js";
import { inlineMedia, linkedMedia, mediaKind } from "./wire/media.js";
import { eventsOf, type Fragment, joinFragments, parsedReply } from "./wire/reply.js";
import { messagesOf, parsedRequest, partsOf, toolDefinition, toolResult } from "./wire/request.js";
import { billedCost, completionWithin } from "./wire/usage.js";

const MODEL_HEADER = "ai-language-model-id";
const STREAMING_HEADER = "ai-language-model-streaming";

/** These options of a provider are the user's own keys for it, or hints for its cache. */
const NOT_OPTIONS = ["byok", "caching", "cacheControl", "promptCacheKey", "promptCacheRetention"];
/** These are ids of history that OpenAI keeps. They are new in every run, so only their presence is stored. */
const STORED_HISTORY = ["previousResponseId", "conversation"];

export const vercelGateway: Provider = {
  name: "vercel-gateway",
  namesApi: true,
  accepts: (body) => Array.isArray(body.prompt),
  parseRequest,
  isStreamed: (_url, _body, headers) => headers?.get(STREAMING_HEADER) === "true",
  withModel: (url, body, model) => ({ url, body, headers: { [MODEL_HEADER]: model } }),
  decode: decodeBody,
  encode: encodeBody,
  parseReply,
  joinDeltas(body) {
    if ("json" in body) return { json: isObject(body.json) ? withoutUpstream(body.json) : body.json };
    // A raw chunk spells a delta out again.
    return { events: joinFragments(eventsOf(body), fragmentOf).filter((event) => event.type !== "raw") };
  },
};

function parseRequest(_url: URL, body: JsonObject, headers?: Headers): ParsedRequest {
  const settings = without(body, "prompt", "tools", "providerOptions", "includeRawChunks");
  // The SDK states these defaults in some calls and leaves them out of others.
  if (objectOf(settings.toolChoice).type === "auto") delete settings.toolChoice;
  if (objectOf(settings.responseFormat).type === "text") delete settings.responseFormat;
  return parsedRequest({
    provider: "vercel",
    model: headers?.get(MODEL_HEADER) ?? "",
    messages: messagesOf(objectsOf(body.prompt).map(wireMessageOf)),
    settings: { ...settings, providerOptions: optionsOf(body.providerOptions) ?? null },
    tools: objectsOf(body.tools).map(({ type: _type, name, description, inputSchema, providerOptions, ...more }) =>
      toolDefinition(name, description, inputSchema, without({ ...more, providerOptions: optionsOf(providerOptions) })),
    ),
  });
}

function optionsOf(byProvider: Field): JsonObject | undefined {
  const stated = Object.entries(objectOf(byProvider)).flatMap(([provider, given]) => {
    const options = without(objectOf(given), ...NOT_OPTIONS);
    for (const key of STORED_HISTORY) if (key in options) options[key] = true;
    return Object.keys(options).length > 0 ? [[provider, options]] : [];
  });
  return stated.length > 0 ? Object.fromEntries(stated) : undefined;
}

function wireMessageOf({ role, content }: JsonObject): WireMessage {
  const parts = objectsOf(content);
  // A result inside the model's own message belongs to a tool that the provider ran.
  const results = role === "tool" ? parts.filter((part) => part.type === "tool-result").map(resultOf) : [];
  return {
    role: stringOf(role),
    parts: partsOf(content, partOf),
    calls: parts.filter(isForAgent).map(callOf),
    results,
  };
}

function resultOf({ toolCallId, output }: JsonObject): Message {
  const { type, value = null, reason } = objectOf(output);
  if (type === "content") return toolResult(toolCallId, partsOf(value, partOf));
  const content = type === "execution-denied" ? stringOf(reason) || "Tool execution denied." : value;
  return { ...toolResult(toolCallId, [], stringOf(type).startsWith("error")), content };
}

function partOf(part: JsonObject): Part | undefined {
  const type = stringOf(part.type);
  if (type === "text") return stringOf(part.text);
  if (/^(reasoning|tool-call|tool-result)/.test(type)) return undefined;
  if (!/^(file|media|(file|image)-(data|url))$/.test(type)) return without(part, "providerOptions", "approvalId");
  const kind = type.startsWith("image") ? "image" : mediaKind(part.mediaType);
  const source = isObject(part.data) ? part.data : part;
  const data = stringOf(source.data ?? source.url);
  const media = !data
    ? { ...source, type: kind }
    : data.includes(":")
      ? linkedMedia(kind, data)
      : inlineMedia(kind, data);
  return without({ ...media, filename: part.filename }, "providerOptions");
}

function isForAgent(part: JsonObject): boolean {
  return part.type === "tool-call" && part.providerExecuted !== true;
}

function callOf({ toolCallId, toolName, input }: JsonObject): RequestedToolCall {
  return requestedToolCall(stringOf(toolCallId) || null, stringOf(toolName), input);
}

function parseReply(body: DecodedBody): ParsedReply {
  const result = "events" in body ? assemble(eventsOf(body)) : objectOf(body.json);
  const parts = objectsOf(result.content);
  const joined = (type: string): string =>
    parts.map((part) => (part.type === type ? stringOf(part.text) : "")).join("");
  const ranThere = parts.filter((part) => part.type === "tool-call" && !isForAgent(part));
  const { cost, marketCost } = objectOf(objectOf(result.providerMetadata).gateway);
  return parsedReply(body, {
    output_text: joined("text"),
    tool_calls: parts
      .filter(isForAgent)
      .map((part) => inNamespace(callOf(part), objectOf(objectOf(part.providerMetadata).openai).namespace)),
    // A tool that the request didn't define is one of an MCP server's.
    hosted_calls: ranThere.filter((part) => part.dynamic === true).flatMap((part) => hostedCallOf(part, parts)),
    provider_tools: ranThere.map((part) => stringOf(part.toolName)),
    response_model: stringOf(objectOf(result.response).modelId),
    finish_reason: stringOf(objectOf(result.finishReason).unified ?? result.finishReason),
    reasoning: joined("reasoning"),
    ...readUsage(objectOf(result.usage)),
    cost_usd: billedCost(cost, marketCost),
  });
}

/** A call that waits for the user's approval has not run. */
function hostedCallOf(part: JsonObject, parts: JsonObject[]): ToolCall[] {
  const last = (type: string): JsonObject | undefined =>
    parts.findLast((other) => other.type === type && other.toolCallId === part.toolCallId);
  const { result, isError } = last("tool-result") ?? {};
  if (result === undefined && last("tool-approval-request")) return [];
  // OpenAI's provider puts `mcp.` before the name, and wraps the result.
  const { serverLabel, name, output, error } = objectOf(result);
  if (serverLabel) return [hostedCall({ name, server: serverLabel, input: part.input, result: output, error })];
  const server = objectOf(objectOf(part.providerMetadata).anthropic).serverName;
  return [hostedCall({ name: part.toolName, server, input: part.input, result, error: isError === true })];
}

/** Version 5 of the SDK gets flat counts, and later versions get each count with its parts. */
function readUsage(usage: JsonObject): Partial<ParsedReply> {
  const [input, output] = [objectOf(usage.inputTokens), objectOf(usage.outputTokens)];
  const prompt = countOf(input.total ?? usage.inputTokens);
  return {
    prompt_tokens: prompt,
    cached_tokens: countOf(input.cacheRead ?? usage.cachedInputTokens),
    cache_write_tokens: countOf(input.cacheWrite),
    ...completionWithin(usage.totalTokens, {
      prompt,
      completion: countOf(output.total ?? usage.outputTokens),
      reasoning: countOf(output.reasoning ?? usage.reasoningTokens),
    }),
  };
}

/** Builds the whole result from a stream's parts. */
function assemble(events: JsonObject[]): JsonObject {
  const content = joinFragments(events, fragmentOf).map((event) => {
    const type = /^(text|reasoning)-delta$/.exec(stringOf(event.type))?.[1];
    return type ? { type, text: stringOf(event.delta) } : event;
  });
  const response = events.findLast((event) => event.type === "response-metadata" && event.modelId) ?? null;
  return { ...events.findLast((event) => event.type === "finish"), response, content };
}

function fragmentOf(event: JsonObject): Fragment | undefined {
  // An empty delta carries a signature, which must stay with it.
  if (typeof event.delta !== "string" || (event.delta === "" && event.providerMetadata)) return undefined;
  return { key: JSON.stringify([event.type, event.id]), holder: event, field: "delta" };
}

/** The gateway repeats its own exchange with the provider, logins and cookies included. The SDK reads none of it. */
function withoutUpstream({ request: _request, ...result }: JsonObject): JsonObject {
  return isObject(result.response) ? { ...result, response: without(result.response, "headers", "body") } : result;
}
