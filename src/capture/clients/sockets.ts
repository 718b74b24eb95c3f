// The backstop: whatever no other hook could read is reported here, before its first byte.
import { Socket } from "node:net";
import type { Network } from "../../core/transport.js";
import { processWide } from "../../platform/process-wide.js";
import { bindEvents, currentNetwork, isOwnWork } from "../current-trial.js";
import { watchConnection } from "./failed-connections.js";
import { originOf } from "./messages.js";
import { asHttp, isHttp, socketFileUrl } from "./raw-http.js";

interface Watched {
  url: string;
  hasWritten: boolean;
  /** We wrote its handshake, and what follows is the user's. */
  isHandedOver?: true;
  /** A pooled connection serves many trials, and each is asked once. */
  verdicts: WeakMap<Network, Error | undefined>;
}

type Target = { host?: string; port?: number | string; path?: string | null };
type Internals = {
  encrypted?: boolean;
  server?: unknown;
  _isStdio?: boolean;
  _parent?: Socket;
  _host?: string;
  _handle?: object;
};

/** A socket is `exempt` if it is ours, was accepted by a server, or is a pipe to a parent or child. */
const sockets = processWide("sockets", () => new WeakMap<Socket, Watched | "exempt">());

/** tsx, which loads suites, looks for a parent of its own at this address. */
const TSX_PIPE = /[\\/]tsx-[^\\/]+[\\/]\d+\.pipe$/;

export function hookSockets(): void {
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]) {
    const target = targetOf(args);
    const isExempt = isOwnWork() || TSX_PIPE.test(target.path ?? "");
    const watched = isExempt ? "exempt" : watch(urlOf(this, target));
    sockets.set(this, watched);
    const refusal = watched === "exempt" ? undefined : ask(watched);
    if (!refusal && watched !== "exempt") watchConnection(this, watched.url);
    if (!refusal) return Reflect.apply(connect, this, args);
    // Writes now wait for a connection, and the caller has time to listen for the error.
    Object.assign(this, { connecting: true });
    const isReused = this.destroyed;
    process.nextTick(() => (isReused ? this.emit("error", refusal) : this.destroy(refusal)));
    return this;
  };

  for (const name of ["write", "end"] as const) {
    const original = Socket.prototype[name];
    const value = function (this: Socket, ...args: unknown[]): unknown {
      const [chunk] = args;
      const hasBytes = (typeof chunk === "string" || ArrayBuffer.isView(chunk)) && !this.destroyed;
      const refusal = hasBytes && beforeWrite(this, chunk as string | Uint8Array);
      if (refusal) this.destroy(refusal);
      return Reflect.apply(original, this, args);
    };
    Object.defineProperty(Socket.prototype, name, { value, writable: true, configurable: true });
  }
}

/** Gives the user's code a connection that we opened for it, and of which its network has been told. */
export function handOver(socket: Socket, url: string, network: Network): void {
  sockets.set(socket, { url, hasWritten: true, isHandedOver: true, verdicts: new WeakMap([[network, undefined]]) });
  bindEvents(socket);
}

function watch(url: string): Watched {
  return { url, hasWritten: false, verdicts: new WeakMap() };
}

function ask({ url, verdicts }: Watched): Error | undefined {
  const network = currentNetwork();
  if (!network) return undefined;
  if (!verdicts.has(network)) verdicts.set(network, network.connect({ url }));
  return verdicts.get(network);
}

function beforeWrite(socket: Socket, chunk: string | Uint8Array): Error | undefined {
  const watched = sockets.get(socket) ?? discover(socket);
  if (watched === "exempt") return undefined;
  if (!watched.isHandedOver && isOwnWork() && isHttp(chunk)) {
    // A keep-alive connection from before the run now carries our upstream requests, which were read already.
    sockets.set(socket, "exempt");
    return undefined;
  }
  const url = !watched.hasWritten && isHttp(chunk) && asHttp(watched.url);
  if (url) Object.assign(watched, watch(url));
  watched.hasWritten = true;
  return ask(watched);
}

/** Places a socket that we didn't see connect: it is older than our hooks, or is TLS on top of another socket. */
function discover(socket: Socket): Watched | "exempt" {
  const { server, _isStdio, _parent, _host, _handle } = socket as Internals;
  const below = _parent && (sockets.get(_parent) ?? discover(_parent));
  let found: Watched | "exempt" = "exempt";
  if (below) found = below === "exempt" ? below : { ...below, hasWritten: false };
  else if (!server && !_isStdio && (socket.remoteAddress || socket.connecting))
    found = watch(urlOf(socket, { host: _host || socket.remoteAddress || "unknown", port: socket.remotePort }));
  // Node keeps no path for a socket file. A child's standard input can't be read from, which tells the two apart.
  else if (!server && !_isStdio && socket.readable && _handle?.constructor.name === "Pipe")
    found = watch("unix:///unknown-socket-file");
  sockets.set(socket, found);
  return found;
}

/** `net.connect` passes its arguments on as one list. */
function targetOf(args: readonly unknown[]): Target {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  if (typeof first === "object" && first !== null) return first;
  if (typeof first === "string" && Number.isNaN(Number(first))) return { path: first };
  return { port: first, host: typeof second === "string" ? second : undefined };
}

function urlOf(socket: Socket, { host, port, path }: Target): string {
  return path ? socketFileUrl(path) : originOf((socket as Internals).encrypted ? "tls" : "tcp", host, port ?? 0);
}
