import { AsyncResource } from "node:async_hooks";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { TrialChannel } from "../core/transport.js";
import { describeNetworkFault, HarnessError, isHarnessError } from "../platform/errors.js";
import { isHttpUrl } from "../platform/text.js";
import { basicAuthorization } from "./credentials.js";
import { currentTrial } from "./current-trial.js";
import { unhookedFetch } from "./fetch-hook.js";
import { ENDPOINTS, type Environment } from "./providers/table.js";
import { readBody } from "./providers/wire/body.js";
import { errorJson } from "./responses.js";

export interface ModelProxy {
  /** Add these variables to the child's environment. */
  readonly env: Record<string, string>;
  /** Returns a proxied base URL for any other upstream. */
  urlFor(upstream: string): string;
  close(): Promise<void>;
}

/** These headers apply to one hop only. Fetch decodes what it receives, so the encoding and length are among them. */
const HOP_BY_HOP =
  /^(?::.*|host|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|http2-settings|content-length|accept-encoding)$/;

/**
 * Sends a child's model calls through one trial's channel. It listens on loopback, under a path that only the child
 * knows, and forwards only to the upstreams that `env` names. Call it inside the trial, so that a miss can end it.
 */
export async function startProxy(channel: TrialChannel, env: Environment): Promise<ModelProxy> {
  const token = randomBytes(12).toString("hex");
  const named = Object.entries(upstreamsOf(env)).map(([name, value]) => [name, checkUpstream(value, name)] as const);
  const upstreams: URL[] = [];
  const handle = AsyncResource.bind((incoming: IncomingMessage, outgoing: ServerResponse): void => {
    const [, given, route, rest = ""] = incoming.url?.match(/^\/(\w+)\/(\d+)([/?].*)?$/) ?? [];
    const upstream = given === token ? upstreams[Number(route)] : undefined;
    if (!upstream) answerError(outgoing, 404, "this is not a base URL of the trial's proxy");
    else forward(channel, upstream, rest, incoming, outgoing).catch((error) => failResponse(outgoing, upstream, error));
  });
  const server = createServer({ noDelay: true, requestTimeout: 0, keepAliveTimeout: 0 }, handle);
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  if (named.some(([name]) => name.startsWith("AWS_"))) await acceptHttp2(server, handle);
  await once(server.listen(0, "127.0.0.1"), "listening");

  const route = (upstream: URL): string =>
    `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}/${upstreams.push(upstream) - 1}`;
  return {
    env: { ...Object.fromEntries(named.map(([name, url]) => [name, route(url)])), ...bypassHttpProxy(env) },
    urlFor: (upstream) => route(checkUpstream(upstream, "the base URL")),
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        for (const socket of sockets) socket.destroy();
      }),
  };
}

/** Maps each base-URL variable that the proxy sets to the upstream that it stands for. */
export function upstreamsOf(env: Environment): Record<string, string> {
  const entries = ENDPOINTS.flatMap(({ upstreams }) => Object.entries(upstreams?.(env) ?? {}));
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => Boolean(entry[1])));
}

/** Keeps a child's HTTP proxy, if it has one, away from ours. */
export function bypassHttpProxy(env: Environment): Record<string, string> {
  if (!Object.keys(env).some((name) => /^(?:http|all)_proxy$/i.test(name) && env[name])) return {};
  const listed = env.no_proxy || env.NO_PROXY;
  const hosts = listed === "*" ? listed : [listed, "127.0.0.1"].filter(Boolean).join(",");
  return { no_proxy: hosts, NO_PROXY: hosts };
}

function checkUpstream(value: string, name: string): URL {
  if (isHttpUrl(value.trim())) return new URL(value);
  // The value is left out, since it may hold a key.
  throw new HarnessError(`${name} must be a URL that starts with http:// or https://. Correct it, or unset it.`);
}

/** The JavaScript Bedrock client speaks HTTP/2 only, and boto3 HTTP/1.1. A connection's first bytes tell which. */
async function acceptHttp2(server: Server, handle: (incoming: never, outgoing: never) => void): Promise<void> {
  const http2 = (await import("node:http2")).createServer(handle as () => void);
  const [serveHttp1] = server.listeners("connection") as [(socket: Socket) => void];
  server.off("connection", serveHttp1).on("connection", (socket) => {
    socket.on("error", () => {});
    socket.once("readable", () => {
      const start: Buffer | null = socket.read();
      if (!start) return void socket.destroy();
      socket.unshift(start);
      if (start.toString("latin1", 0, 3) === "PRI") http2.emit("connection", socket);
      else serveHttp1.call(server, socket);
    });
  });
}

async function forward(
  channel: TrialChannel,
  upstream: URL,
  rest: string,
  incoming: IncomingMessage,
  outgoing: ServerResponse,
): Promise<void> {
  const hangUp = new AbortController();
  outgoing.on("close", () => outgoing.writableEnded || hangUp.abort());
  const sent = await readBody(incoming);
  const text = sent.toString();

  const { method = "GET" } = incoming;
  const request = { url: addressOf(upstream, rest), method, headers: headersOf(incoming, upstream), body: text };
  const response = await channel.send({ ...request, signal: hangUp.signal }, ({ url, body, ...init }) => {
    const payload = body === text ? sent : body;
    return unhookedFetch(url, { ...init, body: method === "GET" || method === "HEAD" ? null : payload });
  });
  for (const [name, value] of response.headers) {
    if (!HOP_BY_HOP.test(name) && name !== "content-encoding") outgoing.appendHeader(name, value);
  }
  outgoing.statusCode = response.status;
  for await (const chunk of response.body ?? []) outgoing.write(chunk);
  outgoing.end();
}

/** A base URL's own path and query are kept. */
function addressOf(upstream: URL, rest: string): string {
  // litellm expects the version in GEMINI_API_BASE for chat, and adds it itself for other calls.
  const path = `${upstream.pathname.replace(/\/$/, "")}${rest}`.replace("/v1beta/v1beta/", "/v1beta/");
  const address = `${upstream.origin}${path}`;
  return upstream.search ? `${address}${rest.includes("?") ? "&" : "?"}${upstream.search.slice(1)}` : address;
}

function headersOf(incoming: IncomingMessage, upstream: URL): Headers {
  const headers = new Headers();
  for (const [name, value = ""] of Object.entries(incoming.headers)) {
    if (!HOP_BY_HOP.test(name)) headers.set(name, String(value));
  }
  for (const [name, value] of Object.entries(basicAuthorization(upstream))) headers.set(name, value);
  return headers;
}

/** A stream that broke must look broken to the child too. */
function failResponse(outgoing: ServerResponse, upstream: URL, error: unknown): void {
  if (isHarnessError(error)) currentTrial()?.crash(error);
  if (outgoing.headersSent) outgoing.destroy();
  else answerError(outgoing, 502, `cannot reach ${upstream.host}: ${describeNetworkFault(error)}`);
}

function answerError(outgoing: ServerResponse, status: number, reason: string): void {
  outgoing.writeHead(status, { "content-type": "application/json" });
  outgoing.end(errorJson(status, reason));
}
