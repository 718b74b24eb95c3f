import { HarnessError } from "../../platform/errors.js";
import { isHttpUrl } from "../../platform/text.js";
import { ENDPOINTS } from "../providers/table.js";
import { BASE_URLS_VARIABLE, type Variables } from "./variables.js";

/**
 * Points the model SDKs' base-URL variables at the proxy, for runtimes that ignore proxy variables, as Java does. The
 * preloads of Node and Python put the user's values back, because a base URL changes how some clients behave.
 */
export function baseUrlVariables(env: Readonly<Variables>, urlFor: (upstream: URL) => string): Variables {
  const ours = upstreamsIn(env).map(([name, value]) => [name, urlFor(checked(value, name))] as const);
  const both = Object.fromEntries(ours.map(([name, url]) => [name, [url, env[name] ?? null]]));
  return { ...Object.fromEntries(ours), [BASE_URLS_VARIABLE]: JSON.stringify(both) };
}

/** Lists the base-URL variables, each with the address that it has or stands for. */
export function upstreamsIn(env: Readonly<Variables>): [string, string][] {
  const all = ENDPOINTS.flatMap((endpoint) => Object.entries(endpoint.upstreams?.(env) ?? {}));
  return all.filter((entry): entry is [string, string] => Boolean(entry[1]));
}

function checked(value: string, name: string): URL {
  if (isHttpUrl(value.trim())) return new URL(value);
  // The value is left out, since it may hold a key.
  throw new HarnessError(`${name} must be a URL that starts with http:// or https://. Correct it, or unset it.`);
}

/** Adds what the child put after its base URL to the upstream's own path and query. */
export function addressBelow(base: URL, rest: string): URL {
  const [url, queryAt] = [new URL(base), rest.includes("?") ? rest.indexOf("?") : rest.length];
  // litellm expects the version in GEMINI_API_BASE for chat, and adds it itself for other calls.
  url.pathname = `${base.pathname.replace(/\/$/, "")}${rest.slice(0, queryAt)}`.replace("/v1beta/v1beta/", "/v1beta/");
  url.search = [rest.slice(queryAt + 1), base.search.slice(1)].filter(Boolean).join("&");
  return url;
}
