import type { ToolCall } from "../../core/trace.js";
import type { Fault } from "../../core/transport.js";
import { asText, canonicalJson, isObject, parseEmbeddedJson } from "../../platform/json.js";
import { truncateUnscrubbed } from "../../platform/text.js";
import type { FailedConnection } from "../clients/failed-connections.js";
import type { OutsideExchange } from "./exchange.js";

export const IF_INTENDED = "If the case means to test this, set allowOutage: true on it.";
const TRY_LATER = "Run it again when the service is up.";
const CHECK_KEY = "Check its credential.";

/** A client that hangs up sooner than this has other reasons than a silent server. */
export const SHORTEST_TIMEOUT_MS = 1000;
/** A 403 may also be the service's answer, as for another customer's order. These words blame the caller's key. */
const REFUSED_KEY =
  /api.?key|(?:access|security|auth|bearer|invalid|expired|missing).?token|credential|signature|unauthenticated|not authenticated|rate.?limit|quota/i;
export const SIGN_IN_TITLE: RegExp =
  /<(?:title|h1)[^>]*>\s*(?:[^<]{0,40}[-|:–·] |please )?(?:sign|log)[ -]?(?:in|on)\b/i;

/** A bare number may be an order's, so a status counts only where the text calls it one. */
const withStatus = (codes: string): string =>
  `(?:\\b(?:HTTP(?:/[\\d.]+)?|status(?:.?code)?|error(?:.?code)?|returned|responded with|failed(?: with)?)\\W{1,4}(?:${codes})\\b(?![.,]\\d)|^\\W*(?:${codes})\\W*$)`;
const SAYS_DOWN = new RegExp(
  [
    "\\b(?:fetch failed|failed to fetch|socket hang up|network ?error|getaddrinfo|max retries exceeded)",
    "\\bE(?:CONNREFUSED|CONNRESET|TIMEDOUT|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH)\\b|\\bUND_ERR_",
    "\\bconnect(?:ion)? ?(?:refused|reset|error|failed|attempts failed|timed out|timeout)|\\b(?:read|request) timed out",
    "\\b(?:could not|couldn't|unable to|failed to) connect to (?:the )?(?:server|database|host)|name or service not known|no such host",
    "\\b(?:service (?:temporarily )?unavailable|bad gateway|gateway time-?out|internal server error|too many requests|rate limit exceeded)",
    withStatus("50[0234]|408|429"),
  ].join("|"),
  "i",
);
const SAYS_KEY_REFUSED = new RegExp(
  `\\b(?:(?:invalid|expired|incorrect) (?:api.?key|access token)|bad credentials|401 unauthorized)|${withStatus("401")}`,
  "i",
);

/** An MCP server's own requests are not seen, so only a tool's error tells that a service behind it was down. */
function outageSaidBy(error: string): [failure: string, advice: string] | undefined {
  const advice = SAYS_DOWN.test(error) ? TRY_LATER : SAYS_KEY_REFUSED.test(error) ? CHECK_KEY : undefined;
  return advice === undefined ? undefined : [`the error ${JSON.stringify(error)}`, advice];
}

function mcpErrorIn({ chunks = [] }: OutsideExchange): string {
  const bytes = Buffer.concat(chunks);
  const answer = bytes.includes('"isError"') || bytes.includes('"error"') ? parseEmbeddedJson(`${bytes}`) : undefined;
  const { error, result } = isObject(answer) ? answer : {};
  if (isObject(error)) return asText(error.message);
  if (!isObject(result) || result.isError !== true || !Array.isArray(result.content)) return "";
  return result.content.map((part) => (isObject(part) ? asText(part.text ?? "") : "")).join(" ");
}

/** Does the same for the MCP tools that a provider called, whose traffic is not seen at all. */
export function outageOfHostedTools(calls: readonly ToolCall[]): Fault | undefined {
  const hosted = calls.filter((call) => call.hosted && call.namespace);
  for (const call of new Map(hosted.map((one) => [canonicalJson([one.name, one.arguments]), one])).values()) {
    const [failure, advice] = outageSaidBy(call.error ?? "") ?? [];
    if (failure === undefined) continue;
    const message = `${call.namespace} could not be used: its tool ${call.name} failed with ${truncateUnscrubbed(failure, 200)}.`;
    return { code: "outage", message: `${message} ${advice} ${IF_INTENDED}` };
  }
  return undefined;
}

/** Finds a service that was down, and did not answer a later try either. Whether the agent caught it makes no difference. */
export function outageIn(
  exchanges: readonly OutsideExchange[],
  connections: readonly FailedConnection[],
  mask: (text: string) => string,
): Fault | undefined {
  const live = exchanges.filter(({ replayed }) => !replayed);
  const lastTries = live.some(troubleWith) ? new Map(live.map((one) => [canonicalJson(one.request), one])) : [];
  for (const [, exchange] of lastTries) {
    const { url, request, status, hadPlaceholder } = exchange;
    const name = (): string => `the request ${request.method} ${truncateUnscrubbed(mask(request.url), 200)}`;
    if (hadPlaceholder && (status === 401 || status === 403))
      return { message: `${name()} had to go out, and its credential is not set. Set the variable that holds it.` };
    const [failure, advice] = troubleWith(exchange) ?? [];
    if (failure === undefined) continue;
    const state = advice === TRY_LATER ? "was down" : "could not be used";
    const message = `${url.host} ${state}: ${name()} failed with ${truncateUnscrubbed(mask(failure), 200)}. ${advice}`;
    return { code: "outage", message: `${message} ${IF_INTENDED}` };
  }
  // Code that waits for a web server to start may knock at its port first.
  const down = connections.find(({ port }) => !live.some(({ url, status }) => status > 0 && url.port === port));
  if (!down) return undefined;
  const message = `${mask(down.url)} was down: the connection failed with ${mask(down.error)}. ${TRY_LATER}`;
  return { code: "outage", message: `${message} ${IF_INTENDED}` };
}

/** Says how a request failed, and what to do. Any other status, such as a 404 for an order, is the service's answer. */
function troubleWith(exchange: OutsideExchange): [failure: string, advice: string] | undefined {
  const { request, status, error, isPending, latencyMs } = exchange;
  // A subscription is often ended by closing its connection.
  if (error !== undefined) return exchange.isStream && request.method === "GET" ? undefined : [error, TRY_LATER];
  if (status === 0)
    return !isPending && latencyMs >= SHORTEST_TIMEOUT_MS ? ["no answer in the client's time", TRY_LATER] : undefined;
  const behindTool = exchange.url.protocol === "mcp:" && outageSaidBy(mcpErrorIn(exchange));
  if (behindTool) return behindTool;
  const http = `HTTP ${status}`;
  if ((status >= 500 && status !== 501) || status === 408 || status === 429) return [http, TRY_LATER];
  if (status === 401 || status === 407) return [http, CHECK_KEY];
  if (status === 403 && (exchange.hadPlaceholder || REFUSED_KEY.test(startOf(exchange)))) return [http, CHECK_KEY];
  if (status === 404 && isObject(request.body) && request.body.model && /\bmodel/i.test(startOf(exchange)))
    return [http, "Check the model's name."];
  const isPage = (status < 300 || status === 403) && /html/i.test(exchange.headers.get("content-type") ?? "");
  if (isPage && /^\s*</.test(startOf(exchange)) && (exchange.wantsJson || SIGN_IN_TITLE.test(startOf(exchange))))
    return [`${http} and a web page in place of its answer`, "Check its address, and whether a proxy wants a sign-in."];
  return undefined;
}

function startOf({ chunks = [] }: OutsideExchange): string {
  return Buffer.concat(chunks.slice(0, 8)).toString("utf8", 0, 8192);
}
