import type { IncomingMessage, ServerResponse } from "node:http";
import type { Http2ServerRequest, Http2ServerResponse } from "node:http2";
import type { Socket } from "node:net";
import { messageOf } from "../../platform/errors.js";
import { forward } from "./forward.js";
import type { Destination } from "./route.js";
import { cancel, openStream } from "./upstream.js";

const GRPC_FAILED_PRECONDITION = "9";

/** Serves a tunnel in which the child speaks HTTP/2, as the JavaScript Bedrock client does. */
export async function serveHttp2(socket: Socket, { route, url: { origin } }: Destination): Promise<void> {
  const server = (await import("node:http2")).createServer((incoming, outgoing) => {
    const to = {
      route,
      url: new URL(incoming.url.startsWith("/") ? origin + incoming.url : origin),
      path: incoming.url,
    };
    if (isTwoWay(incoming)) void pipeStream(to, incoming, outgoing);
    else void forward(to, incoming as unknown as IncomingMessage, outgoing as unknown as ServerResponse);
  });
  server.emit("connection", socket);
}

/** Such a request may not end before its response has begun, so it can't be read first. */
function isTwoWay({ headers }: Http2ServerRequest): boolean {
  return /^application\/(grpc|vnd\.amazon\.eventstream)/.test(headers["content-type"] ?? "");
}

async function pipeStream(
  { route, url }: Destination,
  incoming: Http2ServerRequest,
  outgoing: Http2ServerResponse,
): Promise<void> {
  try {
    const refusal = route.network.connect({ url: `h2://${url.host}${url.pathname}` });
    if (refusal) throw refusal;
    const stream = await openStream(url, incoming.headers, route.dialer);
    stream.on("error", (error) => outgoing.destroy(error));
    stream.on("trailers", (trailers) => outgoing.addTrailers(trailers));
    stream.on("response", ({ ":status": status = 200, ...headers }) => {
      if (incoming.stream.destroyed) return;
      // gRPC sends an early failure as headers alone, and a client takes a status only from the last frame.
      if ("grpc-status" in headers) incoming.stream.respond({ ":status": status, ...headers }, { endStream: true });
      else stream.pipe(outgoing.writeHead(status, headers));
    });
    outgoing.on("close", () => cancel(stream));
    incoming.pipe(stream);
  } catch (error) {
    if (incoming.stream.destroyed) return;
    const grpc = { "grpc-status": GRPC_FAILED_PRECONDITION, "grpc-message": encodeURIComponent(messageOf(error)) };
    incoming.stream.respond({ ":status": 400, ...grpc }, { endStream: true });
  }
}
