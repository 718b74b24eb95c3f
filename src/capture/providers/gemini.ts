// Google's generateContent, on the Gemini API and on Vertex AI.

import { requestedToolCall } from "../../core/tool-calls.js";
import type { Message, RequestedToolCall } from "../../core/trace.js";
import { isObject, type Json, type JsonObject, MAX_DEPTH } from "../../platform/json.js";
import { countOf, type Field, objectOf, objectsOf, stringOf, totalOf, without } from "../../platform/json-fields.js";
import { fromChoices } from "../choices.js";
import type { DecodedBody, ParsedReply, ParsedRequest, Part, Provider, WireMessage } from "./provider.js";
import { GEMINI_MODEL } from "./table.js";
import { decodeBody, encodeBody } from "./wire/body.js";
import { inlineMedia, mediaKind } from "./wire/media.js";
import { eventsOf, parsedReply } from "./wire/reply.js";
import { messagesOf, parsedRequest, partsOf, toolDefinition, toolResult } from "./wire/request.js";
import { modelInPath, withModelInPath } from "./wire/url.js";

/** Tool calls and results are stored apart. Thoughts and the provider's own tools are not part of the answer. */
const NOT_CONTENT = [
  "functionCall",
  "functionResponse",
  "thought",
  "toolCall",
  "toolResponse",
  "executableCode",
  "codeExecutionResult",
];

export const gemini: Provider = {
  name: "gemini",
  accepts: (body) => "contents" in body,
  parseRequest,
  isStreamed: (url) => url.pathname.endsWith(":streamGenerateContent"),
  withModel: (url, body, model) => ({ url: withModelInPath(url, GEMINI_MODEL, model.replace(/^models\//, "")), body }),
  decode: decodeBody,
  encode: encodeBody,
  parseReply,
  joinDeltas,
};

/** The API takes each of its own keys in snake_case too. */
function camelKeys(object: Field): JsonObject {
  const entries = Object.entries(objectOf(object));
  if (!entries.some(([key]) => key.includes("_"))) return objectOf(object);
  return Object.fromEntries(
    entries.map(([key, value]) => [key.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase()), value]),
  );
}

function parseRequest(url: URL, body: JsonObject): ParsedRequest {
  const { contents, systemInstruction, tools, generationConfig, ...settings } = camelKeys(body);
  // The SDK sends this token by itself to resume a long answer, and it is new in every run.
  if (settings.continuationToken) settings.continuationToken = true;
  const system = objectsOf(objectOf(systemInstruction).parts).map(camelKeys);
  return parsedRequest({
    provider: "google",
    model: modelInPath(url, GEMINI_MODEL) ?? "",
    messages: messagesOf(objectsOf(contents).map(wireMessageOf), partsOf(system, partOf)),
    settings: { ...camelKeys(generationConfig), ...settings },
    tools: objectsOf(tools).map(camelKeys).flatMap(toolsOf),
  });
}

/** Beside its functions, an entry names the tools that Google runs: `{ googleSearch: {} }`. */
function toolsOf({ functionDeclarations, ...builtIn }: JsonObject): JsonObject[] {
  const declared = objectsOf(functionDeclarations)
    .map(camelKeys)
    .map(({ name, description, parameters, parametersJsonSchema, ...more }) =>
      toolDefinition(name, description, parametersJsonSchema ?? parameters, more),
    );
  return [
    ...declared,
    ...Object.entries(without(builtIn)).map(([name, options]) =>
      toolDefinition(name, null, null, isObject(options) ? options : { options }),
    ),
  ];
}

function wireMessageOf(content: JsonObject): WireMessage {
  const parts = objectsOf(content.parts).map(camelKeys);
  const role = content.role === "model" ? "assistant" : "user";
  const results = parts.flatMap((part) => objectsOf(part.functionResponse)).map(resultOf);
  return { role, parts: partsOf(parts, partOf), calls: callsOf(parts), results };
}

function resultOf({ id, name, response = null, parts }: JsonObject): Message {
  const media = partsOf(objectsOf(parts).map(camelKeys), partOf);
  const content = media.length > 0 ? [response, ...media] : response;
  // By Google's convention, a tool reports a failure under the key `error`.
  return { ...toolResult(id, [], Boolean(objectOf(response).error)), content, name: stringOf(name) };
}

function partOf(part: JsonObject): Part | undefined {
  if (NOT_CONTENT.some((key) => part[key])) return undefined;
  if (typeof part.text === "string") return part.text;
  const rest = without(part, "inlineData", "fileData", "thought", "thoughtSignature");
  if (!part.inlineData && !part.fileData) return Object.keys(rest).length > 0 ? rest : undefined;
  const { mimeType, data, fileUri } = camelKeys(part.inlineData ?? part.fileData);
  const type = mediaKind(mimeType);
  return { ...(part.inlineData ? inlineMedia(type, data) : { type, url: stringOf(fileUri) }), ...rest };
}

function callsOf(parts: JsonObject[]): RequestedToolCall[] {
  return joinParts(parts)
    .flatMap((part) => objectsOf(part.functionCall))
    .map(({ id, name, args }) => requestedToolCall(stringOf(id) || null, stringOf(name), args));
}

function parseReply(body: DecodedBody): ParsedReply {
  const response = assemble(eventsOf(body));
  const candidate = objectsOf(response.candidates)[0] ?? {};
  const parts = objectsOf(objectOf(candidate.content).parts);
  const textOf = (isThought: boolean): string =>
    parts.map((part) => (Boolean(part.thought) === isThought ? stringOf(part.text) : "")).join("");
  const usage = objectOf(response.usageMetadata);
  const prompt = totalOf(usage.promptTokenCount, usage.toolUsePromptTokenCount);
  const finish = stringOf(candidate.finishReason ?? objectOf(response.promptFeedback).blockReason);
  // Google leaves out a count of 0, which can be told from an unknown one only once the answer is over.
  const completion = usage.candidatesTokenCount ?? (finish && prompt !== undefined ? 0 : undefined);
  return parsedReply(body, {
    output_text: textOf(false),
    ...fromChoices(objectsOf(response.candidates).map((one) => callsOf(objectsOf(objectOf(one.content).parts)))),
    prompt_tokens: prompt,
    completion_tokens: totalOf(completion, usage.thoughtsTokenCount),
    response_model: stringOf(response.modelVersion),
    finish_reason: finish,
    reasoning: textOf(true),
    provider_tools: parts.flatMap((part) =>
      part.executableCode ? "code_execution" : stringOf(objectOf(part.toolCall).toolType) || [],
    ),
    cached_tokens: countOf(usage.cachedContentTokenCount),
    reasoning_tokens: countOf(usage.thoughtsTokenCount),
  });
}

/** Without `alt=sse`, a stream is one JSON list. */
function joinDeltas(body: DecodedBody): DecodedBody {
  const chunks = eventsOf(body);
  if (chunks.length === 0) return body;
  const whole = assemble(chunks);
  if ("json" in body && !Array.isArray(body.json)) return { json: whole };
  const joined = [without(whole, "error"), without({ error: whole.error })].filter(
    (chunk) => Object.keys(chunk).length > 0,
  );
  return "json" in body ? { json: joined } : { events: joined };
}

/** Builds the whole response from a stream's chunks. Usage is a running total, so each field's last value counts. */
function assemble(chunks: JsonObject[]): JsonObject {
  let response: JsonObject = {};
  const candidates = new Map<number, { fields: JsonObject; parts: JsonObject[] }>();
  for (const chunk of chunks) {
    const usageMetadata = chunk.usageMetadata
      ? { ...objectOf(response.usageMetadata), ...objectOf(chunk.usageMetadata) }
      : null;
    response = { ...response, ...without({ ...chunk, usageMetadata }, "candidates") };
    for (const [at, piece] of objectsOf(chunk.candidates).entries()) {
      const index = countOf(piece.index) ?? at;
      const { fields, parts } = candidates.get(index) ?? { fields: {}, parts: [] };
      for (const part of objectsOf(objectOf(piece.content).parts)) parts.push(part);
      candidates.set(index, { fields: { ...fields, ...without(piece, "logprobsResult") }, parts });
    }
  }
  const whole = [...candidates.values()].map(({ fields, parts }) =>
    parts.length > 0 ? { ...fields, content: { role: "model", parts: joinParts(parts) } } : fields,
  );
  return whole.length > 0 ? { ...response, candidates: whole } : response;
}

/** Joins adjacent text parts, and joins a call with the parts that stream its arguments. */
function joinParts(parts: JsonObject[]): JsonObject[] {
  const joined: JsonObject[] = [];
  let isCallOpen = false;
  for (const part of parts) {
    const last = joined.at(-1) ?? {};
    if (isObject(part.functionCall)) {
      const continues = isCallOpen && isObject(last.functionCall) && !part.functionCall.name;
      const open = continues ? (joined.pop() as JsonObject) : {};
      joined.push({ ...open, ...part, functionCall: addToCall(objectOf(open.functionCall), part.functionCall) });
      isCallOpen = part.functionCall.willContinue === true;
    } else if (typeof part.text === "string" && typeof last.text === "string" && !part.thought === !last.thought) {
      joined[joined.length - 1] = { ...last, ...part, text: last.text + part.text };
    } else if (!isCallOpen || part.text !== "") joined.push(part);
  }
  return joined;
}

function addToCall(call: JsonObject, piece: JsonObject): JsonObject {
  const whole = { args: {}, ...call, ...without(piece, "partialArgs", "willContinue") } as JsonObject;
  for (const { jsonPath, stringValue, numberValue, boolValue } of objectsOf(piece.partialArgs)) {
    const steps = stringOf(jsonPath).matchAll(/\.([^.[]+)|\[(\d+)\]|\['([^']*)'\]|\["([^"]*)"\]/g);
    const path = Array.from(steps, ([, key, index, single, double]) => key ?? single ?? double ?? Number(index));
    if (path.length < MAX_DEPTH) whole.args = addAt(whole.args, path, stringValue ?? numberValue ?? boolValue ?? null);
  }
  return whole;
}

/** A string is appended to the one already at its path. Any other value replaces what is there. */
function addAt(holder: Field, [step, ...rest]: (string | number)[], value: Json): Json {
  if (step === undefined) return typeof value === "string" ? stringOf(holder) + value : value;
  if (typeof step === "number") {
    const list = Array.isArray(holder) ? holder : [];
    return list.toSpliced(step, 1, addAt(list[step], rest, value));
  }
  const object = objectOf(holder);
  return { ...object, [step]: addAt(Object.hasOwn(object, step) ? object[step] : undefined, rest, value) };
}
