// In MCP's older SSE transport, a GET opens the server's stream, whose first event says where to POST messages.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Send, WireRequest } from "../../core/transport.js";
import { asText } from "../../platform/json.js";
import { processWide } from "../../platform/process-wide.js";
import { bodyText } from "../requests/kinds.js";
import { responseFrom } from "../responses.js";
import { DuplexSession } from "./duplex.js";
import { EVENT_STREAM, EventWriter, eventsOf, isEventStream } from "./events.js";
import { parseMessage, type RpcMessage, wireRequest } from "./messages.js";
import { accepted, type Owner } from "./relay.js";
import { noteHandshake, serverAt } from "./server-name.js";

type Post = (message: RpcMessage, request: WireRequest, upstream: Send, owner: Owner) => void;

/** The real server's stream, after its first event. */
interface Stream {
  endpoint: string;
  events: ReturnType<typeof eventsOf>;
}

/** An MCP server sends its first event at once. Another may wait for the client, which waits for us. */
const FIRST_EVENT_MS = 3000;

/** This holds the open sessions, by the address that their clients post to. */
const endpoints = processWide("MCP endpoints", () => new Map<string, Post>());

/** Handles a request that may belong to this transport, and returns undefined for any other. */
export function sendOverSse(request: WireRequest, upstream: Send, owner: Owner): Promise<Response> | undefined {
  const { url, method, headers } = request;
  const post = method === "POST" ? endpoints.get(url) : undefined;
  const message = post && parseMessage(bodyText(request));
  if (post && message) {
    post(message, request, upstream, owner);
    return Promise.resolve(accepted());
  }
  const isOpening = method === "GET" && headers.get("accept") === EVENT_STREAM && !headers.has("mcp-session-id");
  return isOpening && isUsualAddress(request) ? open(request, upstream, owner) : undefined;
}

/** Nothing in the GET names MCP, so we go by the address. One that names the protocol's version follows a handshake. */
function isUsualAddress({ url, headers }: WireRequest): boolean {
  const { hostname, pathname } = new URL(url);
  if (/\/sse\/?$/.test(pathname)) return true;
  return /(?:^|[^a-z])mcp(?![a-z])/i.test(hostname + pathname) && !headers.has("mcp-protocol-version");
}

async function open(request: WireRequest, upstream: Send, { network }: Owner): Promise<Response> {
  noteHandshake(new URL(request.url), network);
  const server = serverAt(new URL(request.url), network);
  const closed = new AbortController();
  const signal = request.signal ? AbortSignal.any([request.signal, closed.signal]) : closed.signal;
  let real: Stream | Response | undefined;
  // The recording keeps only whether the address speaks MCP. Any other stream is then recorded as an ordinary request.
  const probe = async (): Promise<Response> => {
    real = await connect({ ...request, signal }, upstream);
    return Response.json({ is_mcp: !(real instanceof Response) });
  };
  const traits = { isHidden: true, isShared: true, isRead: true, realUrl: request.url };
  const answer = await network.send(wireRequest(server, "open", {}, request.headers), probe, traits);
  if (!answer.ok) return answer;
  if (real instanceof Response || !((await answer.json()) as { is_mcp?: boolean }).is_mcp) {
    const opened = real instanceof Response ? real : undefined;
    return network.send(request, opened ? async () => opened : upstream, { realUrl: request.url });
  }

  const events = new EventWriter(() => closed.abort());
  const session = new DuplexSession(server, !!real, (message) => events.write("message", asText(message)));
  const endpoint = real?.endpoint ?? new URL(`?session=${randomUUID()}`, request.url).href;
  let target = endpoint;
  const end = (error?: unknown): void => {
    endpoints.delete(endpoint);
    events.end(error);
  };
  const listen = async (stream: Stream): Promise<void> => {
    target = stream.endpoint;
    try {
      for await (const { data } of stream.events) {
        const message = parseMessage(data);
        if (message) session.fromServer(message);
      }
    } catch {
      // A stream that breaks has ended too, and the calls that were waiting fail.
    }
    session.close();
    await session.answered();
    end();
  };
  signal.addEventListener("abort", () => end(signal.reason));
  endpoints.set(endpoint, (message, posted, send, owner) => {
    const peer = {
      async open(): Promise<void> {
        const stream = await connect({ ...request, signal }, send);
        if (stream instanceof Response) throw new Error(`the MCP server refused a new session (HTTP ${stream.status})`);
        void listen(stream);
      },
      async write(sent: RpcMessage): Promise<void> {
        const headers = new Headers(posted.headers);
        headers.delete("content-length");
        const response = await send({ url: target, method: "POST", headers, body: asText(sent), signal });
        await response.body?.cancel();
        if (!response.ok) throw new Error(`the MCP server refused a message (HTTP ${response.status})`);
      },
    };
    session.fromClient(message, owner, peer, { headers: posted.headers, realUrl: request.url });
  });
  if (real) void listen(real);
  events.write("endpoint", endpoint);
  return responseFrom(request.url, events.body, { status: 200, headers: { "content-type": EVENT_STREAM } });
}

/** Returns the response, with its body whole, if its first event is not an endpoint on the same origin. */
async function connect(request: WireRequest, upstream: Send): Promise<Stream | Response> {
  const response = await upstream(request);
  if (!isEventStream(response) || !response.body) return response;
  const [ours, theirs] = response.body.tee();
  const events = eventsOf(ours);
  const first = (await Promise.race([events.next(), sleep(FIRST_EVENT_MS, undefined, { ref: false })]))?.value;
  const named =
    first?.event === "endpoint" && URL.canParse(first.data, request.url) && new URL(first.data, request.url);
  if (named && named.origin === new URL(request.url).origin) {
    theirs.cancel().catch(() => {});
    return { endpoint: named.href, events };
  }
  events.return(undefined).catch(() => {});
  return responseFrom(request.url, theirs, response);
}
