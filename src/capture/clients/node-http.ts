import http, { type ClientRequest, type IncomingMessage, type RequestOptions, type ServerResponse } from "node:http";
import https from "node:https";
import type { Socket } from "node:net";
import type { Network, Send, WireRequest } from "../../core/transport.js";
import { bindEvents, bindToCaller, currentNetwork, withoutCapture } from "../current-trial.js";
import { socketPair } from "./memory-socket.js";
import {
  decodedResponse,
  originOf,
  outgoingHeaders,
  pathOf,
  plainResponse,
  toHeaders,
  upgradedAddress,
} from "./messages.js";
import { markCaptured } from "./replaced-fetch.js";
import { readRequestBody } from "./request-body.js";
import { handOver } from "./sockets.js";

type AddRequest = (request: ClientRequest, options: RequestOptions) => void;
type Agent = { addRequest: AddRequest };
type Request = ClientRequest & { agent?: Agent; onSocket(socket?: Socket, error?: Error): void };

// A library that wraps these later has already seen the request, and should not see it again on its way upstream.
const [sendPlain, sendSecure] = [http.request, https.request];

const hookedAgents = new WeakSet<Agent>();

/**
 * Every request of `node:http` and `node:https` stores its agent and then asks it for a socket. We step in there, and so
 * it doesn't matter how or when the client imported `request`, nor what kind of agent it brings.
 */
export function hookNodeHttp(): void {
  Object.defineProperty(http.ClientRequest.prototype, "agent", {
    configurable: true,
    set(this: Request, given: Agent | undefined) {
      const value = currentNetwork() ? hookAgent(given ?? agentOfOneConnection()) : given;
      Object.defineProperty(this, "agent", { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

/** Stands in where a request has no agent, since it brings a `createConnection` function. */
function agentOfOneConnection(): Agent {
  return {
    addRequest(request, options) {
      const agent = Object.assign(new http.Agent(), { createConnection: options.createConnection });
      (agent as unknown as Agent).addRequest(request, options);
    },
  };
}

function hookAgent(agent: Agent): Agent {
  if (hookedAgents.has(agent)) return agent;
  hookedAgents.add(agent);
  const own = Object.hasOwn(agent, "addRequest") ? agent.addRequest : undefined;
  const value: AddRequest = (request, options) => {
    const connect = (): void => (own ?? Object.getPrototypeOf(agent).addRequest).call(agent, request, options);
    const network = currentNetwork();
    if (network) intercept(network, request as Request, options, connect);
    else connect();
  };
  return Object.defineProperty(agent, "addRequest", { value, writable: true, configurable: true });
}

function intercept(network: Network, request: Request, options: RequestOptions, connect: () => void): void {
  const { method, path, protocol } = request;
  const origin = originOf(protocol.slice(0, -1), options.host, options.port);
  // A request to a forward proxy has the whole address as its path.
  const address =
    /^https?:\/\//i.test(path) && URL.canParse(path) ? path : origin + (path.startsWith("/") ? path : "/");
  const url = new URL(address).href;
  const upgrade = request.getHeader("upgrade");
  if (upgrade === undefined && method !== "CONNECT" && http.METHODS.includes(method)) {
    markCaptured();
    answerInMemory(network, request, options, url);
    return;
  }

  const shown = upgradedAddress(url, method, path, upgrade);
  const refusal = network.connect({ url: shown });
  if (refusal) {
    request.onSocket(undefined, refusal);
    return;
  }
  bindEvents(request).once("socket", (socket) => handOver(socket, shown, network));
  withoutCapture(connect);
}

type Answer = (incoming: IncomingMessage, outgoing: ServerResponse) => void;

const answers = new WeakMap<object, Answer>();
let parser: http.Server | undefined;

/** The client talks to a server that never listens, so Node itself parses the request and frames the response. */
function answerInMemory(network: Network, request: Request, options: RequestOptions, url: string): void {
  const [near, far] = socketPair();
  const abort = new AbortController();
  let isAnswered = false;
  near.once("free", () => near.destroy()).once("close", () => isAnswered || abort.abort());
  const timeout = options.timeout ?? (request.agent as { options?: RequestOptions }).options?.timeout;
  if (timeout) near.setTimeout(timeout);

  const answer = async (incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> => {
    const { method } = request;
    const body = await readRequestBody(incoming);
    const given = { url, method, headers: toHeaders(incoming.rawHeaders), body, signal: abort.signal };
    const upstream: Send = (sent) => {
      const headers = withNamesAs(incoming.rawHeaders, outgoingHeaders(sent));
      const path = pathOf(sent, given, request.path);
      return withoutCapture(() => sendUpstream(request, sent, { ...options, path, headers, timeout: near.timeout }));
    };
    const response = await network.send(given, upstream, { client: "node:http" });
    // What the listeners go on to do is then known to follow from this request.
    bindEvents(request).prependOnceListener("response", bindEvents);
    const { headers, chunks } = await plainResponse(method, response);
    outgoing.sendDate = false;
    outgoing.writeHead(response.status, response.statusText || undefined, headers);
    if (!Array.isArray(chunks)) outgoing.flushHeaders();
    for await (const chunk of chunks) {
      if (near.destroyed) return;
      outgoing.write(chunk);
    }
    isAnswered = true;
    outgoing.end();
  };
  const answerOrFail: Answer = (incoming, outgoing) => {
    // Once the response has begun, Node reports a lost connection on the response, as `aborted`.
    answer(incoming, outgoing).catch((error: Error) => (outgoing.headersSent ? far.end() : near.destroy(error)));
  };
  answers.set(far, bindToCaller(answerOrFail));

  parser ??= http.createServer({ maxHeaderSize: 2 ** 24, requireHostHeader: false }, (incoming, outgoing) =>
    answers.get(incoming.socket)?.(incoming, outgoing),
  );
  parser.emit("connection", far);
  request.onSocket(near);
}

/** Some servers tell `SOAPAction` from `soapaction`, so each name gets its own letters back. */
function withNamesAs(raw: readonly string[], headers: Record<string, string>): Record<string, string> {
  const names = new Map(raw.filter((_, at) => at % 2 === 0).map((name) => [name.toLowerCase(), name]));
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [names.get(name) ?? name, value]));
}

/** `options` are the client's own, so its agent, proxy and TLS settings apply. */
function sendUpstream(original: ClientRequest, sent: WireRequest, options: RequestOptions): Promise<Response> {
  return new Promise((resolve, reject) => {
    const send = original.protocol === "https:" ? sendSecure : sendPlain;
    const request = send({ ...options, method: sent.method, signal: sent.signal });
    // Some agents end an idle connection unless the request handles its own timeout.
    if (original.listenerCount("timeout") > 0) request.on("timeout", () => {});
    request.on("error", reject).on("response", (incoming) => {
      const { statusCode: status = 0, statusMessage: statusText, rawHeaders } = incoming;
      try {
        resolve(decodedResponse(sent, { status, statusText, headers: toHeaders(rawHeaders) }, incoming));
      } catch (error) {
        request.destroy();
        reject(error);
      }
    });
    request.end(sent.body.length > 0 ? sent.body : undefined);
  });
}
