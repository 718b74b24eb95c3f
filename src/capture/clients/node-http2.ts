import http2, {
  type ClientHttp2Session,
  type ClientHttp2Stream,
  type ClientSessionRequestOptions,
  type IncomingHttpHeaders,
  type OutgoingHttpHeaders,
  type SecureClientSessionOptions,
  type ServerHttp2Stream,
} from "node:http2";
import { syncBuiltinESMExports } from "node:module";
import { Socket } from "node:net";
import type { Network, Send, WireRequest } from "../../core/transport.js";
import { bindEvents, bindToCaller, currentNetwork, withoutCapture } from "../current-trial.js";
import { socketPair } from "./memory-socket.js";
import { decodedResponse, outgoingHeaders, pathOf, plainResponse, toHeaders } from "./messages.js";
import { markCaptured } from "./replaced-fetch.js";
import { readRequestBody } from "./request-body.js";

type Open = (headers?: OutgoingHttpHeaders, options?: ClientSessionRequestOptions) => ClientHttp2Stream;
type Answer = (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => void;

/** With these types both sides may talk at once, so there is no whole request to wait for. */
const TWO_WAY = /^application\/(?:grpc|connect\+|vnd\.amazon\.eventstream)/;
/** A session serves many trials, so this header says which caller a stream came from. It is never sent. */
const CALLER = "x-agentprdiff-caller";

const { connect: original } = http2;
const ours = new WeakSet<ClientHttp2Session>();

function connect(authority: string | URL, options: SecureClientSessionOptions): ClientHttp2Session {
  const session = original(authority, options);
  ours.add(session);
  return session;
}

/** A session that is opened in a run ends at a server in memory, and connects only once a request goes upstream. */
export function hookNodeHttp2(): void {
  const hooked = (authority: string | URL, ...rest: unknown[]): ClientHttp2Session => {
    const options = (typeof rest[0] === "object" ? rest[0] : undefined) as SecureClientSessionOptions | undefined;
    const listener = rest.find((argument) => typeof argument === "function") as (() => void) | undefined;
    const { session } = new CapturedSession(authority, options ?? {});
    return listener ? session.once("connect", listener) : session;
  };
  // `util.promisify` looks for a property of the function.
  http2.connect = Object.defineProperties(hooked, Object.getOwnPropertyDescriptors(original)) as typeof original;
  syncBuiltinESMExports();
  adoptEarlySessions();
}

/** A session may be older than our hook, or come from an older copy of `connect`. Only a session leads to their class. */
function adoptEarlySessions(): void {
  const unconnected = Object.assign(new Socket(), { connecting: true });
  const sample = original("http://localhost", { createConnection: () => unconnected });
  const prototype: ClientHttp2Session = Object.getPrototypeOf(sample);
  sample.destroy();
  const { request } = prototype;
  prototype.request = function (this: ClientHttp2Session, ...args) {
    if (ours.has(this) || !currentNetwork()) return request.apply(this, args);
    // Node keeps a session's address under symbols of its own.
    const field = (name: string): string | undefined =>
      Reflect.get(this, Object.getOwnPropertySymbols(this).find(({ description }) => description === name) ?? "");
    ours.add(this);
    return new CapturedSession(
      `${field("protocol") ?? "https:"}//${field("authority") ?? "unknown"}`,
      {},
      this,
    ).session.request(...args);
  };
}

class CapturedSession {
  /** The user's code holds this one. It is either the real session or the one in memory. */
  readonly session: ClientHttp2Session;
  readonly #authority: string | URL;
  readonly #options: SecureClientSessionOptions;
  readonly #origin: string;
  readonly #answers = new Map<string, Answer>();
  readonly #verdicts = new WeakMap<Network, Error | undefined>();
  #callers = 0;
  #openReal: Open | undefined;
  #openInMemory: Open | undefined;

  constructor(authority: string | URL, options: SecureClientSessionOptions, opened?: ClientHttp2Session) {
    this.#authority = authority;
    this.#options = options;
    const { protocol, hostname, host, port } = typeof authority === "string" ? new URL(authority) : authority;
    const name = hostname ? `${hostname}${port ? `:${port}` : ""}` : (host ?? "localhost");
    this.#origin = `${protocol ?? options.protocol ?? "https:"}//${name}`;
    // A client that brings its own connection has opened it already, and the socket hook has reported that.
    const isReal = opened !== undefined || !currentNetwork() || options.createConnection !== undefined;
    this.session = opened ?? (isReal ? connect(authority, options) : this.#connectInMemory());
    if (isReal) this.#openReal = this.session.request.bind(this.session);
    this.session.request = (headers, more) => this.#request(headers ?? {}, more);
  }

  #request(headers: OutgoingHttpHeaders, options?: ClientSessionRequestOptions): ClientHttp2Stream {
    const network = currentNetwork();
    if (!network) return this.#real(headers, options);
    const isTwoWay = Object.entries(headers).some(
      ([name, value]) => /^content-type$/i.test(name) && TWO_WAY.test(`${value}`),
    );
    const isReadable =
      !isTwoWay && !Array.isArray(headers) && headers[":method"] !== "CONNECT" && !options?.waitForTrailers;
    if (!isReadable && !this.#verdicts.has(network))
      this.#verdicts.set(network, network.connect({ url: this.#origin.replace(/^https?/, "h2") }));
    const refusal = isReadable ? undefined : this.#verdicts.get(network);
    if (!isReadable && !refusal) return bindEvents(this.#real(headers, options));

    if (!this.#openInMemory) this.#closeWithSession(this.#connectInMemory().on("error", () => {}));
    markCaptured();
    const caller = String(this.#callers++);
    const stream = bindEvents(
      (this.#openInMemory as Open)(
        { ...(!refusal && headers), [CALLER]: caller },
        { ...options, ...(refusal && { endStream: false }) },
      ),
    );
    if (refusal) return stream.destroy(refusal);
    const answer: Answer = (far, received) => {
      this.#answer(network, far, received, stream).catch((error: Error) => stream.destroy(error));
    };
    this.#answers.set(caller, bindToCaller(answer));
    return stream.once("close", () => this.#answers.delete(caller));
  }

  #connectInMemory(): ClientHttp2Session {
    const [near, far] = socketPair({ isDelayed: true });
    const server = http2.createServer().on("stream", (stream, { [CALLER]: caller, ...headers }) => {
      stream.on("error", () => {});
      this.#answers.get(String(caller))?.(stream, headers);
    });
    server.emit("connection", far);
    const session = connect(this.#authority, { ...this.#options, createConnection: () => near });
    this.#openInMemory = session.request.bind(session);
    return session;
  }

  /** Opens a stream on the real session. One that we opened keeps the process alive only while it has streams. */
  #real(headers: OutgoingHttpHeaders, options?: ClientSessionRequestOptions): ClientHttp2Stream {
    if (this.#openReal) return this.#openReal(headers, options);
    const real = withoutCapture(() => connect(this.#authority, this.#options));
    let streams = 0;
    const open: Open = (...args) => {
      const stream = real.request(...args);
      if (streams++ === 0) real.ref();
      return stream.once("close", () => --streams === 0 && !real.destroyed && real.unref());
    };
    const forget = (): void => {
      if (this.#openReal === open) this.#openReal = undefined;
    };
    // Its streams fail with the same error, and the next request connects again.
    this.#closeWithSession(real.on("error", forget).on("goaway", forget).on("close", forget));
    this.#openReal = open;
    return open(headers, options);
  }

  #closeWithSession(other: ClientHttp2Session): void {
    const close = (): void => other.close();
    this.session.once("close", close);
    other.once("close", () => this.session.off("close", close));
  }

  async #answer(
    network: Network,
    stream: ServerHttp2Stream,
    received: IncomingHttpHeaders,
    client: ClientHttp2Stream,
  ): Promise<void> {
    const abort = new AbortController();
    let isAnswered = false;
    stream.once("close", () => isAnswered || abort.abort());
    const { ":method": method = "GET", ":path": path = "/", ":authority": authority } = received;
    const body = await readRequestBody(stream);
    // A stream that the client cancels halfway ends too, and half a request must not be sent.
    if (stream.aborted || stream.closed) return;
    const given = {
      url: new URL(this.#origin + path).href,
      method,
      headers: toHeaders(received),
      body,
      signal: abort.signal,
    };
    const upstream: Send = (sent) => {
      const pseudo = { ":method": sent.method, ":path": pathOf(sent, given, path), ":authority": authority };
      return withoutCapture(() => this.#sendUpstream(sent, { ...pseudo, ...outgoingHeaders(sent) }));
    };
    const response = await network.send(given, upstream, { client: "node:http2" });
    // What the listeners go on to do is then known to follow from this request.
    bindEvents(client);
    const { headers, chunks } = await plainResponse(method, response);
    stream.respond({ ...headers, ":status": response.status }, { sendDate: false } as object);
    for await (const chunk of chunks) {
      if (stream.destroyed) return;
      stream.write(chunk);
    }
    isAnswered = true;
    stream.end();
  }

  #sendUpstream(sent: WireRequest, headers: OutgoingHttpHeaders): Promise<Response> {
    return new Promise((resolve, reject) => {
      const stream = this.#real(headers, { signal: sent.signal, endStream: sent.body.length === 0 });
      stream.on("error", reject).on("close", () => reject(new Error("the HTTP/2 stream closed with no response")));
      stream.on("response", (head) => {
        try {
          resolve(decodedResponse(sent, { status: head[":status"] ?? 0, headers: toHeaders(head) }, stream));
        } catch (error) {
          stream.destroy(error as Error);
        }
      });
      if (sent.body.length > 0) stream.end(sent.body);
    });
  }
}
