import { type IncomingMessage, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { isHarnessError } from "../../platform/errors.js";
import { errorJson } from "../responses.js";
import type { Destination } from "./route.js";

/** Joins the child to a server, if `open` gives one. Otherwise the child's connection fails, as it would have alone. */
async function pipeTo(socket: Socket, { route }: Destination, open: () => Promise<Socket>): Promise<void> {
  try {
    const server = (await open()).unref();
    if (socket.destroyed) return void server.destroy();
    server.allowHalfOpen = true;
    server.on("error", () => socket.destroy()).on("close", () => socket.end());
    socket.on("close", () => server.destroySoon());
    socket.pipe(server).pipe(socket);
  } catch (error) {
    if (isHarnessError(error)) route.fail(error);
    socket.destroy();
  }
}

/** Pipes traffic that we can't read, if the network lets it out. */
export function pipeUnread(socket: Socket, to: Destination, scheme: string, open: () => Promise<Socket>): void {
  const port = to.url.port || (to.url.protocol === "https:" ? 443 : 80);
  if (to.route.network.connect({ url: `${scheme}://${to.url.hostname}:${port}` })) socket.destroy();
  else void pipeTo(socket, to, open);
}

/** Pipes a WebSocket, or any other upgrade, from its handshake on. */
export function pipeUpgrade(socket: Socket, to: Destination, incoming: IncomingMessage): void {
  const { route, url } = to;
  const refusal = route.network.connect({ url: `${url.origin.replace("http", "ws")}${url.pathname}` });
  if (refusal) {
    refuse(socket, 400, refusal.message);
    return;
  }
  const { "proxy-authorization": _, "proxy-connection": __, ...headers } = incoming.headersDistinct;
  socket.unshift(requestHead(`${incoming.method} ${url.pathname}${url.search}`, { host: [url.host], ...headers }));
  void pipeTo(socket, to, () => route.dialer.open(url, "http/1.1"));
}

export function requestHead(start: string, headers: NodeJS.Dict<string[]>): Buffer {
  const lines = Object.entries(headers).flatMap(([name, values = []]) =>
    values.map((value) => `${name}: ${value}\r\n`),
  );
  return Buffer.from(`${start} HTTP/1.1\r\n${lines.join("")}\r\n`, "latin1");
}

/** Answers on a socket that the HTTP server has let go of. Some clients send a token only after a challenge. */
export function refuse(socket: Socket, status: number, reason: string): void {
  const body = errorJson(status, reason);
  const challenge = status === 407 ? "proxy-authenticate: Basic\r\n" : "";
  const headers = `${challenge}content-type: application/json\r\ncontent-length: ${Buffer.byteLength(body)}`;
  socket.resume().end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\nconnection: close\r\n\r\n${body}`);
}
