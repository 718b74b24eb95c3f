// Node children and worker threads load this first, as a built file of its own. Node's clients ignore proxy variables,
// so it leads every TCP connection into a tunnel through the proxy, whichever client opens it.
import { ChildProcess, spawnSync } from "node:child_process";
import crypto from "node:crypto";
import { readFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import net, { type AddressInfo, type Socket } from "node:net";
import { dirname, join } from "node:path";
import tls, { type ConnectionOptions, type SecureContext } from "node:tls";
import { getEnvironmentData, isMainThread } from "node:worker_threads";
import type { Connection } from "../../core/transport.js";
import { isStartingOwnChild, startOwnChild } from "../../platform/process/own-children.js";
import { watchAiSdkErrors } from "../ai-sdk-errors.js";
import { hookDatagrams } from "../clients/datagrams.js";
import { hookNameQueries } from "../clients/name-queries.js";
import { isHttp, socketFileUrl } from "../clients/raw-http.js";
import {
  BASE_URLS_VARIABLE,
  PRELOAD_VARIABLE,
  PROXY_VARIABLE,
  proxyVariablesIn,
  TUNNEL_HEADER,
  type Variables,
  withProxy,
} from "../proxy/variables.js";
import { reportUuids } from "../volatile/child-uuids.js";
import { hookAddons } from "./addons.js";
import type { Answer, Question } from "./ask.js";
import { hookWorkers, optionsFor, requestFor, type SyncOptions, syncSpawner, WORKER_DATA } from "./node-hooks.js";
import { unseenPrograms } from "./programs.js";

type Target = ConnectionOptions & { _agentKey?: string };

/** With one of these, a client would refuse our certificate, or the server would refuse us. */
const OWN_TRUST = ["ca", "cert", "pfx", "secureContext", "pskCallback"] as const;
const LOOPBACK = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|::1?)$/;

const variables = (getEnvironmentData(WORKER_DATA) as Variables | undefined) ?? proxyVariablesIn(process.env);
const proxy = new URL(variables[PROXY_VARIABLE] ?? "http://none");
const { connect } = net.Socket.prototype;
const servers = new Set<net.Server>();
const allowed = new Set<string>();

if (proxy.port) {
  restoreBaseUrls();
  reportUuids(dirname(variables.SSL_CERT_FILE ?? ""), [crypto, Object.getPrototypeOf(crypto.webcrypto)]);
  watchServers();
  hookTcp();
  hookTls();
  hookChildren();
  const network = { connect: connectNow };
  hookDatagrams(() => network);
  hookNameQueries(() => network);
  hookAddons(() => network);
  hookWorkers(() => ({ variables }));
  watchAiSdkErrors((failure) => askNow({ failure }));
}

function restoreBaseUrls(): void {
  const urls: Record<string, [string, string | null]> = JSON.parse(process.env[BASE_URLS_VARIABLE] ?? "{}");
  for (const [name, [ours, theirs]] of Object.entries(urls)) {
    if (process.env[name] !== ours) continue;
    if (theirs === null) delete process.env[name];
    else process.env[name] = theirs;
  }
}

function watchServers(): void {
  const { listen } = net.Server.prototype;
  net.Server.prototype.listen = function (this: net.Server, ...args: unknown[]) {
    servers.add(this.once("close", () => servers.delete(this)));
    return Reflect.apply(listen, this, args);
  };
}

/** Socket files, the proxy itself and the child's own servers are reached directly. */
function isDirect({ path, host, port }: Target): boolean {
  if (path || !(Number(port) > 0 && Number(port) < 65536)) return true;
  const ports = [proxy.port, ...[...servers].map((server) => (server.address() as AddressInfo | null)?.port)];
  return LOOPBACK.test(host || "localhost") && ports.map(Number).includes(Number(port));
}

/** Reads the arguments that `net` and `tls` take: options, or a port and a host, or a path, and then a callback. */
function readArguments(given: unknown[]): { target: Target; callback: (() => void)[] } {
  const args = Array.isArray(given[0]) ? given[0] : given;
  const [first, second] = args;
  const isPort = typeof first !== "object" && Number(first) >= 0;
  const host = typeof second === "string" ? second : undefined;
  const target = isPort ? { port: Number(first), host } : { path: typeof first === "string" ? first : undefined };
  const options = args.find((arg) => typeof arg === "object" && arg !== null);
  return { target: { ...target, ...options }, callback: args.filter((arg) => typeof arg === "function") };
}

/** The proxy doesn't answer this CONNECT, so the client's own bytes simply follow it. */
function openTunnel(socket: Socket, { host: given, port }: Target, mode: string, callback: (() => void)[]): Socket {
  const host = given || "localhost";
  Reflect.apply(connect, socket, [{ host: proxy.hostname, port: Number(proxy.port) }, ...callback]);
  const login = Buffer.from(`${proxy.username}:${proxy.password}`).toString("base64");
  const headers = `proxy-authorization: Basic ${login}\r\n${TUNNEL_HEADER}: ${mode}`;
  socket.setNoDelay().write(`CONNECT ${net.isIPv6(host) ? `[${host}]` : host}:${port} HTTP/1.1\r\n${headers}\r\n\r\n`);
  // A later upgrade to TLS checks the certificate against this name.
  return Object.assign(socket, { _host: host });
}

function hookTcp(): void {
  net.Socket.prototype.connect = function (this: Socket, ...args: unknown[]) {
    const { target, callback } = readArguments(args);
    if (target.path) watchSocketFile(this, target.path);
    if (this instanceof tls.TLSSocket || isDirect(target)) return Reflect.apply(connect, this, args);
    return openTunnel(this, target, "read", callback);
  };
}

/** A socket file may be a database's, or a web service's such as Docker's. Its first bytes tell, before they are sent. */
function watchSocketFile(socket: Socket, path: string): void {
  if ([...servers].some((server) => server.address() === path)) return;
  let hasWritten = false;
  for (const name of ["write", "end"] as const) {
    const original = socket[name];
    const value = (...args: unknown[]): unknown => {
      const [chunk] = args as [string | Uint8Array | undefined];
      if (!hasWritten && typeof chunk !== "function" && chunk?.length) {
        hasWritten = true;
        const { refusal } = isHttp(chunk) ? askNow({ http: socketFileUrl(path) }) : {};
        if (refusal !== undefined) socket.destroy(new Error(refusal));
      }
      return Reflect.apply(original, socket, args);
    };
    Object.assign(socket, { [name]: value });
  }
}

function hookTls(): void {
  const original = tls.connect;
  let roots: SecureContext | undefined;
  tls.connect = (...args: unknown[]) => {
    const { target, callback } = readArguments(args);
    if (!target.socket && isDirect(target)) return Reflect.apply(original, tls, args);
    const hasOwnTrust = target.rejectUnauthorized === false || OWN_TRUST.some((name) => target[name]);
    // A worker shares its process's roots, which must not include ours.
    if (!isMainThread && !hasOwnTrust) {
      roots ??= tls.createSecureContext({ ca: readFileSync(variables.SSL_CERT_FILE as string) });
      target.secureContext = roots;
    }
    if (target.socket) return original(target, ...callback);
    const isWeb = target._agentKey !== undefined || /http|h2/.test(String(target.ALPNProtocols));
    const socket = openTunnel(new net.Socket(), target, hasOwnTrust ? (isWeb ? "https" : "tls") : "read", []);
    const secure = original({ ...target, socket }, ...callback);
    return target.timeout ? secure.setTimeout(target.timeout) : secure;
  };
  syncBuiltinESMExports();
}

/** This waits for the answer, since a spawn or a datagram can't be put off, and the child may exit after a tool's failure. */
function askNow(question: Question): Answer {
  const helper = join(dirname(variables[PRELOAD_VARIABLE] as string), "ask-now.cjs");
  const input = JSON.stringify({ proxy: proxy.href, question });
  const options = { input, env: {}, encoding: "utf8", maxBuffer: Number.POSITIVE_INFINITY } as const;
  const { stdout } = startOwnChild(() => spawnSync(process.execPath, [helper], options));
  return stdout ? JSON.parse(stdout) : { refusal: "agentprdiff: the run that started this program is over." };
}

/** A grandchild keeps the proxy even with an environment of its own, and one that we can't see into needs consent. */
function hookChildren(): void {
  type Spawner = { spawn(options: SyncOptions): unknown };
  for (const spawner of [ChildProcess.prototype, syncSpawner() ?? {}] as unknown as Spawner[]) {
    const { spawn } = spawner;
    spawner.spawn = function (this: unknown, given) {
      if (isStartingOwnChild()) return spawn.call(this, given);
      const options = { ...given, args: given.args ?? [], envPairs: given.envPairs ?? [] };
      const request = requestFor(options);
      const plain = { ...request, env: withProxy(request.env, variables) };
      const { refusal, launch = plain } = unseenPrograms(plain).length > 0 ? askNow({ launch: plain }) : {};
      if (refusal !== undefined) throw new Error(refusal);
      return spawn.call(this, optionsFor(launch, options));
    };
  }
}

function connectNow({ url }: Connection): Error | undefined {
  const { refusal } = allowed.has(url) ? {} : askNow({ connect: url });
  if (refusal === undefined) allowed.add(url);
  return refusal === undefined ? undefined : new Error(refusal);
}
