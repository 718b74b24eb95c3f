import { executionAsyncResource } from "node:async_hooks";
import type { LlmCall } from "../core/trace.js";
import { describeNetworkFault, isHarnessError } from "../platform/errors.js";
import { currentTrial } from "./current-trial.js";
import type { Carried } from "./provider-state.js";
import type { DecodedBody, Provider } from "./providers/provider.js";
import { readBody, withinSizeLimit } from "./providers/wire/body.js";
import { responseFrom } from "./responses.js";

/** An exchange is a model call's request and response. It lasts through retries, and holds the latest attempt. */
export interface Exchange {
  readonly call: LlmCall;
  readonly provider: Provider;
  readonly url: string;
  /** This is the request's body. It is dropped once the call has succeeded. */
  sent: string | undefined;
  readonly streamed: boolean;
  /** It stands for the branch that made the call. */
  readonly place?: string;
  /** This is the index of the replayed tool that made the call, such as a subagent. */
  readonly inTool: number | undefined;
  attempt: Attempt;
  /** This is the index of the recorded call that answered it. */
  replayedFrom?: number;
  readonly carried?: Carried;
}

/** This is a response's body as it arrived, with the size of each chunk. */
export interface Received {
  bytes: Buffer;
  sizes: number[];
  contentType: string;
}

/** A call is `dropped` by the agent or by the trial's end, and `broken` by the network. */
export type Ending = "whole" | "dropped" | "broken";

/** An attempt is one try at a call. It completes the call from as much of the response as arrives. */
export class Attempt {
  readonly startedAt: number = performance.now();
  endedAt: number | undefined;
  ending: Ending | undefined;
  /** The request left for the model at this time, after any throttling. */
  sentAt: number | undefined;
  /** The status is 0 until there is a response. */
  status = 0;
  body: DecodedBody | undefined;
  received: Received | undefined;
  /** The server ended a 200 response normally, but its body held no answer or its stream was unfinished. */
  stoppedEarly = false;
  /** The provider said that sending the request again is of no use. */
  isFinal = false;
  /** A timer of the agent's dropped the call. */
  isTimedOut = false;
  readonly #call: LlmCall;
  readonly #provider: Provider;
  readonly #controller = new AbortController();
  readonly agentSignal: AbortSignal | undefined;
  readonly #onAgentAbort = (): void => {
    // Most SDKs abort with no reason when their time is up, so only the caller tells.
    this.isTimedOut = "_onTimeout" in executionAsyncResource();
    this.drop(this.agentSignal?.reason);
  };
  #contentType = "";
  #chunks: Uint8Array[] = [];

  constructor(call: LlmCall, provider: Provider, agentSignal: AbortSignal | undefined) {
    this.#call = call;
    if (provider.namesApi) call.api = provider.name;
    this.#provider = provider;
    this.agentSignal = agentSignal;
    agentSignal?.addEventListener("abort", this.#onAgentAbort);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** After a failed attempt, the same request counts as a retry. */
  get failed(): boolean {
    return this.ending !== undefined && (this.#call.error !== undefined || this.stoppedEarly);
  }

  /** Keeps what has arrived, and aborts the request. */
  drop(reason?: unknown): void {
    if (this.ending) return;
    this.end("dropped", this.status === 0 ? "AbortError: given up before the model answered" : undefined);
    this.#controller.abort(reason);
  }

  /** Watches a response on its way to the agent. */
  async observe(pending: Promise<Response>, url: string, streamed: boolean): Promise<Response> {
    try {
      const response = await pending;
      this.signal.throwIfAborted();
      const { status, statusText, headers, body } = response;
      this.#contentType = headers.get("content-type") ?? "";
      this.isFinal = headers.get("x-should-retry") === "false";
      const init = { status, statusText, headers };
      if (streamed && response.ok && body) {
        this.status = status;
        return responseFrom(response.url || url, this.#passThrough(body), init);
      }
      const bytes = await readBody(body);
      this.status = status;
      this.#chunks.push(bytes);
      this.end("whole");
      this.stoppedEarly = response.ok && this.#holdsNoAnswer();
      return responseFrom(response.url || url, bytes, init);
    } catch (error) {
      this.#break(error);
      throw error;
    }
  }

  /** Completes the call. Only the first ending counts. `body` is decoded from the received bytes, if there are any. */
  end(ending: Ending, error?: string): void {
    if (this.ending) return;
    this.ending = ending;
    this.endedAt = performance.now();
    this.agentSignal?.removeEventListener("abort", this.#onAgentAbort);
    const call = this.#call;
    call.latency_ms = Math.round(this.endedAt - (this.sentAt ?? this.endedAt));
    if (this.#chunks.length > 0) {
      const sizes = this.#chunks.map((chunk) => chunk.length).filter(Boolean);
      this.received = { bytes: Buffer.concat(this.#chunks), sizes, contentType: this.#contentType };
    }
    if (this.received) this.body = this.#provider.decode(this.received.bytes, this.received.contentType);
    this.#chunks = [];
    const reply = this.body && this.#provider.parseReply(this.body);
    for (const [key, value] of Object.entries(reply ?? {}))
      if (value !== undefined) Object.assign(call, { [key]: value });
    if (error !== undefined) call.error = error;
    if (this.status < 400) return;
    call.error = `HTTP ${this.status}${reply?.error ? `: ${reply.error}` : ""}`;
    // A refused request is not billed, so it leaves the trial's totals known.
    Object.assign(call, { prompt_tokens: 0, completion_tokens: 0, cost_usd: 0 });
  }

  #holdsNoAnswer(): boolean {
    const { output_text, tool_calls, finish_reason, response_model, prompt_tokens } = this.#call;
    return !output_text && tool_calls.length === 0 && !finish_reason && !response_model && prompt_tokens === null;
  }

  /** Reads ahead of the agent, so that a slow reader doesn't count as a slow model. */
  #passThrough(source: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
    let isCancelled = false;
    const pump = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
      try {
        for await (const chunk of withinSizeLimit(source)) {
          this.#chunks.push(chunk);
          controller.enqueue(chunk);
        }
        // Some compatible servers mark the end by `[DONE]` alone.
        const isDone = Buffer.concat(this.#chunks.slice(-8)).includes("[DONE]");
        this.end("whole");
        this.stoppedEarly = isDone ? this.#holdsNoAnswer() : !this.#call.finish_reason;
        controller.close();
      } catch (error) {
        this.#break(error);
        if (!isCancelled) controller.error(error);
      }
    };
    return new ReadableStream({
      start: (controller) => void pump(controller),
      cancel: (reason) => {
        isCancelled = true;
        this.drop(reason);
      },
    });
  }

  #break(error: unknown): void {
    if (isHarnessError(error)) {
      // The body is over the size limit, so none of it is decoded.
      this.#chunks = [];
      currentTrial()?.crash(error);
    }
    this.end("broken", describeNetworkFault(error));
  }
}
