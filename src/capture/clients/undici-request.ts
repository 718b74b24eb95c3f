import { type ParsedUrlQueryInput, stringify } from "node:querystring";
import { PassThrough } from "node:stream";
import type { WireRequest } from "../../core/transport.js";
import { type HeaderRecord, toHeaders } from "./messages.js";
import { RequestBody } from "./request-body.js";

/** These are the options of undici's `dispatch` that we read. The others go upstream as they are. */
export interface DispatchOptions {
  origin?: string | URL;
  path: string;
  method: string;
  headers?: HeaderRecord | Iterable<unknown> | null;
  body?: unknown;
  query?: ParsedUrlQueryInput;
  upgrade?: string | boolean | null;
  maxRedirections?: number;
}

/** Reads a request with its whole body. `path` is as undici would have written it. */
export async function readDispatch(
  url: URL,
  options: DispatchOptions,
  signal: AbortSignal,
): Promise<{ request: WireRequest; path: string }> {
  const query = options.query ? stringify(options.query) : "";
  const search = query && `?${query}`;
  const given = options.headers ?? {};
  const list = Symbol.iterator in given ? [...(given as Iterable<unknown>)] : undefined;
  const headers = toHeaders(list ? (Array.isArray(list[0]) ? list.flat() : list) : (given as HeaderRecord));
  const body = await readBody(options.body, headers);
  signal.throwIfAborted();
  return {
    request: { url: url.href + search, method: options.method, headers, body, signal },
    path: options.path + search,
  };
}

async function readBody(body: unknown, headers: Headers): Promise<string | Uint8Array> {
  if (body === null || body === undefined) return "";
  if (typeof body === "string") return body;
  if (ArrayBuffer.isView(body)) return Buffer.from(body.buffer, body.byteOffset, body.byteLength);
  // Each copy of undici has a FormData class of its own, so `instanceof` can't tell.
  const kind = (body as { [Symbol.toStringTag]?: string })[Symbol.toStringTag];
  if (kind === "FormData" || kind === "Blob" || kind === "File" || kind === "ArrayBuffer") {
    const encoded = new Response(body as Blob);
    const type = encoded.headers.get("content-type");
    if (type && !headers.has("content-type")) headers.set("content-type", type);
    return readBody(encoded.body, headers);
  }
  const stream = body as AsyncIterable<Uint8Array> & Partial<NodeJS.ReadableStream>;
  const isIterable = Symbol.asyncIterator in stream || Symbol.iterator in stream;
  const read = new RequestBody();
  for await (const chunk of isIterable ? stream : modernStream(stream)) read.add(Buffer.from(chunk));
  return read.bytes();
}

/** The `form-data` package makes a stream of the old kind, which can only be piped. */
function modernStream(old: NodeJS.ReadableStream): PassThrough {
  const stream = new PassThrough();
  return old.on("error", (error) => stream.destroy(error)).pipe(stream);
}
