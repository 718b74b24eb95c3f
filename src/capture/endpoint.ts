import { isObject, type JsonObject, tryParseJson } from "../core/json.js";
import type { ModelRequest } from "../core/transport.js";
import { providerFor } from "../providers/index.js";
import type { Provider } from "../providers/provider.js";

export interface ModelCall {
  provider: Provider;
  url: URL;
  /** Undefined where it is compressed, and so can be neither captured nor replayed. */
  body: JsonObject | undefined;
}

/** An agent posts to the same address again and again. Nothing changes the `url`. */
let latest: { address: string; url: URL | undefined } | undefined;

function modelUrlOf(method: string | undefined, address: string): URL | undefined {
  if (method?.toUpperCase() !== "POST") return undefined;
  if (latest?.address !== address) {
    const url = URL.canParse(address) ? new URL(address) : undefined;
    latest = { address, url: url && providerFor(url) && url };
  }
  return latest.url;
}

/** Whether a request's body is worth reading. */
export function mayBeModelCall(method: string | undefined, address: string): boolean {
  return modelUrlOf(method, address) !== undefined;
}

/** Other services have paths such as `/messages` too, so the body decides. */
export function modelCallOf(request: ModelRequest): ModelCall | undefined {
  const url = modelUrlOf(request.method, request.url);
  if (!url) return undefined;
  const parsed = tryParseJson(request.body);
  const body = isObject(parsed) ? parsed : undefined;
  const provider = body || request.headers.has("content-encoding") ? providerFor(url, body) : undefined;
  return provider && { provider, url, body };
}
