// A stub that an SDK calls in place of fetch makes no request. Its answer is still a Response, which the SDK then reads.
import type { TransformerTransformCallback } from "node:stream/web";
import type { Recorder } from "../../core/recorder.js";
import { STUB_ADDRESS } from "../../core/sight.js";
import { currentTrial } from "../current-trial.js";

type Reply = { text: string; type: string };

const MAY_ASK_FOR_TOOL = /tool[_-]?(?:call|use)|function_?call/i;
const STREAM_TYPE = /event-stream|ndjson/;
const STREAM_METHODS = ["getReader", "pipeThrough", "pipeTo", "tee", "cancel", "values", Symbol.asyncIterator] as const;
const LONGEST_STREAM = 2 ** 22;

const replies = new WeakMap<Recorder, Reply[]>();
const tapped = new WeakSet<ReadableStream>();

/** Node loads its Response class at the first use, which a run with no request never pays for. */
export function watchStubReplies(): void {
  const lazy = Object.getOwnPropertyDescriptor(globalThis, "Response");
  const hookOnce = (): typeof Response => {
    Object.defineProperty(globalThis, "Response", lazy as PropertyDescriptor);
    hookReading(Response.prototype);
    return Response;
  };
  if (lazy?.get) Object.defineProperty(globalThis, "Response", { ...lazy, get: hookOnce });
  else if (lazy) hookOnce();
}

/** Returns the list for a response that was made by hand in a trial. One that came from a request knows its URL. */
function listFor(response: Response): Reply[] | undefined {
  const recorder = response.url === "" ? currentTrial()?.recorder : undefined;
  if (recorder && !replies.has(recorder)) replies.set(recorder, []);
  return recorder && replies.get(recorder);
}

function hookReading(prototype: Response): void {
  for (const name of ["json", "text"] as const) {
    const read = prototype[name];
    const value = function (this: Response): Promise<unknown> {
      const list = listFor(this);
      if (!list) return read.call(this);
      return read.call(this).then((body) => {
        const text = name === "text" ? String(body) : JSON.stringify(body);
        if (MAY_ASK_FOR_TOOL.test(text)) list.push({ text, type: this.headers.get("content-type") ?? "" });
        return body;
      });
    };
    Object.defineProperty(prototype, name, { value });
  }
  const bodyOf = Object.getOwnPropertyDescriptor(prototype, "body")?.get;
  Object.defineProperty(prototype, "body", {
    get(this: Response) {
      const [body, list] = [bodyOf?.call(this), listFor(this)];
      const type = (list && this.headers.get("content-type")) ?? "";
      if (body && list && STREAM_TYPE.test(type) && !tapped.has(body)) tap(body, list, type);
      return body;
    },
  });
}

/** The stream stays untouched until it is read, since its response may yet be read as a whole. */
function tap(body: ReadableStream, list: Reply[], type: string): void {
  const [reply, decoder] = [{ text: "", type }, new TextDecoder()];
  const transform: TransformerTransformCallback<unknown, unknown> = (chunk, controller) => {
    if (ArrayBuffer.isView(chunk) && reply.text.length < LONGEST_STREAM)
      reply.text += decoder.decode(chunk as Uint8Array, { stream: true });
    controller.enqueue(chunk);
  };
  const { pipeThrough } = body;
  let copy: ReadableStream | undefined;
  tapped.add(body);
  list.push(reply);
  for (const name of STREAM_METHODS) {
    const value = (...args: unknown[]): unknown => {
      copy ??= pipeThrough.call(body, new TransformStream({ transform }));
      return Reflect.apply(copy[name], copy, args);
    };
    Object.defineProperty(body, name, { value, configurable: true, writable: true });
  }
}

/**
 * Call this after a turn. If such a reply asked for a tool that the trace lacks, the trace gets a step that says so. A
 * response that only wraps one that we saw asks for nothing new.
 */
export function noteStubReplies(recorder: Recorder): Promise<void> | undefined {
  const read = replies.get(recorder)?.filter(({ text }) => MAY_ASK_FOR_TOOL.test(text)) ?? [];
  replies.delete(recorder);
  if (read.length === 0) return undefined;
  return import("../providers/formats.js").then(({ PROVIDERS }) => {
    const known = [...recorder.toolCalls(), ...recorder.llmCalls.flatMap((call) => call.tool_calls)];
    const asked = read.flatMap(({ text, type }) =>
      PROVIDERS.flatMap((provider) => provider.parseReply(provider.decode(Buffer.from(text), type)).tool_calls),
    );
    if (asked.every(({ name }) => !name || known.some((call) => call.name === name))) return;
    const step = recorder.startHttpCall({ method: "CONNECT", url: STUB_ADDRESS, body: null });
    Object.assign(step, { shared: true, unreadable: true });
  });
}
