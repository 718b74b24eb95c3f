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

/** Whether a request's body is worth reading. */
export function mayBeModelCall(method: string | undefined, address: string): boolean {
  return method?.toUpperCase() === "POST" && URL.canParse(address) && providerFor(new URL(address)) !== undefined;
}

/** Other services have paths such as `/messages` too, so the body decides. */
export function modelCallOf(request: ModelRequest): ModelCall | undefined {
  if (request.method.toUpperCase() !== "POST") return undefined;
  const url = new URL(request.url);
  const parsed = tryParseJson(request.body);
  const body = isObject(parsed) ? parsed : undefined;
  const provider = body || request.headers.has("content-encoding") ? providerFor(url, body) : undefined;
  return provider && { provider, url, body };
}
