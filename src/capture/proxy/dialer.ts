import { once } from "node:events";
import http from "node:http";
import net, { type Socket } from "node:net";
import tls, { type SecureContext } from "node:tls";
import { basicAuthorization } from "../credentials.js";
import { withoutCapture } from "../current-trial.js";
import { defaultRoots } from "./roots.js";
import { hostOf, portOf, userProxyFor } from "./user-proxy.js";
import type { Variables } from "./variables.js";

/** Most servers close an idle connection after 5 seconds, and a request that crosses that close would be lost. */
const IDLE_MS = 4000;

/** Opens connections as the child would have: through its own proxy, and trusting its own roots. */
export class Dialer {
  readonly #env: Readonly<Variables>;
  readonly #roots: readonly string[];
  readonly #agents = new Map<string, http.Agent>();
  #direct: Dialer | undefined;
  #context: SecureContext | undefined;

  constructor(env: Readonly<Variables>, roots: readonly string[]) {
    this.#env = env;
    this.#roots = roots;
  }

  /** Returns a dialer with the same trust and no proxy. */
  direct(): Dialer {
    this.#direct ??= new Dialer({ ...this.#env, no_proxy: "*" }, this.#roots);
    return this.#direct;
  }

  proxyFor(url: URL): URL | undefined {
    return userProxyFor(url, this.#env);
  }

  /** Connects to a URL's host and port. For `https:` it adds TLS, and offers `protocol` by ALPN. */
  async open(url: URL, protocol?: string): Promise<Socket> {
    const socket = await this.openTcp(url);
    return url.protocol === "https:" ? this.#secure(socket, url, protocol) : socket;
  }

  async openTcp(url: URL): Promise<Socket> {
    const proxy = this.proxyFor(url);
    if (!proxy) return connect(url);
    const direct = await connect(proxy);
    const socket = proxy.protocol === "https:" ? await this.#secure(direct, proxy) : direct;
    const path = `${url.hostname}:${portOf(url)}`;
    const options = { method: "CONNECT", path, headers: { host: path, ...loginAt(proxy) } };
    const request = withoutCapture(() => http.request({ ...options, createConnection: () => socket }).end());
    const [{ statusCode }, , head] = await once(request, "connect");
    if (statusCode !== 200) {
      socket.destroy();
      throw new Error(`your proxy at ${proxy.host} answered ${statusCode}`);
    }
    socket.unshift(head);
    return socket;
  }

  /** Returns the pool of open connections to a URL's origin. */
  agentFor(url: URL): http.Agent {
    const known = this.#agents.get(url.origin);
    if (known) return known;
    const createConnection = (_: unknown, done: (error: unknown, socket?: Socket) => void): void =>
      void this.open(url, "http/1.1").then((socket) => done(null, socket), done);
    const agent = Object.assign(new http.Agent({ keepAlive: true, timeout: IDLE_MS }), { createConnection });
    this.#agents.set(url.origin, agent);
    return agent;
  }

  async #secure(socket: Socket, url: URL, protocol?: string): Promise<Socket> {
    this.#context ??= tls.createSecureContext({
      ca: [...new Set([...tls.rootCertificates, ...defaultRoots(), ...this.#roots])],
    });
    const host = hostOf(url);
    const options = {
      socket,
      host,
      servername: net.isIP(host) ? undefined : host,
      secureContext: this.#context,
      ALPNProtocols: protocol ? [protocol] : undefined,
      rejectUnauthorized: this.#env.NODE_TLS_REJECT_UNAUTHORIZED !== "0",
    };
    const secure = withoutCapture(() => tls.connect(options));
    await once(secure, "secureConnect");
    return secure;
  }
}

export function loginAt(proxy: URL): Record<string, string> {
  const { authorization } = basicAuthorization(proxy);
  return authorization ? { "proxy-authorization": authorization } : {};
}

async function connect(url: URL): Promise<Socket> {
  const socket = withoutCapture(() => net.connect({ host: hostOf(url), port: portOf(url), noDelay: true }));
  await once(socket, "connect");
  // Whoever uses the socket hears of a failure through its "close".
  return socket.on("error", () => {});
}
