// Every transport hands its messages to this file, which turns them into requests that the network records and replays.
import { randomUUID } from "node:crypto";
import type { Recorder } from "../../core/recorder.js";
import type { ServerSettings } from "../../core/trace.js";
import type { Network, StartedServer } from "../../core/transport.js";
import { messageOf } from "../../platform/errors.js";
import { asText, isObject, type Json, type JsonObject, parseEmbeddedJson } from "../../platform/json.js";
import { processWide } from "../../platform/process-wide.js";
import {
  errorAnswer,
  identify,
  isRequest,
  progressTokenOf,
  type RpcMessage,
  type RpcRequest,
  traitsOf,
  wireRequest,
} from "./messages.js";
import { knowledgeOf } from "./server-knowledge.js";
import { settingsOfHttpServer } from "./server-settings.js";
import { startMcpCall } from "./tool-calls.js";

/** The case or hook on whose behalf a message is sent. */
export interface Owner {
  network: Network;
  recorder: Recorder | undefined;
  /** These are the settings that it gave a stdio server. */
  settings?: ServerSettings;
  stdio?: StartedServer;
  /** This very trial started the server, or shook hands with it on loopback, so another case's may be another one. */
  isOwnServer?: boolean;
}

/** An answer has a status, since a server may send its error with one. A `Response` is one that holds no message. */
export type Outcome = { answer: RpcMessage; status: number } | Response;

/** The network takes the credentials from these headers, and may keep this address real. */
export interface OverHttp {
  headers?: Headers;
  realUrl?: string;
}

/** The way of one request to its server and back. */
export interface Route extends Owner, OverHttp {
  /** This is the server's `mcp://` address. */
  server: string;
  /** Ids are unique only within a session, which this names. */
  session: string;
  signal?: AbortSignal;
  /** Asks the real server, and calls `onEarly` with each message that it sends about the request before its answer. */
  ask(onEarly: (message: RpcMessage) => void, signal: AbortSignal | undefined): Promise<Outcome>;
  /** Hands the client a message that comes before the answer. */
  deliver(message: RpcMessage): void;
}

/** A request that a server made during a call, as for sampling or elicitation. */
interface Question {
  route: Route;
  method: string;
  /** This is set if the question came from the recording, and lets the replayed call go on. */
  resume?(): void;
}

const questions = processWide("MCP questions", () => new Map<string, Question>());

export function isQuestion({ method }: RpcMessage): boolean {
  return method === "sampling/createMessage" || method === "elicitation/create";
}

/** Gets the answer to a client's request, from the server or from the recording. */
export async function relayRequest(request: RpcRequest, route: Route): Promise<Outcome> {
  const { server, recorder, realUrl } = route;
  const known = knowledgeOf(route.stdio ?? realUrl ?? server, server);
  const settings = (): ServerSettings | undefined => {
    const found = realUrl ? settingsOfHttpServer(new URL(realUrl), server, route.headers) : route.settings;
    return known.name ? Object.assign(found ?? {}, { name: { value: known.name, from: "" } }) : found;
  };
  const isRead = known.onlyReads(request);
  // A stdio client writes at once. The pause gives each call a promise of its own, which shows what runs side by side.
  await undefined;
  const complete =
    recorder && request.method === "tools/call"
      ? startMcpCall(recorder, server, request, isRead, settings())
      : undefined;
  try {
    const outcome = await exchange(request, route, isRead);
    if (outcome instanceof Response) complete?.(errorAnswer(null, `HTTP ${outcome.status}`));
    else if (complete) complete(outcome.answer);
    else known.learn(request, outcome.answer);
    return outcome;
  } catch (error) {
    complete?.(errorAnswer(null, messageOf(error)));
    throw error;
  }
}

async function exchange(request: RpcRequest, route: Route, isReadOnlyTool: boolean): Promise<Outcome> {
  const { server, network, headers, realUrl, signal, stdio } = route;
  const { path, body } = identify(request);
  const traits = { ...traitsOf(request, isReadOnlyTool), realUrl, isKeptByCase: route.isOwnServer };
  // Servers with one address may offer other tools.
  if (traits.isShared && stdio && stdio.number > 1) body.server = stdio.number;
  let wasAsked = false;
  const upstream = async (sent: { signal: AbortSignal | undefined }): Promise<Response> => {
    wasAsked = true;
    const before: JsonObject[] = [];
    const outcome = await route.ask((message) => {
      const { method = "", params: { progressToken: _token, ...params } = {} } = message;
      if (isQuestion(message)) questions.set(`${route.session} ${message.id}`, { route, method });
      if (isQuestion(message) || method === "notifications/progress") before.push({ method, params });
      route.deliver(message);
    }, sent.signal);
    if (outcome instanceof Response) return outcome;
    const { jsonrpc: _version, id: _id, ...answer } = outcome.answer;
    const init = { status: outcome.status, headers: { "content-type": "application/json" } };
    return new Response(asText({ ...(before.length > 0 && { before }), ...answer }), init);
  };
  const response = await network.send({ ...wireRequest(server, path, body, headers), signal }, upstream, traits);

  const { status, ok } = response;
  const text = await response.text();
  const stored = parseEmbeddedJson(text);
  const isError = isObject(stored) && isObject(stored.error) && typeof stored.error.code === "number";
  if (!isObject(stored) || !(ok || isError)) return new Response(text || null, response);
  // A stub may give the result alone.
  const { before, ...answer }: JsonObject = isError || "result" in stored ? stored : { result: stored };
  if (!wasAsked && Array.isArray(before)) for (const message of before) await playEarly(message, request, route);
  // A client drops a message with other keys, such as a refusal of ours has, and then waits for its time limit.
  return {
    answer: { jsonrpc: "2.0", id: request.id, ...(isError ? { error: stored.error as Json } : answer) },
    status,
  };
}

async function playEarly(stored: Json, request: RpcRequest, route: Route): Promise<void> {
  if (!isObject(stored)) return;
  const message: RpcMessage = { jsonrpc: "2.0", ...stored };
  const progressToken = progressTokenOf(request);
  if (isQuestion(message)) {
    const id = randomUUID();
    await new Promise<void>((resume) => {
      questions.set(`${route.session} ${id}`, { route, method: message.method as string, resume });
      route.deliver({ ...message, id });
    });
  } else if (progressToken !== undefined) {
    route.deliver({ ...message, params: { ...message.params, progressToken } });
    // The SDK handles a notification a moment later, and drops it if the answer has come by then.
    await new Promise(setImmediate);
  }
}

/**
 * Sends a client's answer to a server's question. What the server does next depends on it, so under replay it must be
 * the recorded one. Returns undefined for any other message.
 */
export function relayAnswer(
  message: RpcMessage,
  session: string,
  forward: () => Promise<Response>,
): Promise<Response> | undefined {
  const key = `${session} ${message.id}`;
  const question = isRequest(message) ? undefined : questions.get(key);
  if (!question) return undefined;
  questions.delete(key);
  const { route, method, resume } = question;
  const { jsonrpc: _version, id: _id, ...answer } = message;
  const request = wireRequest(route.server, `answers/${method}`, answer, route.headers);
  // A real question comes from a call that was already let through.
  const traits = { isHidden: true, isRead: !resume, realUrl: route.realUrl };
  return route.network.send(request, resume ? async () => accepted() : forward, traits).finally(resume);
}

export function accepted(): Response {
  return new Response(null, { status: 202 });
}
