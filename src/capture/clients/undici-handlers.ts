// undici reports a response through a handler. Version 7 brought a second set of methods, and both are in use.
import { Readable } from "node:stream";
import type { WireRequest } from "../../core/transport.js";
import { decodedResponse, type HeaderRecord, plainResponse, toHeaders } from "./messages.js";

interface Controller {
  abort(reason?: unknown): void;
  pause(): void;
  resume(): void;
}

export interface Handler {
  onConnect?(abort: Controller["abort"]): void;
  onHeaders?(status: number, headers: Buffer[], resume: () => void, statusText: string): unknown;
  onData?(chunk: Buffer): unknown;
  onComplete?(trailers: Buffer[]): void;
  onError?(error: unknown): void;
  onUpgrade?(...args: unknown[]): void;

  onRequestStart?(controller: Controller, context: object): void;
  onResponseStart?(controller: Controller, status: number, headers: HeaderRecord, statusText: string): void;
  onResponseData?(controller: Controller, chunk: Buffer): void;
  onResponseEnd?(controller: Controller, trailers: HeaderRecord): void;
  onResponseError?(controller: Controller, error: unknown): void;
  onRequestUpgrade?(...args: unknown[]): void;
}

export interface Caller {
  /** This is aborted when the caller gives up. */
  signal: AbortSignal;
  start(): void;
  respond(method: string, response: Response): Promise<void>;
  fail(error: unknown): void;
}

/** Plays undici's part towards the handler of the user's code. */
export function callerOf(handler: Handler): Caller {
  const isModern = handler.onRequestStart !== undefined;
  const aborter = new AbortController();
  let isOver = false;
  let wake = (): void => {};
  const controller = {
    paused: false,
    aborted: false,
    reason: null as unknown,
    rawHeaders: [] as Buffer[],
    pause: (): void => void Object.assign(controller, { paused: true }),
    resume(): void {
      controller.paused = false;
      wake();
    },
    abort(reason?: unknown): void {
      if (isOver) return;
      aborter.abort(reason);
      Object.assign(controller, { aborted: true, reason: aborter.signal.reason });
      fail(aborter.signal.reason);
    },
  };

  function fail(error: unknown): void {
    if (isOver) return;
    isOver = true;
    controller.resume();
    if (isModern) handler.onResponseError?.(controller, error);
    else handler.onError?.(error);
  }

  async function respond(method: string, response: Response): Promise<void> {
    const { status, statusText } = response;
    const { headers, chunks } = await plainResponse(method, response);
    if (isOver) return;
    const pairs = Object.entries(headers).flatMap(([name, values]) => [values].flat().flatMap((one) => [name, one]));
    controller.rawHeaders = pairs.map((text) => Buffer.from(text, "latin1"));
    if (isModern) handler.onResponseStart?.(controller, status, headers, statusText);
    else if (handler.onHeaders?.(status, controller.rawHeaders, controller.resume, statusText) === false)
      controller.pause();
    for await (const bytes of chunks) {
      if (controller.paused && !isOver) await new Promise<void>((resolve) => (wake = resolve));
      if (isOver) return;
      const chunk = Buffer.from(bytes);
      if (isModern) handler.onResponseData?.(controller, chunk);
      else if (handler.onData?.(chunk) === false) controller.pause();
    }
    if (isOver) return;
    isOver = true;
    if (isModern) handler.onResponseEnd?.(controller, {});
    else handler.onComplete?.([]);
  }

  const start = (): void =>
    isModern ? handler.onRequestStart?.(controller, {}) : handler.onConnect?.(controller.abort);
  return { signal: aborter.signal, start, respond, fail };
}

/** Dispatches a request upstream with a handler of ours, which suits every version. */
export function receive(request: WireRequest, dispatch: (handler: Handler) => void): Promise<Response> {
  return new Promise((resolve, reject) => {
    const { signal } = request;
    signal?.throwIfAborted();
    let abort: Controller["abort"] | undefined;
    let resume: (() => void) | undefined;
    const onAbort = (): void => onError(signal?.reason);
    const body = new Readable({
      read: () => resume?.(),
      destroy(error, done) {
        signal?.removeEventListener("abort", onAbort);
        if (!body.readableEnded) abort?.(error ?? undefined);
        done(error);
      },
    }).on("error", () => {});
    signal?.addEventListener("abort", onAbort);

    function onError(error: unknown): void {
      reject(error);
      body.destroy(error as Error);
    }
    function onConnect(given: Controller["abort"]): void {
      abort = given;
      if (body.destroyed) abort(signal?.reason);
    }
    function onHeaders(status: number, headers: HeaderRecord | Buffer[], more: () => void, statusText: string): true {
      resume = more;
      if (status >= 200) resolve(decodedResponse(request, { status, statusText, headers: toHeaders(headers) }, body));
      return true;
    }
    function onComplete(): void {
      abort = undefined;
      resume = undefined;
      body.push(null);
    }
    dispatch({
      onConnect,
      onHeaders,
      onData: (chunk) => body.push(chunk),
      onComplete,
      onError,
      onRequestStart: (controller) => onConnect((reason) => controller.abort(reason)),
      onResponseStart: (controller, status, headers, text) =>
        onHeaders(status, headers, () => controller.resume(), text),
      onResponseData: (controller, chunk) => body.push(chunk) || controller.pause(),
      onResponseEnd: onComplete,
      onResponseError: (_, error) => onError(error),
    });
  });
}
