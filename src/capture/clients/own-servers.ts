import { subscribe } from "node:diagnostics_channel";
import type { IncomingMessage } from "node:http";
import { Server } from "node:net";
import { resolve } from "node:path";
import { isLoopback } from "../../core/network.js";
import { processWide } from "../../platform/process-wide.js";
import { bindEvents, trialContext } from "../current-trial.js";

const servers = processWide("servers", () => new Set<Server>());
const services = processWide("services by port", () => new Map<number, OwnService>());

/** This is a server that `service()` has started in a process of its own. */
interface OwnService {
  /** What the server requests until `send` settles belongs to the code that is running. */
  forCaller<Result>(send: () => Promise<Result>): Promise<Result>;
}

/** Node lists only the handles that keep the process alive, so we note each server as it starts to listen. */
export function watchServers(): void {
  for (const handle of activeHandles()) if (handle instanceof Server) remember(handle);
  const { listen } = Server.prototype;
  Server.prototype.listen = function (this: Server, ...args: unknown[]) {
    remember(this);
    return Reflect.apply(listen, this, args);
  };
  subscribe("http.server.request.start", (message) => {
    const scope = trialContext.getStore();
    if (!scope || "recorder" in scope || !scope.network) return;
    trialContext.enterWith({ ...scope, isServing: true });
    bindEvents((message as { request: IncomingMessage }).request);
  });
}

/** Lists the open servers and sockets, among others. No documented function gives the objects themselves. */
export function activeHandles(): unknown[] {
  return (process as { _getActiveHandles?(): unknown[] })._getActiveHandles?.() ?? [];
}

function remember(server: Server): void {
  if (!servers.has(server)) server.once("close", () => servers.delete(server));
  servers.add(server);
}

/** Returns the function to call when the service has ended. */
export function addService(port: number, service: OwnService): () => void {
  services.set(port, service);
  return () => void services.delete(port);
}

export function serviceAt(url: URL): OwnService | undefined {
  return url.protocol !== "udp:" && isLoopback(url.hostname) ? services.get(portIn(url)) : undefined;
}

/** Tells whether a server whose own requests we capture listens at the address. It stays real under replay. */
export function isOwnServer(url: URL): boolean {
  return serviceAt(url) !== undefined || isInProcess(url);
}

function portIn(url: URL): number {
  return Number(url.port || (/^(?:https|wss):$/.test(url.protocol) ? 443 : 80));
}

/** Tells whether a server in this process listens at the address. That of a socket file is `unix:///path`. */
export function isInProcess(url: URL): boolean {
  const isFile = url.protocol === "unix:";
  if (url.protocol === "udp:" || !(isFile || isLoopback(url.hostname))) return false;
  const port = portIn(url);
  const host = url.hostname.replace(/^\[|\]$/g, "");
  for (const server of servers) {
    const bound = server.address();
    if (typeof bound === "string") {
      if (isFile && server.listening && resolve(bound) === decodeURIComponent(url.pathname)) return true;
    } else if (!isFile && bound?.port === port && reaches(host, bound.address)) return true;
  }
  return false;
}

/** Another process may hold the same port on another loopback address. */
function reaches(host: string, bound: string): boolean {
  if (bound === host || bound === "::") return true;
  if (bound === "0.0.0.0") return host !== "::1";
  return /localhost$|^0\.0\.0\.0$/.test(host) && (bound === "127.0.0.1" || bound === "::1");
}
