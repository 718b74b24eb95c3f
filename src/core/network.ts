import * as v from "valibot";
import type { Json } from "../platform/json.js";
import { escapeRegExp } from "../platform/text.js";
import type { HttpCall } from "./trace.js";

/**
 * Picks out requests. Text is `[METHOD ][scheme://][host[:port]][/path][?query]`, in which `*` is any text and a part
 * that is left out matches anything. A regular expression is tested on `METHOD url`.
 */
export type RequestPattern = string | RegExp;

/** A `body` that is no string is sent as JSON. The status is 200 by default. */
export interface StubResponse {
  status?: number;
  headers?: Readonly<Record<string, string>>;
  body?: Json;
}

export type Stub = StubResponse | ((request: Pick<HttpCall, "method" | "url" | "body">) => StubResponse);

export interface NetworkOptions {
  /** These addresses stay real under replay. */
  passThrough?: readonly RequestPattern[];
  /** Under `--replay-or-live`, these answer the requests that the recording lacks. Each key is a pattern. */
  stubs?: Readonly<Record<string, Stub>>;
}

const PARTS = /^(?:([A-Za-z]+|\*)\s+)?(?:([a-z\d*]+):\/\/)?(\[[^\]]*\]|[^/:?\s]*)(?::(\d+|\*))?(\/[^?]*)?(\?.*)?$/is;
const DEFAULT_PORTS: Record<string, string> = { http: "80", ws: "80", https: "443", wss: "443" };
const LOOPBACK = /^(?:localhost|.+\.localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[?::1?\]?)$/i;

export const REQUEST_PATTERN = v.custom<RequestPattern>(
  (value) => (typeof value === "string" ? value.trim() !== "" && PARTS.test(value.trim()) : isRegExp(value)),
  "a pattern such as 'POST api.example.com/refunds/*', or a regular expression",
);

/** A suite may run in another realm, as it does under Jest, where `instanceof` fails. */
function isRegExp(value: unknown): value is RegExp {
  return Object.prototype.toString.call(value) === "[object RegExp]";
}

export function isLoopback(hostname: string): boolean {
  return LOOPBACK.test(hostname);
}

/** A program whose own connections we can't see counts as one connection, to this address. */
export function programAddress(name: string): string {
  return `exec://${name.toLowerCase().replace(/[^\w.+-]+/g, "-") || "program"}`;
}

export function isProgramAddress(url: string): boolean {
  return url.startsWith("exec://");
}

/** A method alone would otherwise be read as a host, and fit nothing. */
function partsOf(pattern: string): (string | undefined)[] {
  return PARTS.exec(pattern.trim().replace(/^(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$/, "$& *")) ?? [];
}

const fieldsOf = (query = ""): string[] =>
  query
    .slice(1)
    .split("&")
    .map((field) => `&${field}`);

/** In `reads`, one word is a tool's name, though a host in a container's network may have that name too. */
export function isToolName(pattern: RequestPattern): boolean {
  if (typeof pattern !== "string" || partsOf(pattern)[1]) return false;
  return /^[\w*-]+$/.test(pattern) && pattern !== "*" && !isLoopback(pattern);
}

/** A trace leaves out the port of a loopback address, and such an address fits any port, unless it `isExact`. */
export function matchesRequest(
  pattern: RequestPattern,
  { method, url, isExact }: { method: string; url: string; isExact?: boolean },
): boolean {
  if (typeof pattern !== "string") return `${method} ${url}`.search(pattern) >= 0;
  const [, verb, scheme, host, port, path, query] = partsOf(pattern);
  const [, , ownScheme = "", ownHost = "", ownPort, ownPath = "/", ownQuery = ""] = PARTS.exec(url) ?? [];
  const fits = (glob: string | undefined, text: string, flags = "is"): boolean =>
    !glob || new RegExp(`^${glob.split("*").map(escapeRegExp).join(".*")}$`, flags).test(text);
  const bare = (text: string): string => text.replace(/(?<=.)\/$/, "");
  // Names under .localhost tell services apart, as they do behind a local proxy.
  const isAlias = (name: string): boolean => isLoopback(name) && !/\.localhost$/i.test(name);
  return (
    fits(verb, method) &&
    fits(scheme, ownScheme) &&
    (fits(host, ownHost) || (isAlias(ownHost) && isAlias(host ?? ""))) &&
    ((isLoopback(ownHost) && ownPort === undefined && !isExact) ||
      fits(port, ownPort ?? DEFAULT_PORTS[ownScheme] ?? "")) &&
    fits(path && bare(path), bare(ownPath), "s") &&
    (fits(query, ownQuery, "s") ||
      fieldsOf(query).every((field) => fieldsOf(ownQuery).some((own) => fits(field, own, "s"))))
  );
}

/** Whether a request that fits a pattern could have gone over a connection of which only the host and port are known. */
export function mayCarryRequest(pattern: RequestPattern, connection: string): boolean {
  if (typeof pattern !== "string" || isProgramAddress(connection)) return true;
  const [, , , host = "", port] = partsOf(pattern);
  const [, , scheme, ownHost, ownPort] = PARTS.exec(connection) ?? [];
  const place = `${host}${port && ownPort ? `:${port}` : ""}` || "*";
  const url = scheme === "unix" ? "localhost" : `${ownHost}${ownPort ? `:${ownPort}` : ""}`;
  return matchesRequest(place, { method: "CONNECT", url });
}
