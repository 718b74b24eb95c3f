import type { RequestTraits, WireRequest } from "../../core/transport.js";
import { asText, isObject, type Json, type JsonObject, parseEmbeddedJson } from "../../platform/json.js";

/** A JSON-RPC request has an id and a method, a notification has only a method, and an answer has only an id. */
export type RpcMessage = JsonObject & { id?: string | number | null; method?: string; params?: JsonObject };
export type RpcRequest = RpcMessage & { id: string | number; method: string };

export const INITIALIZED: RpcMessage = { jsonrpc: "2.0", method: "notifications/initialized" };

const SHARED = /^(?:initialize|server\/discover|logging\/setLevel|(?:tools|prompts|resources(?:\/templates)?)\/list)$/;
const READS =
  /^(?:resources\/(?:read|subscribe|unsubscribe)|prompts\/get|completion\/complete|tasks\/(?:get|result|list))$/;
/** These keys of `_meta` tell who asks and how to trace the request, and they change from run to run. */
const INCIDENTAL = /^(?:progressToken|traceparent|tracestate|baggage|io\.modelcontextprotocol\/client\w+)$/;

/** This is a quick test, so that a run with no MCP on HTTP doesn't load the code for it. */
export function mayBeMcp({ url, headers, body }: WireRequest): boolean {
  if (!url.startsWith("http")) return false;
  if (headers.has("mcp-session-id") || headers.get("accept")?.includes("text/event-stream")) return true;
  return (typeof body === "string" ? body : Buffer.from(body.buffer, body.byteOffset, body.length)).includes(
    '"jsonrpc"',
  );
}

export function parseMessage(text: string): RpcMessage | undefined {
  const json = parseEmbeddedJson(text);
  if (!isObject(json) || json.jsonrpc !== "2.0") return undefined;
  const { id = null, method = "", params = {} } = json;
  const isValid = (id === null || ["string", "number"].includes(typeof id)) && typeof method === "string";
  return isValid && isObject(params) ? (json as RpcMessage) : undefined;
}

export function isRequest(message: RpcMessage): message is RpcRequest {
  return message.method !== undefined && message.id != null;
}

/** The language server protocol has an `initialize` too, but names no protocol version in it. */
export function isHandshake({ method, params }: RpcMessage): boolean {
  return method === "server/discover" || (method === "initialize" && typeof params?.protocolVersion === "string");
}

/**
 * Since the protocol's revision of July 2026 there need be no handshake, and each request names its version. A session
 * that began before we watched is known by its methods.
 */
export function isOfMcp(message: RpcMessage): boolean {
  const meta = message.params?._meta;
  if (/^(?:tools\/(?:call|list)|resources\/(?:read|list)|prompts\/(?:get|list))$/.test(message.method ?? ""))
    return true;
  return isHandshake(message) || (isObject(meta) && "io.modelcontextprotocol/protocolVersion" in meta);
}

/** Pings, subscriptions and notifications depend on timing and change nothing, so they are not recorded. */
export function isRecorded(message: RpcMessage): message is RpcRequest {
  return isRequest(message) && message.method !== "ping" && message.method !== "subscriptions/listen";
}

/** Returns what a server would say to a message that is not recorded. A replayed server never announces a change. */
export function replyTo({ id = null, method, params }: RpcMessage): RpcMessage | undefined {
  if (method === "ping") return { jsonrpc: "2.0", id, result: {} };
  if (method !== "subscriptions/listen") return undefined;
  const _meta = { "io.modelcontextprotocol/subscriptionId": id };
  const confirmed = { notifications: params?.notifications ?? {}, _meta };
  return { jsonrpc: "2.0", method: "notifications/subscriptions/acknowledged", params: confirmed };
}

export function errorAnswer(id: RpcMessage["id"], message: string, code = -32603): RpcMessage {
  return { jsonrpc: "2.0", id: id ?? null, error: { code, message } };
}

export function progressTokenOf({ params }: RpcMessage): Json | undefined {
  return isObject(params?._meta) ? params._meta.progressToken : undefined;
}

/** Makes the request that is recorded for a message to `server`, which is an `mcp://` address. */
export function wireRequest(server: string, path: string, body: Json, headers?: Headers): WireRequest {
  const own = new Headers(headers);
  own.set("content-type", "application/json");
  for (const name of ["content-length", "mcp-session-id"]) own.delete(name);
  return { url: `${server}/${path}`, method: "POST", headers: own, body: asText(body), signal: undefined };
}

/** Returns what tells one request from another, whatever the session, the transport and the client's version. */
export function identify({ method, params = {} }: RpcRequest): { path: string; body: JsonObject } {
  if (method === "initialize") return { path: method, body: {} };
  const { _meta: meta, ...body } = params;
  const kept = Object.entries(isObject(meta) ? meta : {}).filter(([key]) => !INCIDENTAL.test(key));
  if (kept.length > 0) body._meta = Object.fromEntries(kept);
  const path = method.split("/").map(encodeURIComponent).join("/");
  const { name, ...rest } = body;
  return typeof name === "string" ? { path: `${path}/${encodeURIComponent(name)}`, body: rest } : { path, body };
}

export function traitsOf({ method }: RpcRequest, isReadOnlyTool: boolean): RequestTraits {
  if (SHARED.test(method)) return { isHidden: true, isShared: true, isRead: true };
  return method === "tools/call" ? { isHidden: true, isRead: isReadOnlyTool } : { isRead: READS.test(method) };
}
