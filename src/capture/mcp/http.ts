// This is MCP's streamable HTTP transport, in which each message is a POST and its response holds the answer.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Send, WireRequest } from "../../core/transport.js";
import { HarnessError } from "../../platform/errors.js";
import { asText } from "../../platform/json.js";
import { processWide } from "../../platform/process-wide.js";
import { currentTrial } from "../current-trial.js";
import { readBody } from "../providers/wire/body.js";
import { bodyText } from "../requests/kinds.js";
import { responseFrom } from "../responses.js";
import { EVENT_STREAM, EventWriter, eventsOf, isEventStream } from "./events.js";
import {
  INITIALIZED,
  isHandshake,
  isRecorded,
  parseMessage,
  type RpcMessage,
  type RpcRequest,
  replyTo,
} from "./messages.js";
import { accepted, type Outcome, type Owner, relayAnswer, relayRequest } from "./relay.js";
import { hasGreetedLocally, noteHandshake, serverAt } from "./server-name.js";
import { sendOverSse } from "./sse.js";

const SESSION = "mcp-session-id";
const RESUME_AFTER_MS = 1000;
const UNKNOWN_STREAM =
  "an MCP server uses the older SSE transport at an address where that is not recognised, so its answers can't be " +
  "recorded. Connect over streamable HTTP, or at an address that ends in /sse or has the word mcp.";

/** A session whose handshake was replayed. It has an id of ours, and gets a real one when the server is first needed. */
interface ReplayedSession {
  handshake: RpcRequest;
  realId?: Promise<string | null>;
}

const replayedSessions = processWide("MCP sessions", () => new Map<string, ReplayedSession>());

/** Handles a request that belongs to MCP, and returns undefined for any other. */
export function sendMcp(request: WireRequest, upstream: Send, owner: Owner): Promise<Response> | undefined {
  const { method, headers } = request;
  const overSse = sendOverSse(request, upstream, owner);
  if (overSse) return overSse;
  const isMarked = headers.has(SESSION) || headers.has("mcp-protocol-version");
  const takesEvents = headers.get("accept")?.includes(EVENT_STREAM);
  // OAuth discovery carries the protocol's version too, and is an ordinary request.
  if ((method === "GET" && isMarked && takesEvents) || (method === "DELETE" && headers.has(SESSION)))
    return sendUnrecorded(request, upstream, owner, () => new Response(null, { status: method === "GET" ? 405 : 200 }));
  const message = method === "POST" && (isMarked || takesEvents) && parseMessage(bodyText(request));
  if (!message || !(isMarked || isHandshake(message) || /^tools\/(?:call|list)$/.test(message.method ?? "")))
    return undefined;

  if (isHandshake(message)) noteHandshake(new URL(request.url), owner.network);
  if (isRecorded(message)) return sendRequest(message, request, upstream, owner);
  const forward = async (): Promise<Response> => upstream(await inRealSession(request, upstream));
  const answerHere = (): Response => {
    const reply = replyTo(message);
    if (!reply) return accepted();
    if (reply.method === undefined) return Response.json(reply);
    // A subscription's stream stays open.
    const events = new EventWriter(() => {});
    events.write("message", asText(reply));
    return new Response(events.body, { headers: { "content-type": EVENT_STREAM } });
  };
  return relayAnswer(message, sessionOf(request), forward) ?? sendUnrecorded(request, upstream, owner, answerHere);
}

function sessionOf({ url, headers }: WireRequest): string {
  return `${url} ${headers.get(SESSION)}`;
}

/**
 * Notifications, pings, the standing stream and the end of a session depend on timing and change nothing, so they are not
 * recorded. They reach the server only where the client has a real session with it.
 */
async function sendUnrecorded(
  request: WireRequest,
  upstream: Send,
  { network }: Owner,
  answerHere: () => Response,
): Promise<Response> {
  const id = request.headers.get(SESSION);
  const replayed = replayedSessions.get(id ?? "");
  const mode = network.replayOf?.(serverAt(new URL(request.url), network), request.url).mode ?? "live";
  const isReal = replayed ? replayed.realId !== undefined : mode === "live" || id !== null;
  try {
    return isReal && mode !== "replay" ? await upstream(await inRealSession(request, upstream)) : answerHere();
  } finally {
    if (request.method === "DELETE") replayedSessions.delete(id ?? "");
  }
}

/** The answer comes as JSON, unless the server says something before it, which the client must hear at once. */
function sendRequest(message: RpcRequest, request: WireRequest, upstream: Send, owner: Owner): Promise<Response> {
  const { url, signal } = request;
  const [hungUp, trial] = [new AbortController(), currentTrial()];
  let real: Response | undefined;
  let events: EventWriter | undefined;
  const headersOf = (type: string): Headers => {
    const headers = new Headers(real?.headers);
    for (const name of ["content-length", "content-encoding", "transfer-encoding"]) headers.delete(name);
    headers.set("content-type", type);
    if (real && replayedSessions.has(request.headers.get(SESSION) ?? "")) headers.delete(SESSION);
    if (!real && message.method === "initialize") {
      headers.set(SESSION, randomUUID());
      replayedSessions.set(headers.get(SESSION) as string, { handshake: message });
    }
    return headers;
  };
  return new Promise((resolve, reject) => {
    const deliver = (early: RpcMessage): void => {
      if (!events) {
        events = new EventWriter(() => hungUp.abort());
        resolve(responseFrom(url, events.body, { status: 200, headers: headersOf(EVENT_STREAM) }));
      }
      events.write("message", asText(early));
    };
    const finish = (outcome: Outcome): void => {
      if (outcome instanceof Response) resolve(outcome);
      else if (events) deliver(outcome.answer);
      else {
        const { answer, status } = outcome;
        resolve(responseFrom(url, asText(answer), { status, headers: headersOf("application/json") }));
      }
      events?.end();
    };
    relayRequest(message, {
      ...owner,
      server: serverAt(new URL(url), owner.network),
      realUrl: url,
      isOwnServer: owner.recorder && hasGreetedLocally(new URL(url), owner.network),
      session: sessionOf(request),
      headers: request.headers,
      signal: signal ? AbortSignal.any([signal, hungUp.signal]) : hungUp.signal,
      deliver,
      async ask(onEarly, ownSignal) {
        const sent = { ...(await inRealSession(request, upstream)), signal: ownSignal };
        real = await upstream(sent);
        // Only the older SSE transport answers a request on another stream.
        if (real.status === 202) trial?.crash(new HarnessError(UNKNOWN_STREAM));
        return readAnswer(real, sent, upstream, onEarly);
      },
    })
      .then(finish)
      .catch((error) => (events ? events.end(error) : reject(error)));
  });
}

async function readAnswer(
  first: Response,
  sent: WireRequest,
  upstream: Send,
  onEarly: (message: RpcMessage) => void,
): Promise<Outcome> {
  if (!isEventStream(first)) {
    const text = Buffer.from(await readBody(first.body)).toString();
    const answer = parseMessage(text);
    const headers = withHeader(first.headers, SESSION, null);
    const { status, statusText } = first;
    return answer ? { answer, status } : new Response(text || null, { status, statusText, headers });
  }
  let wait = RESUME_AFTER_MS;
  for (let response = first, lastId: string | undefined; isEventStream(response); ) {
    for await (const { id, data } of eventsOf(response.body, (milliseconds) => (wait = milliseconds))) {
      lastId = id || lastId;
      const message = parseMessage(data);
      if (message?.method !== undefined) onEarly(message);
      else if (message) return { answer: message, status: 200 };
    }
    // A server may close the stream of a long call, and expect the client to ask for the rest.
    if (lastId === undefined) break;
    await sleep(wait, undefined, { signal: sent.signal });
    const headers = withHeader(sent.headers, "last-event-id", lastId);
    response = await upstream({ ...sent, method: "GET", headers, body: "" });
  }
  throw new Error("the MCP server ended its stream with no answer");
}

/** Copies headers for another body, with one of them set or removed. */
function withHeader(given: Headers, name: string, value: string | null): Headers {
  const headers = new Headers(given);
  for (const dropped of [name, "content-length", "content-encoding"]) headers.delete(dropped);
  if (value !== null) headers.set(name, value);
  return headers;
}

async function inRealSession(request: WireRequest, upstream: Send): Promise<WireRequest> {
  const session = replayedSessions.get(request.headers.get(SESSION) ?? "");
  if (!session) return request;
  session.realId ??= shakeHands(session.handshake, request, upstream).catch((error) => {
    session.realId = undefined;
    throw error;
  });
  const headers = new Headers(request.headers);
  const id = await session.realId;
  if (id === null) headers.delete(SESSION);
  else headers.set(SESSION, id);
  return { ...request, headers };
}

/** Other cases may be waiting for this session, so the case that opens it can't abort that. */
async function shakeHands(
  handshake: RpcRequest,
  { url, headers }: WireRequest,
  upstream: Send,
): Promise<string | null> {
  const post = (message: RpcMessage, id: string | null): WireRequest => {
    const body = asText(message);
    return { url, method: "POST", headers: withHeader(headers, SESSION, id), body, signal: undefined };
  };
  const sent = post(handshake, null);
  const response = await upstream(sent);
  const outcome = await readAnswer(response, sent, upstream, () => {});
  if (outcome instanceof Response || outcome.answer.error !== undefined)
    throw new Error(`the MCP server refused a new session (HTTP ${response.status})`);
  const id = response.headers.get(SESSION);
  await (await upstream(post(INITIALIZED, id))).body?.cancel();
  return id;
}
