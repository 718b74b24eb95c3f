import type { HttpCall } from "../../core/trace.js";
import { describeNetworkFault } from "../../platform/errors.js";
import { responseFrom } from "../responses.js";
import type { DescribedRequest, RecordedRequest } from "./recorded-request.js";

/** A recording holds no larger response body. */
export const MAX_RESPONSE_MIB = 16;
const MAX_RESPONSE_BYTES = MAX_RESPONSE_MIB * 2 ** 20;

export type Marks = Pick<RecordedRequest, "read" | "shared" | "hidden" | "repeat" | "in_tool" | "place">;

/** An outside request, and as much of its response as has arrived. */
export class OutsideExchange {
  readonly request: DescribedRequest;
  readonly marks: Marks;
  /** This is the real address, with its port. */
  readonly url: URL;
  /** An MCP message on HTTP goes to this address, and `url` is the `mcp://` name of the message. */
  carrierUrl: string | undefined;
  /** Its retries and polls share one step. A hidden request has none. */
  readonly step: HttpCall | undefined;
  /** It goes to an address that stays real under replay, so no recording holds it. */
  staysReal = false;
  isToOwnServer = false;
  isKeptByCase = false;
  /** It carried a placeholder in place of a credential. */
  hadPlaceholder = false;
  /** The caller sent JSON, asked for nothing else, or read the response as JSON. */
  wantsJson = false;
  /** This is set if the recording answered it. */
  replayed: RecordedRequest | undefined;
  status = 0;
  headers = new Headers();
  redirectedTo: string | undefined;
  /** They are dropped once the body is over the limit. */
  chunks: Uint8Array[] | undefined = [];
  /** The body arrived to its end. */
  isWhole = false;
  /** The network failed, or the caller's own time limit ran out. */
  error: string | undefined;
  latencyMs = 0;
  /** It was sent, and its response has not ended. */
  isPending = false;
  /** It settles when the response has ended, in whatever way. */
  ended: Promise<void> = Promise.resolve();
  readonly #started = performance.now();

  constructor(request: DescribedRequest, url: URL, marks: Marks, step: HttpCall | undefined) {
    this.request = request;
    this.url = url;
    this.marks = marks;
    this.step = step;
  }

  get isStream(): boolean {
    return /event-stream|ndjson|jsonl|stream\+json/i.test(this.headers.get("content-type") ?? "");
  }

  /** After such a failure, the same request is a retry. */
  get hasFailed(): boolean {
    return this.error !== undefined || this.status >= 500 || [401, 408, 429].includes(this.status);
  }

  /** Notes how the request fared. */
  conclude(status: number, latencyMs: number, error?: string): void {
    Object.assign(this, { status, latencyMs, error });
    if (!this.step) return;
    Object.assign(this.step, { status: status || null, latency_ms: latencyMs });
    if (error === undefined) delete this.step.error;
    else this.step.error = error;
  }

  /** Watches a response on its way to the caller. `onBody` is called before the caller sees the body's end. */
  async observe(send: () => Promise<Response>, onBody: () => void): Promise<Response> {
    let end = (): void => {};
    this.ended = new Promise((resolve) => (end = resolve));
    this.isPending = true;
    const finish = (error?: unknown): void => {
      const isFailure = error !== undefined && (error as Error | null)?.name !== "AbortError";
      this.conclude(this.status, this.#elapsedMs(), isFailure ? describeNetworkFault(error) : undefined);
      this.isPending = false;
      end();
    };
    let response: Response;
    try {
      response = await send();
    } catch (error) {
      finish(error);
      throw error;
    }
    const { status, statusText, headers, body, redirected } = response;
    Object.assign(this, { headers, redirectedTo: redirected ? response.url : undefined });
    this.conclude(status, this.#elapsedMs());
    const complete = (): void => {
      this.isWhole = true;
      onBody();
      finish();
    };
    // Of a response that no recording holds, only JSON is read, for the ids in it, and a page, which may be a sign-in.
    if (!body || (this.staysReal && !/json|html/i.test(headers.get("content-type") ?? ""))) {
      complete();
      return response;
    }
    const copy = this.#copying(body, complete, finish);
    const passed = responseFrom(response.url || this.url.href, copy, { status, statusText, headers }, redirected);
    const json = (): Promise<unknown> => {
      this.wantsJson = true;
      return Response.prototype.json.call(passed);
    };
    return Object.defineProperty(passed, "json", { value: json, writable: true, configurable: true });
  }

  #elapsedMs(): number {
    return Math.round(performance.now() - this.#started);
  }

  /** It reads ahead up to the limit, so that a body which the caller never reads is still recorded whole. */
  #copying(body: ReadableStream<Uint8Array>, complete: () => void, finish: (error?: unknown) => void): ReadableStream {
    const reader = body.getReader();
    let size = 0;
    let isCancelled = false;
    const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
      try {
        const { done, value } = await reader.read();
        if (isCancelled) return;
        if (done) {
          complete();
          return controller.close();
        }
        size += value.length;
        if (size > MAX_RESPONSE_BYTES) this.chunks = undefined;
        this.chunks?.push(value);
        controller.enqueue(value);
      } catch (error) {
        finish(error);
        controller.error(error);
      }
    };
    const cancel = (reason: unknown): Promise<void> => {
      isCancelled = true;
      finish();
      return reader.cancel(reason);
    };
    const ahead = { highWaterMark: MAX_RESPONSE_BYTES + 1, size: (chunk: Uint8Array) => chunk.length };
    return new ReadableStream({ pull, cancel }, ahead);
  }
}
