import type { Send, WireRequest } from "../../core/transport.js";

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const MAX_REDIRECTS = 20;
const BODY_HEADERS = ["content-encoding", "content-language", "content-length", "content-location", "content-type"];
const ORIGIN_HEADERS = ["authorization", "proxy-authorization", "cookie", "host"];

/**
 * Treats redirects as fetch does, but with each hop as a request of its own. Otherwise an address that stays real under
 * replay could lead to one that doesn't.
 */
export async function followRedirects(first: WireRequest, send: Send, mayFollow: boolean): Promise<Response> {
  for (let request = first, hops = 0; ; hops++) {
    const response = await send(request);
    const isRedirect = REDIRECTS.has(response.status);
    const location = isRedirect ? response.headers.get("location") : null;
    if (isRedirect && !mayFollow) throw fetchFailure(new Error("unexpected redirect"));
    if (location === null)
      return hops === 0 ? response : Object.defineProperty(response, "redirected", { value: true });
    await response.arrayBuffer().catch(() => {});
    if (hops === MAX_REDIRECTS) throw fetchFailure(new Error("redirect count exceeded"));
    request = nextHop(request, response.status, location);
  }
}

function nextHop(request: WireRequest, status: number, location: string): WireRequest {
  // A header's bytes arrive as Latin-1, and servers write addresses in UTF-8.
  const address = Buffer.from(location, "latin1").toString();
  const url = URL.canParse(address, request.url) ? new URL(address, request.url) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw fetchFailure(new Error("URL scheme must be a HTTP(S) scheme"));
  url.hash = "";
  const headers = new Headers(request.headers);
  if (url.origin !== new URL(request.url).origin) for (const name of ORIGIN_HEADERS) headers.delete(name);
  const becomesGet = status === 303 ? request.method !== "HEAD" : status < 303 && request.method === "POST";
  if (becomesGet) for (const name of BODY_HEADERS) headers.delete(name);
  return { ...request, url: url.href, headers, ...(becomesGet && { method: "GET", body: "" }) };
}

function fetchFailure(cause: Error): TypeError {
  return new TypeError("fetch failed", { cause });
}
