import type { WireRequest } from "../../core/transport.js";
import { RequestBody } from "./request-body.js";

export type FetchTarget = Parameters<typeof fetch>[0];

/** Returns undefined for what reaches no server: a `data:` or `blob:` address, or one that fetch itself refuses. */
export function webUrlOf(target: FetchTarget): URL | undefined {
  const address = target instanceof Request ? target.url : String(target);
  if (!URL.canParse(address)) return undefined;
  const url = new URL(address);
  url.hash = "";
  return /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
}

/** Reads the arguments of fetch, with the body as the exact bytes that it would send. */
export async function readFetchRequest(url: URL, target: FetchTarget, init?: RequestInit): Promise<WireRequest> {
  const given = target instanceof Request ? target : undefined;
  // We keep the original signal, since that of a copied Request stops following it once the copy is collected.
  const signal = (init?.signal === undefined ? given?.signal : init.signal) ?? undefined;
  signal?.throwIfAborted();
  const method = (init?.method ?? given?.method ?? "GET").toUpperCase();
  const body = init?.body ?? undefined;
  const isPlain = body === undefined || (typeof body === "string" && method !== "GET" && method !== "HEAD");
  if (!given && isPlain)
    return { url: url.href, method, headers: new Headers(init?.headers), body: (body as string) ?? "", signal };

  const copy = new Request(target, init);
  const read = new RequestBody();
  await copy.body?.pipeTo(new WritableStream({ write: (chunk) => read.add(Buffer.from(chunk)) }), { signal });
  return { url: url.href, method, headers: copy.headers, body: copy.body ? read.bytes() : "", signal };
}
