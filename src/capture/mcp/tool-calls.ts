import { isLoopback } from "../../core/network.js";
import type { Recorder } from "../../core/recorder.js";
import type { ServerSettings } from "../../core/trace.js";
import { asText, describeBytes, isObject, type Json, type JsonObject, parseEmbeddedJson } from "../../platform/json.js";
import type { RecordedRequest } from "../requests/recorded-request.js";
import type { RpcMessage, RpcRequest } from "./messages.js";

/** Adds a `tools/call` request to the trace, and returns the function that completes it with the server's answer. */
export function startMcpCall(
  recorder: Recorder,
  server: string,
  request: RpcRequest,
  isRead: boolean,
  settings?: ServerSettings,
): (answer: RpcMessage) => void {
  const call = recorder.startToolCall(asText(request.params?.name), request.params?.arguments ?? {});
  const { host, hostname, pathname } = new URL(server);
  call.server = (isLoopback(hostname) ? hostname : host) + pathname;
  if (settings) call.server_settings = settings;
  if (isRead) call.read = true;
  call.error = "McpError: the server did not answer";
  const started = performance.now();
  return ({ result, error }) => {
    call.latency_ms = Math.round(performance.now() - started);
    call.result = isObject(result) ? contentOf(result) : null;
    if (isObject(error)) call.error = `McpError: ${asText(error.message)}`;
    else call.error = isObject(result) && result.isError === true ? `ToolError: ${asText(call.result)}` : null;
  };
}

/** A replayed tool doesn't run, so each MCP call that it once made is copied into the trace from the recording. */
export function restoreMcpCall(
  recorder: Recorder,
  { url, body, hidden, read, text = "", error }: RecordedRequest,
): void {
  const [, server, name] = /^(mcp:\/\/.+?)\/tools\/call\/(.+)$/.exec(url) ?? [];
  if (!hidden || !server || !name || !URL.canParse(server)) return;
  const params = { ...(isObject(body) && body), name };
  const complete = startMcpCall(recorder, server, { id: 0, method: "tools/call", params }, read === true);
  const answer = error === undefined ? parseEmbeddedJson(text) : { error: { message: error } };
  if (isObject(answer)) complete(answer);
}

function contentOf(result: JsonObject): Json {
  const { content, structuredContent } = result;
  if (structuredContent !== undefined && result.isError !== true) return structuredContent;
  if (!Array.isArray(content)) return result;
  const parts = content.map(partOf);
  return parts.length === 1 ? (parts[0] as Json) : parts;
}

function partOf(part: Json): Json {
  if (!isObject(part)) return part;
  if (part.type === "text") return part.text ?? "";
  const data = isObject(part.resource) ? part.resource.blob : part.data;
  return typeof data === "string" ? { ...describeBytes(Buffer.from(data, "base64")), type: part.type ?? null } : part;
}
