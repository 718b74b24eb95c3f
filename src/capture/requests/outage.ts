import type { Fault } from "../../core/transport.js";
import { canonicalJson } from "../../platform/json.js";
import { truncateUnscrubbed } from "../../platform/text.js";
import type { OutsideExchange } from "./exchange.js";

/** These say that the service could not answer. Any other status is the service's answer. */
const UNAVAILABLE = [429, 502, 503, 504];

/** Finds a service that was down, and did not answer a later try either. Whether the agent caught it makes no difference. */
export function outageIn(exchanges: readonly OutsideExchange[], mask: (text: string) => string): Fault | undefined {
  const live = exchanges.filter(({ replayed }) => !replayed);
  if (!live.some(({ hasFailed, status }) => hasFailed || status === 403)) return undefined;
  const lastTries = new Map(live.map((exchange) => [canonicalJson(exchange.request), exchange]));
  for (const { url, request, status, error, hadPlaceholder, isStream, isToOwnServer } of lastTries.values()) {
    const name = (): string => `the request ${request.method} ${truncateUnscrubbed(mask(request.url), 200)}`;
    if (hadPlaceholder && (status === 401 || status === 403))
      return { message: `${name()} had to go out, and its credential is not set. Set the variable that holds it.` };
    // A stream that stays open is often ended by closing its connection.
    const isDown = (error !== undefined && !isStream) || UNAVAILABLE.includes(status);
    if (!isDown || isToOwnServer) continue;
    return {
      code: "outage",
      message:
        `${url.host} was down: ${name()} failed with ${truncateUnscrubbed(error === undefined ? `HTTP ${status}` : mask(error), 200)}. ` +
        "Run it again when the service is up. If the case means to test this, set allowOutage: true on it.",
    };
  }
  return undefined;
}
