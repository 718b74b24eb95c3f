import type { Network, Send } from "../core/transport.js";
import { processWide } from "../platform/process-wide.js";
import { type FetchTarget, readFetchRequest, webUrlOf } from "./clients/fetch-request.js";
import { followRedirects } from "./clients/redirects.js";
import { markAsHook, markCaptured } from "./clients/replaced-fetch.js";
import { currentNetwork, withoutCapture } from "./current-trial.js";
import { formatAt } from "./providers/table.js";

const hook = processWide<{ original?: typeof fetch }>("fetch", () => ({}));

/** Calls the original fetch, which no hook then captures or refuses. */
export function unhookedFetch(url: FetchTarget, init?: RequestInit): Promise<Response> {
  return withoutCapture(() => (hook.original ?? globalThis.fetch)(url, init));
}

/** Sends each request on global fetch to the network of the code that made it. */
export function hookFetch(): void {
  const original = globalThis.fetch;
  hook.original = original;
  globalThis.fetch = function fetch(target, init) {
    const network = currentNetwork();
    const url = network && webUrlOf(target);
    return network && url ? sendThrough(network, url, target, init) : original(target, init);
  };
  markAsHook(globalThis.fetch);
}

async function sendThrough(network: Network, url: URL, target: FetchTarget, init?: RequestInit): Promise<Response> {
  markCaptured();
  const request = await readFetchRequest(url, target, init);
  const given = target instanceof Request ? target : undefined;
  const asked = init?.redirect ?? given?.redirect ?? "follow";
  // A model call is one step wherever it is answered, and fetch checks `integrity` against the last response only.
  const isOneStep =
    (request.method === "POST" && formatAt(url) !== undefined) || !!(init?.integrity ?? given?.integrity);
  const redirect = isOneStep ? asked : "manual";

  // The rest of `init`, or the Request, may hold the agent's own dispatcher, such as a corporate proxy.
  const upstream: Send = ({ url: address, method, headers, body, signal }) => {
    const isSame = address === request.url && method === request.method;
    const hasBody = body.length > 0 || (isSame && (init?.body ?? given?.body ?? null) !== null);
    const options = { ...init, method, headers, body: hasBody ? body : null, signal, redirect };
    return unhookedFetch(isSame && given ? given : address, options as RequestInit);
  };
  const send: Send = (hop) => network.send(hop, upstream);
  return redirect === asked ? send(request) : followRedirects(request, send, asked === "follow");
}
