import { randomBytes } from "node:crypto";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import net, { type AddressInfo, type Socket } from "node:net";
import { join } from "node:path";
import { HarnessError } from "../../platform/errors.js";
import { type Authority, createAuthority } from "./authority.js";
import { addressBelow } from "./base-urls.js";
import { forward } from "./forward.js";
import { pipeUnread, pipeUpgrade, refuse, requestHead } from "./pipe.js";
import { answerQuestion } from "./questions.js";
import type { Destination, Route } from "./route.js";
import { readTunnel, type TunnelServices } from "./tunnel.js";
import { portOf } from "./user-proxy.js";
import { QUESTION_PATH, TUNNEL_HEADER } from "./variables.js";

const ESTABLISHED = "HTTP/1.1 200 Connection established\r\n\r\n";
const NO_TOKEN = "this proxy serves only the children of a trial that is under way";

/** This is the forward proxy. It listens on loopback, serves only those who bring a token, and keeps no process alive. */
export class ProxyServer implements TunnelServices {
  readonly authority: Authority = createAuthority();
  /** This is its address and port. */
  readonly host: string;
  readonly #routes = new Map<string, Route>();
  readonly #tunnels = new WeakMap<Socket, Destination>();
  readonly #server: Server;
  #atFile: net.Server | undefined;

  constructor() {
    const limits = { requestTimeout: 0, headersTimeout: 0, keepAliveTimeout: 0, maxHeaderSize: 2 ** 18 };
    this.#server = createServer({ ...limits, noDelay: true })
      .on("connection", (socket) => socket.unref().on("error", () => {}))
      .on("request", (incoming, outgoing) => this.#onRequest(incoming, outgoing))
      .on("connect", (incoming, socket, head) => this.#onConnect(incoming, socket as Socket, head))
      .on("upgrade", (incoming, socket, head) => this.#onUpgrade(incoming, socket as Socket, head));
    this.#server.listen({ handle: bindLoopback(), exclusive: true }).unref();
    this.host = `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Also serves those who come through a socket file, and returns its path. */
  listenIn(folder: string): string {
    const path = join(folder, `${this.host.split(":")[1]}.sock`);
    this.#atFile ??= net
      .createServer({ allowHalfOpen: true }, (socket) => this.#server.emit("connection", socket))
      // Those who come then find nobody, and fail.
      .on("error", () => {})
      .listen({ path, exclusive: true })
      .unref();
    return path;
  }

  /** Returns the route's token. */
  add(route: Route): string {
    const token = randomBytes(16).toString("hex");
    this.#routes.set(token, route);
    return token;
  }

  remove(token: string): void {
    for (const socket of this.#routes.get(token)?.sockets ?? []) socket.destroy();
    this.#routes.delete(token);
  }

  serveHttp1(socket: Socket, to: Destination): void {
    this.#tunnels.set(socket, to);
    this.#server.emit("connection", socket);
  }

  #onRequest(incoming: IncomingMessage, outgoing: ServerResponse): void {
    const asker = incoming.url === QUESTION_PATH && !this.#tunnels.has(incoming.socket) && this.#routeOf(incoming);
    if (asker) return void answerQuestion(asker, incoming, outgoing).catch(() => outgoing.destroy());
    const to = this.#destinationOf(incoming);
    if (to) void forward(to, incoming, outgoing);
    else refuseStranger(incoming);
  }

  #onUpgrade(incoming: IncomingMessage, socket: Socket, head: Buffer): void {
    socket.unshift(head);
    if (incoming.headers.upgrade === "h2c") {
      // Java offers HTTP/2 with every request. We decline by reading the request again without the offer.
      const { upgrade: _, ...headers } = incoming.headersDistinct;
      socket.unshift(requestHead(`${incoming.method} ${incoming.url}`, headers));
      this.#server.emit("connection", socket);
      return;
    }
    const to = this.#destinationOf(incoming);
    if (to) pipeUpgrade(keep(socket, to.route), to, incoming);
    else refuseStranger(incoming);
  }

  #onConnect(incoming: IncomingMessage, socket: Socket, head: Buffer): void {
    const { url: target = "" } = incoming;
    const route = this.#routeOf(incoming);
    const mode = incoming.headersDistinct[TUNNEL_HEADER]?.[0];
    socket.unshift(head);
    if (!route) refuseStranger(incoming);
    else if (!URL.canParse(`http://${target}`)) refuse(socket, 400, "CONNECT needs a host and a port");
    else this.#openTunnel(keep(socket, route), route, new URL(`http://${target}`), mode);
  }

  #openTunnel(socket: Socket, route: Route, url: URL, mode: string | undefined): void {
    if (!mode) socket.write(ESTABLISHED);
    // A Node child would have connected directly, and the user's proxy may carry nothing but HTTP.
    const to = { route, url, dialer: mode ? route.dialer.direct() : route.dialer };
    // The user's proxy for HTTPS is the one that takes tunnels.
    const secure = new URL(`https://${url.hostname}:${portOf(url)}`);
    const open = (): Promise<Socket> => to.dialer.openTcp(secure);
    if (url.host !== this.host && route.staysUnread(`tls://${url.hostname}:${portOf(url)}`))
      pipeUnread(socket, to, "tls", open);
    else if (mode === "tls" || mode === "https") pipeUnread(socket, to, mode, open);
    else readTunnel(socket, to, this).catch(() => socket.destroy());
  }

  #destinationOf(incoming: IncomingMessage): Destination | undefined {
    const { socket, url: target = "" } = incoming;
    const tunnel = this.#tunnels.get(socket);
    const address = target.startsWith("/") ? `${tunnel?.url.origin ?? `http://${this.host}`}${target}` : target;
    if (!/^(http|ws)s?:/i.test(address) || !URL.canParse(address)) return undefined;
    const url = new URL(address.replace(/^ws/i, "http"));
    const path = /^(?:\w+:\/\/[^/?]*)?(\/.*)$/.exec(target)?.[1];
    const route = tunnel?.route ?? this.#routeOf(incoming);
    const to = url.host === this.host ? this.#belowBaseUrl(url) : route && { route, url, path };
    if (!to) return undefined;
    // A child may name another host than the one it connects to, and that is kept. Our own name is never sent on.
    if (incoming.headers.host === this.host || incoming.headers.host === to.url.host) {
      delete incoming.headers.host;
      delete incoming.headersDistinct.host;
    }
    return to;
  }

  #belowBaseUrl({ pathname, search }: URL): Destination | undefined {
    const [, token = "", index, rest = ""] = /^\/(\w+)\/(\d+)(\/.*)?$/.exec(pathname) ?? [];
    const route = this.#routes.get(token);
    const base = route?.bases[Number(index)];
    return base && { route, url: addressBelow(base, rest + search) };
  }

  #routeOf({ headers }: IncomingMessage): Route | undefined {
    const login = Buffer.from(headers["proxy-authorization"]?.split(" ")[1] ?? "", "base64").toString();
    return this.#routes.get(login.slice(login.indexOf(":") + 1));
  }
}

function refuseStranger({ socket, url }: IncomingMessage): void {
  refuse(socket, url?.startsWith("/") ? 404 : 407, NO_TOKEN);
}

/** Notes a socket that stays open without asking for the token again, so that it ends with its route. */
function keep(socket: Socket, { sockets }: Route): Socket {
  sockets.add(socket);
  return socket.once("close", () => sockets.delete(socket));
}

/** `listen` with an address binds a tick later, which is too late for a spawn. Node's cluster module binds this way. */
function bindLoopback(): object {
  const { _createServerHandle } = net as unknown as { _createServerHandle(...args: unknown[]): object | number };
  const handle = _createServerHandle("127.0.0.1", 0, 4);
  if (typeof handle !== "number") return handle;
  const message = `cannot listen on 127.0.0.1 (error ${handle}), where a child's requests are captured. Allow loopback.`;
  throw new HarnessError(message, { stopsRun: true });
}
