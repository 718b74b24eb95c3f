import { once } from "node:events";
import http, { type IncomingHttpHeaders } from "node:http";
import type { ClientHttp2Stream, OutgoingHttpHeaders } from "node:http2";
import type { WireRequest } from "../../core/transport.js";
import { decodedResponse, outgoingHeaders, toHeaders } from "../clients/messages.js";
import { withoutCapture } from "../current-trial.js";
import { type Dialer, loginAt } from "./dialer.js";

/** These headers apply to one hop only. */
const HOP_BY_HOP =
  /^(?::.*|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|http2-settings)$/;

const HTTP2_CANCEL = 8;

/** We ask only for what we can decode, since a body must be read to be masked. */
const KNOWN_CODING = /^\s*(gzip|deflate|br)\b/;

export function headersFrom(given: IncomingHttpHeaders): Headers {
  return toHeaders(Object.entries(given).flatMap((entry) => (HOP_BY_HOP.test(entry[0]) ? [] : entry)));
}

/** Unlike fetch, this adds no header, follows no redirect and has no time limit. Those are the child's to choose. */
export async function sendOverHttp1(request: WireRequest, path: string, dialer: Dialer): Promise<Response> {
  const url = new URL(request.url);
  // Proxies often allow tunnels to port 443 only, so plain HTTP is handed to them as it is.
  const proxy = url.protocol === "http:" ? dialer.proxyFor(url) : undefined;
  const options = {
    agent: dialer.agentFor(proxy ?? url),
    method: request.method,
    path: `${proxy ? url.origin : ""}${path}`,
    headers: { host: url.host, ...headersToSend(request), ...(proxy && loginAt(proxy)) },
    signal: request.signal,
    maxHeaderSize: 2 ** 18,
  };
  const sent = withoutCapture(() => http.request(options).end(request.body));
  // A later failure reaches the reader of the body.
  sent.on("error", () => {});
  const [incoming] = await once(sent, "response");
  return decodedResponse(request, { status: incoming.statusCode, headers: headersFrom(incoming.headers) }, incoming);
}

/** A signature over HTTP/2 covers `:authority` in place of `host`, so such a request must leave as it came. */
export async function sendOverHttp2(
  request: WireRequest,
  target: OutgoingHttpHeaders,
  dialer: Dialer,
): Promise<Response> {
  const stream = await openStream(
    new URL(request.url),
    { ":method": request.method, ...target, ...headersToSend(request) },
    dialer,
  );
  const abort = (): void => cancel(stream);
  request.signal?.addEventListener("abort", abort);
  if (request.signal?.aborted) abort();
  else stream.end(request.body);
  const headers = await new Promise<IncomingHttpHeaders>((resolve, reject) => {
    stream.on("response", resolve).on("error", reject);
    stream.on("close", () => reject(new Error("the server closed the stream")));
  });
  return decodedResponse(request, { status: Number(headers[":status"]), headers: headersFrom(headers) }, stream);
}

export async function openStream(url: URL, headers: OutgoingHttpHeaders, dialer: Dialer): Promise<ClientHttp2Stream> {
  const [http2, socket] = await Promise.all([import("node:http2"), dialer.open(url, "h2")]);
  return withoutCapture(() => {
    // A session's failure reaches its stream too.
    const session = http2.connect(url.origin, { createConnection: () => socket }).on("error", () => {});
    const stream = session.request(headers, { endStream: false });
    return stream.on("close", () => session.close());
  });
}

export function cancel(stream: ClientHttp2Stream): void {
  if (!stream.closed && !stream.destroyed) stream.close(HTTP2_CANCEL);
}

function headersToSend(request: WireRequest): Record<string, string> {
  const sent = outgoingHeaders(request);
  const known = sent["accept-encoding"]?.split(",").filter((coding) => KNOWN_CODING.test(coding));
  return known ? { ...sent, "accept-encoding": known.join(",") || "identity" } : sent;
}
