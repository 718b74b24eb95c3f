import type { Message } from "../core/trace.js";
import type { WireRequest } from "../core/transport.js";
import { HarnessError } from "../platform/errors.js";
import { isObject, type Json, type JsonObject, MAX_DEPTH, tryParseJson } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { providerFor } from "./providers/formats.js";
import type { ParsedRequest, Provider } from "./providers/provider.js";
import { isUnreadModelCall } from "./providers/table.js";
import { bodyText } from "./requests/kinds.js";

type Readable = { kind: "readable"; url: URL; provider: Provider; body: JsonObject };

/** An `unread` call, such as one for embeddings or with a compressed body, can be neither captured nor replayed. */
type ModelCall = Readable | { kind: "unread" | "too deep"; url: URL };

/** Returns undefined for other traffic. Other services have paths such as `/messages` too, so the body decides. */
export function modelCallOf(request: WireRequest): ModelCall | undefined {
  if (request.method !== "POST") return undefined;
  const url = new URL(request.url);
  const provider = providerFor(url);
  const body = provider && tryParseJson(bodyText(request));
  if (isObject(body) && provider?.accepts(body, url)) {
    return nestsPast(MAX_DEPTH, body) ? { kind: "too deep", url } : { kind: "readable", url, provider, body };
  }
  const isCompressed = provider !== undefined && request.headers.has("content-encoding");
  const isUnread = isCompressed || (isUnreadModelCall(url) && isUnreadModelCall(url, bodyText(request)));
  return isUnread ? { kind: "unread", url } : undefined;
}

/** A prompt has far fewer values than characters, so this is quicker than a scan of its text. */
function nestsPast(levels: number, value: Json): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => nestsPast(levels - 1, item));
}

export interface ReadRequest {
  provider: Provider;
  request: WireRequest;
  parsed: ParsedRequest;
  streamed: boolean;
  /** Why the request may be answered from a recording, but not sent. */
  unsendable?: HarnessError;
}

const SIGNED =
  "the model can't be swapped in a request that AWS credentials have signed, since the signature covers it. " +
  "Set AWS_BEARER_TOKEN_BEDROCK to use a Bedrock API key, or change the model in the agent's code.";

/** Reads a request, after putting `model` in it. */
export function readModelRequest(
  given: WireRequest,
  { provider, url, body }: Readable,
  model: string | undefined,
): ReadRequest {
  const read = (request: WireRequest, at: URL, json: JsonObject): ReadRequest => {
    const parsed = provider.parseRequest(at, json, request.headers);
    parsed.input_messages = resultsInAskedOrder(parsed.input_messages);
    if (request.headers.get("user-agent")?.includes("pydantic-ai/"))
      parsed.input_messages = parsed.input_messages.map(withErrorFlag);
    return { provider, request, parsed, streamed: provider.isStreamed(at, json, request.headers) };
  };
  const asGiven = read(given, url, body);
  if (!model || model === asGiven.parsed.model) return asGiven;
  const swapped = provider.withModel(url, body, model);
  const result = read(withBody(given, swapped, swapped.body === body), swapped.url, swapped.body);
  return isSigned(given) ? { ...result, unsendable: new HarnessError(SIGNED) } : result;
}

/** Where an API has no error flag, Pydantic AI sends `{"error": …}`. From other code, that is a tool's ordinary answer. */
function withErrorFlag(message: Message): Message {
  const { role, content } = message;
  if (role !== "tool" || typeof content !== "string" || !content.startsWith('{"error":')) return message;
  const result = tryParseJson(content);
  return isObject(result) && Object.keys(result).length === 1 ? { ...message, is_error: true } : message;
}

/** AWS's signature covers a request's address and body. */
export function isSigned({ headers }: WireRequest): boolean {
  return /^AWS4-/.test(headers.get("authorization") ?? "");
}

/** Returns a request with another address, body and headers. A body that `isAsGiven` keeps its bytes. */
export function withBody(
  given: WireRequest,
  changed: ReturnType<Provider["withModel"]>,
  isAsGiven = false,
): WireRequest {
  const headers = new Headers(given.headers);
  headers.delete("content-length");
  // A header holds only Latin-1, and no model's name needs more.
  for (const [name, value] of Object.entries(changed.headers ?? {})) headers.set(name, value.replace(/[^ -~]/g, "?"));
  return { ...given, headers, url: changed.url.href, body: isAsGiven ? given.body : stringifyJson(changed.body) };
}

/** Agents often append the results of parallel tools as they finish. A trace keeps the order that the model asked in. */
function resultsInAskedOrder(messages: Message[]): Message[] {
  const ordered = [...messages];
  messages.forEach(({ tool_calls: asked = [] }, at) => {
    if (asked.length < 2) return;
    let end = at + 1;
    while (messages[end]?.role === "tool") end++;
    const rank = ({ tool_call_id: id, name }: Message): number =>
      asked.findIndex((call) => (id === undefined ? call.name === name : call.id === id));
    ordered.splice(at + 1, end - at - 1, ...messages.slice(at + 1, end).sort((a, b) => rank(a) - rank(b)));
  });
  return ordered;
}
