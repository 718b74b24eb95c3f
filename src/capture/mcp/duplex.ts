import { AsyncResource } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { HarnessError, messageOf } from "../../platform/errors.js";
import { currentTrial } from "../current-trial.js";
import {
  errorAnswer,
  INITIALIZED,
  isRecorded,
  progressTokenOf,
  type RpcMessage,
  type RpcRequest,
  replyTo,
} from "./messages.js";
import { accepted, isQuestion, type Outcome, type OverHttp, type Owner, relayAnswer, relayRequest } from "./relay.js";

const WHOSE_QUESTION =
  "an MCP server asked its client for sampling or input while several cases were calling it, and this transport " +
  "doesn't say for which. Give each case its own client, or run with --concurrency 1.";

/** The way to the real server. */
export interface Peer {
  /** Starts the server or opens its stream. It is called only if the session began without one. */
  open(): Promise<void> | void;
  write(message: RpcMessage): Promise<void> | void;
}

/** A request that the real server has yet to answer. */
interface Waiting {
  request: RpcRequest;
  owner?: Owner;
  onEarly?(message: RpcMessage): void;
  crash?(error: Error): unknown;
  resolve(answer: RpcMessage): void;
  reject(error: unknown): void;
}

/** A session in which all of the server's messages come on one stream, as with stdio and the older SSE transport. */
export class DuplexSession {
  readonly #id: string = randomUUID();
  readonly #server: string;
  readonly #deliver: (message: RpcMessage) => void;
  readonly #waiting = new Map<RpcMessage["id"], Waiting>();
  readonly #open = new Map<RpcMessage["id"], { done: Promise<void>; abort: AbortController }>();
  /** This is set once there is a real server, and resolves when it has had its handshake. */
  #ready: Promise<void> | undefined;
  #handshake: RpcRequest | undefined;
  #closed: Error | undefined;
  /** Messages reach the server in the client's order, though each request first goes through the network. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(server: string, isConnected: boolean, deliver: (message: RpcMessage) => void) {
    this.#server = server;
    this.#deliver = deliver;
    if (isConnected) this.#ready = Promise.resolve();
  }

  fromClient(message: RpcMessage, owner: Owner, peer: Peer, overHttp: OverHttp = {}): void {
    const forward = async (): Promise<Response> => {
      await this.#ready;
      await peer.write(message);
      return accepted();
    };
    if (isRecorded(message)) this.#relay(message, owner, peer, overHttp);
    else if (relayAnswer(message, this.#id, forward)?.catch(() => {})) return;
    else {
      if (message.method === "notifications/cancelled")
        this.#open.get(message.params?.requestId as string)?.abort.abort();
      this.inTurn(async () => {
        const reply = replyTo(message);
        if (this.#ready) await forward();
        else if (reply) this.#deliver(reply);
      });
    }
  }

  fromServer(message: RpcMessage): void {
    const answered = message.method === undefined ? this.#waiting.get(message.id) : undefined;
    if (answered) answered.resolve(message);
    else (this.#causeOf(message)?.onEarly ?? this.#deliver)(message);
  }

  /** Runs `work` once the client's earlier messages have been sent or replayed. */
  inTurn(work: () => unknown): void {
    this.#turn = this.#turn.then(work).catch(() => {});
  }

  /** Resolves when the client has the answers to all its requests so far. */
  async answered(): Promise<void> {
    await Promise.all([...this.#open.values()].map(({ done }) => done));
  }

  /** Call this when the real server has gone. */
  close(error: Error = new Error("the MCP server closed the connection")): void {
    this.#closed ??= error;
    for (const { request, resolve, reject } of this.#waiting.values()) {
      // A client probes with this request, and takes a server that then quits for an older one. That is no outage.
      if (request.method === "server/discover") resolve(errorAnswer(request.id, "Method not found", -32601));
      else reject(error);
    }
  }

  #relay(request: RpcRequest, owner: Owner, peer: Peer, overHttp: OverHttp): void {
    const previous = this.#turn;
    let endTurn = (): void => {};
    this.#turn = Promise.all([previous, new Promise<void>((resolve) => (endTurn = resolve))]);
    const abort = new AbortController();
    const trial = currentTrial();
    // The client's handlers run in the context of the call that they serve, so a model call for sampling is that case's.
    const deliver = AsyncResource.bind((message: RpcMessage) => {
      endTurn();
      this.#deliver(message);
    });
    const ask = async (onEarly: Waiting["onEarly"], signal: AbortSignal | undefined): Promise<Outcome> => {
      await previous;
      await (this.#ready ??= this.#connect(peer));
      const answer = this.#ask({ request, owner, onEarly, crash: (error) => trial?.crash(error) }, peer, signal);
      endTurn();
      return { answer: await answer, status: 200 };
    };
    const route = {
      ...owner,
      server: this.#server,
      session: this.#id,
      ...overHttp,
      signal: abort.signal,
      ask,
      deliver,
    };
    const done = relayRequest(request, route)
      .then(async (outcome) =>
        outcome instanceof Response ? errorAnswer(request.id, await outcome.text()) : outcome.answer,
      )
      .catch((error) => errorAnswer(request.id, messageOf(error)))
      .then((answer) => {
        if (request.method === "initialize") this.#handshake = request;
        this.#open.delete(request.id);
        // Unlike the bound `deliver`, this code has seen the call, so the client is known to have waited for it.
        if (!abort.signal.aborted) this.#deliver(answer);
        endTurn();
      });
    this.#open.set(request.id, { done, abort });
  }

  /** The client's own handshake was replayed, so the server gets a copy of it. */
  async #connect(peer: Peer): Promise<void> {
    await peer.open();
    if (!this.#handshake) return;
    await this.#ask({ request: { ...this.#handshake, id: this.#id } }, peer);
    await peer.write(INITIALIZED);
  }

  async #ask(entry: Omit<Waiting, "resolve" | "reject">, peer: Peer, signal?: AbortSignal): Promise<RpcMessage> {
    const { request } = entry;
    signal?.throwIfAborted();
    let onAbort = (): void => {};
    try {
      return await new Promise((resolve, reject) => {
        this.#waiting.set(request.id, { ...entry, resolve, reject });
        onAbort = () => reject(signal?.reason);
        signal?.addEventListener("abort", onAbort);
        if (this.#closed) this.close();
        else Promise.resolve(peer.write(request)).catch(reject);
      });
    } finally {
      this.#waiting.delete(request.id);
      signal?.removeEventListener("abort", onAbort);
    }
  }

  #causeOf(message: RpcMessage): Waiting | undefined {
    const waiting = [...this.#waiting.values()];
    if (message.method === "notifications/progress")
      return waiting.find(({ request }) => progressTokenOf(request) === message.params?.progressToken);
    const calls = isQuestion(message) ? waiting.filter(({ request }) => request.method === "tools/call") : [];
    if (calls.some(({ owner }) => owner?.network !== calls[0]?.owner?.network))
      for (const { crash } of calls) crash?.(new HarnessError(WHOSE_QUESTION));
    return calls[0];
  }
}
