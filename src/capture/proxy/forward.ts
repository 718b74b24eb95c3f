import type { IncomingMessage, ServerResponse } from "node:http";
import type { Send } from "../../core/transport.js";
import { describeNetworkFault, isHarnessError } from "../../platform/errors.js";
import { pathOf, plainResponse } from "../clients/messages.js";
import { basicAuthorization } from "../credentials.js";
import { errorJson } from "../responses.js";
import type { Destination } from "./route.js";
import { headersFrom, sendOverHttp1, sendOverHttp2 } from "./upstream.js";

/** Hands a child's request to its network, and writes the response back as it arrives. */
export async function forward(to: Destination, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const hangUp = new AbortController();
  outgoing.on("close", () => outgoing.writableEnded || hangUp.abort());
  try {
    const head = { url: to.url.href, method: incoming.method ?? "GET", body: "", signal: undefined };
    const onEnd = to.route.onRequest?.({ ...head, headers: headersFrom(incoming.headers) });
    if (onEnd) outgoing.once("close", onEnd);
    const response = await send(to, incoming, hangUp.signal);
    const { headers, chunks } = await plainResponse(incoming.method ?? "GET", response);
    for (const [name, value] of Object.entries(headers)) outgoing.setHeader(name, value);
    outgoing.statusCode = response.status;
    // A stream may stay silent for long, and its client waits for the headers.
    if (response.headers.get("content-type")?.includes("event-stream")) outgoing.flushHeaders?.();
    for await (const chunk of chunks) outgoing.write(chunk);
    outgoing.end();
  } catch (error) {
    if (isHarnessError(error)) to.route.fail(error);
    // A stream that broke must look broken to the child too.
    if (outgoing.headersSent || hangUp.signal.aborted) outgoing.destroy();
    else answerError(outgoing, 502, `cannot reach ${to.url.host}: ${describeNetworkFault(error)}`);
  }
}

async function send(
  { route, url, path }: Destination,
  incoming: IncomingMessage,
  signal: AbortSignal,
): Promise<Response> {
  const headers = headersFrom(incoming.headers);
  for (const [name, value] of Object.entries(basicAuthorization(url))) headers.set(name, value);
  // The proxy loads at start-up, and the providers must not.
  const { readBody } = await import("../providers/wire/body.js");
  const body = await readBody(incoming);
  const request = {
    url: url.origin + url.pathname + url.search,
    method: incoming.method ?? "GET",
    headers,
    body: body.length > 0 ? body : "",
    signal,
  };
  const upstream: Send = (sent) => {
    const target = pathOf(sent, request, path ?? url.pathname + url.search);
    if (incoming.httpVersionMajor === 1) return sendOverHttp1(sent, target, route.dialer);
    return sendOverHttp2(sent, { ":authority": incoming.headers[":authority"], ":path": target }, route.dialer);
  };
  return route.network.send(request, upstream);
}

function answerError(outgoing: ServerResponse, status: number, reason: string): void {
  for (const name of outgoing.getHeaderNames()) outgoing.removeHeader(name);
  outgoing.writeHead(status, { "content-type": "application/json" });
  outgoing.end(errorJson(status, reason));
}
