import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { WIRES } from "./scripted-wires.js";

const FAKE_KEY = "scripted-model-key-0123456789";
const ERROR_TYPES = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
};

/**
 * A model on 127.0.0.1 that speaks each wire format, plain and streamed, and shares no code with src/providers.
 *
 * `respond` gets `{ wire, path, headers, body, model, messages, tools, streamed, index }`. A message is
 * `{ role, content, tool_calls?, tool_call_id? }` with text for content; a tool is `{ name, description, parameters }`.
 * It returns, or promises, one of:
 *
 *     { text?, reasoning?, toolCalls?: [{ id?, name, arguments }], usage?: { prompt, completion, cached?, cost? } | null,
 *       model?, delayMs?, chunkDelayMs?, gzip?, headers? }
 *     { status, message?, headers?, delayMs? }
 *
 * Arguments given as a string go out as they are: on Responses, as a custom tool call. Usage defaults to a token for
 * every four characters. As at OpenAI, a Chat Completions stream has usage only if the request asked for it.
 * `requests` holds each request with the `status` and `usage` that it got, and `aborted` if its client hung up.
 */
export async function startScriptedModel(respond) {
  const requests = [];
  const server = createServer((incoming, response) => {
    answer(incoming, response, respond, requests).catch((error) => {
      if (response.headersSent) response.destroy();
      else refuse(response, { status: 400, message: `The script failed: ${error.stack}` });
    });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  const close = () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections());
  try {
    onTestFinished(close);
  } catch {
    // Started in a hook or a script, whose author closes it.
  }
  const env = {
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: FAKE_KEY,
    OPENAI_AGENTS_DISABLE_TRACING: "1",
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: FAKE_KEY,
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: FAKE_KEY,
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url,
    AWS_BEARER_TOKEN_BEDROCK: FAKE_KEY,
    AI_GATEWAY_API_KEY: FAKE_KEY,
    // Some SDKs take their address only from code.
    SCRIPTED_MODEL_URL: url,
    AWS_REGION: "us-east-1",
    // With no key, these two clouds' SDKs would ask the machine for credentials.
    AWS_EC2_METADATA_DISABLED: "true",
    METADATA_SERVER_DETECTION: "none",
  };
  return { url, requests, env, close };
}

/** A server on loopback, for answers that the scripted model can't give. */
export async function serve(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}` };
}

async function answer(incoming, response, respond, requests) {
  const sent = Buffer.concat(await incoming.toArray()).toString();
  const path = incoming.url.split("?")[0];
  if (path.endsWith("/count_tokens")) return sendJson(response, 200, { input_tokens: tokensIn(sent) });
  if (path.endsWith(":countTokens")) return sendJson(response, 200, { totalTokens: tokensIn(sent) });
  const wire = incoming.method === "POST" && WIRES.find((candidate) => candidate.path.test(path));
  if (!wire) return refuse(response, { status: 404, message: `No model at ${incoming.method} ${path}` });

  const body = JSON.parse(sent);
  const { headers } = incoming;
  const request = { wire: wire.name, path, headers, body, ...wire.read(body, path, headers), index: requests.length };
  requests.push(request);
  response.on("close", () => {
    if (!response.writableEnded) request.aborted = true;
  });
  const script = (await respond(request)) ?? {};
  request.status = script.status ?? 200;
  if (script.delayMs) await sleep(script.delayMs);
  if (request.status !== 200) return refuse(response, script);

  const reply = fillIn(script, request);
  request.usage = reply.usage;
  if (!request.streamed) return sendJson(response, 200, wire.plain(reply), script);
  const frames = wire.stream(reply);
  const type = wire.streamType ?? "text/event-stream";
  if (script.gzip) return send(response, 200, type, Buffer.concat(frames.map((frame) => Buffer.from(frame))), script);
  response.writeHead(200, { "content-type": type, ...script.headers });
  for (const [at, frame] of frames.entries()) {
    if (at > 0 && script.chunkDelayMs) await sleep(script.chunkDelayMs);
    if (response.destroyed) return;
    response.write(frame);
  }
  response.end();
}

function fillIn(script, request) {
  const id = request.index + 1;
  const { text = "", reasoning = "" } = script;
  const calls = (script.toolCalls ?? []).map(({ arguments: input = {}, ...call }, at) => ({
    id: `call_${id}_${at}`,
    ...call,
    input,
    json: typeof input === "string" ? input : JSON.stringify(input),
  }));
  const counted = {
    prompt: tokensIn(request.messages.map((message) => message.content).join("")),
    completion: tokensIn(text + calls.map((call) => call.name + call.json).join("")),
  };
  const isUnasked = request.wire === "openai-chat" && request.streamed && !request.body.stream_options?.include_usage;
  const usage = script.usage === null || isUnasked ? null : { cached: 0, ...counted, ...script.usage };
  return { id, model: script.model ?? request.model, text, reasoning, calls, usage };
}

function tokensIn(text) {
  return Math.max(1, Math.ceil(text.length / 4));
}

/** One error body that every SDK can read its message from. */
function refuse(response, { status, message = `Scripted ${status}`, headers }) {
  const error = { type: ERROR_TYPES[status] ?? "api_error", code: status, message };
  sendJson(response, status, { type: "error", message, error }, { headers });
}

function sendJson(response, status, value, options = {}) {
  send(response, status, "application/json", Buffer.from(JSON.stringify(value)), options);
}

function send(response, status, type, plain, { gzip, headers }) {
  const bytes = gzip ? gzipSync(plain) : plain;
  const encoding = gzip ? { "content-encoding": "gzip" } : {};
  response.writeHead(status, { "content-type": type, "content-length": bytes.length, ...encoding, ...headers });
  response.end(bytes);
}
