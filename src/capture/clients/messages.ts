// Turns the requests and responses of Node's own clients into those of fetch, and back.
import { pipeline, type Readable, type Transform } from "node:stream";
import { constants, createBrotliDecompress, createUnzip } from "node:zlib";
import type { WireRequest } from "../../core/transport.js";

export type HeaderRecord = Record<string, string | string[] | number | undefined>;

/** Like fetch, these accept a body whose last block is missing. */
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECODERS = new Map<string, () => Transform>([
  ["gzip", unzip],
  ["x-gzip", unzip],
  ["deflate", unzip],
  ["br", () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
]);

/** These describe one connection, and the client's connection ends at our hook. */
const CONNECTION_HEADERS = new Set(["connection", "keep-alive", "transfer-encoding", "trailer", "upgrade"]);

/** Takes a record, or a list in which names and values alternate. HTTP/2's pseudo-headers are left out. */
export function toHeaders(given: HeaderRecord | readonly unknown[]): Headers {
  const list: readonly unknown[] = Array.isArray(given) ? given : Object.entries(given).flat();
  const text = (part: unknown): string => (Buffer.isBuffer(part) ? part.toString("latin1") : String(part));
  const headers = new Headers();
  for (let at = 0; at < list.length; at += 2) {
    const name = text(list[at]);
    if (name.startsWith(":") || list[at + 1] === undefined) continue;
    const values = list[at + 1];
    for (const value of Array.isArray(values) ? values : [values]) headers.append(name, text(value ?? ""));
  }
  return headers;
}

/** The headers to send upstream, with the length of the body as it is now, since a model swap changes it. */
export function outgoingHeaders({ headers, body }: WireRequest): Record<string, string> {
  // The whole body is at hand, so there is nothing to wait for.
  const { expect, ...record } = Object.fromEntries(headers);
  const needsLength = "content-length" in record || (body.length > 0 && !("transfer-encoding" in record));
  return needsLength ? { ...record, "content-length": String(Buffer.byteLength(body)) } : record;
}

/** The path and query exactly as the client wrote them, unless the address has been changed since. */
export function pathOf(sent: WireRequest, given: WireRequest, written: string): string {
  if (sent.url === given.url) return written;
  const { pathname, search } = new URL(sent.url);
  return written.startsWith("/") ? pathname + search : sent.url;
}

function decodersFor(headers: Headers): (() => Transform)[] {
  const names = headers.get("content-encoding")?.toLowerCase().split(",") ?? [];
  const decoders = names.reverse().flatMap((name) => DECODERS.get(name.trim()) ?? []);
  return decoders.length === names.length ? decoders : [];
}

function hasBody(method: string, status: number): boolean {
  return method !== "HEAD" && status !== 204 && status !== 205 && status !== 304;
}

export interface ResponseHead {
  status: number;
  statusText?: string;
  headers: Headers;
}

/** Makes the response that fetch would have made, whose body is decompressed. */
export function decodedResponse({ url, method }: WireRequest, head: ResponseHead, raw: Readable): Response {
  let body: ReadableStream<Uint8Array> | null = null;
  if (hasBody(method, head.status)) {
    const decoders = decodersFor(head.headers);
    body = toWebStream(decoders.reduce<Readable>((source, create) => pipeline(source, create(), () => {}), raw));
  } else raw.on("error", () => {}).resume();
  return Object.defineProperty(new Response(body, head), "url", { value: url });
}

/** `Readable.toWeb` of Node 20 can throw from an event after it is cancelled, which would end the process. */
function toWebStream(source: Readable): ReadableStream<Uint8Array> {
  const chunks: AsyncIterator<Uint8Array> = source.on("error", () => {})[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void source.destroy(),
  });
}

export interface PlainResponse {
  headers: Record<string, string | string[]>;
  chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

/** Gives a decoded response the headers that fit its body, for a client that would decompress it or count its bytes. */
export async function plainResponse(method: string, response: Response): Promise<PlainResponse> {
  const headers: PlainResponse["headers"] = {};
  for (const [name, value] of response.headers) {
    if (!CONNECTION_HEADERS.has(name)) headers[name] = name === "set-cookie" ? response.headers.getSetCookie() : value;
  }
  if (!hasBody(method, response.status)) return { headers, chunks: [] };
  if (decodersFor(response.headers).length > 0) delete headers["content-encoding"];
  if (!("content-length" in headers)) return { headers, chunks: response.body ?? [] };
  const chunks: Uint8Array[] = [];
  // A reader makes far fewer promises than `for await`, and each of a trial's promises is followed.
  const reader = response.body?.getReader();
  for (let read = await reader?.read(); read?.value; read = await reader?.read()) chunks.push(read.value);
  headers["content-length"] = String(chunks.reduce((sum, { length }) => sum + length, 0));
  return { headers, chunks };
}

/** Writes the origin of a connection. An IPv6 address needs brackets, and some hosts fit no URL. */
export function originOf(scheme: string, host: string | null | undefined, port: unknown): string {
  const name = host || "localhost";
  const origin = `${scheme}://${name.includes(":") && !name.startsWith("[") ? `[${name}]` : name}:${port}`;
  return URL.canParse(origin) ? origin : `${scheme}://unknown`;
}

/** Names a connection that leaves HTTP behind. A tunnel is never `tcp`, since its `localhost` is the proxy's. */
export function upgradedAddress(url: string, method: string, path: string, upgrade: unknown): string {
  if (method === "CONNECT" && URL.canParse(`http://${path}`) && !path.startsWith("/")) return `http://${path}`;
  return /websocket/i.test(`${upgrade}`) ? url.replace("http", "ws") : url;
}
