import type { Fault } from "../core/transport.js";
import { truncateUnscrubbed } from "./credentials.js";
import type { Exchange } from "./exchange.js";

/** Waiting won't help. Gemini words its per-minute limit like a quota, so that wording alone is not enough. */
const NO_CREDIT = /insufficient[_ ](?:quota|credits|balance)|credit balance|billing_hard_limit|PerDay/i;
/** Gemini refuses a key with a 400. */
const BAD_KEY = /API_KEY_INVALID|API key (?:not valid|expired)/;
/** How a 429 or a 5xx reads when it comes inside a stream that began with a 200. */
const PASSING = /overload|rate.?limit|throttl|server.?error|server had an error|internal|unavailable/i;

/** The provider's or the network's failure that the agent never got past: no call began after it. */
export function providerFault(exchanges: readonly Exchange[]): Fault | undefined {
  const lastStart = exchanges.reduce((latest, { attempt }) => Math.max(latest, attempt.startedAt), 0);
  const last = exchanges.filter(({ attempt }) => (attempt.endedAt ?? lastStart) >= lastStart);
  return last.map(faultOf).find(Boolean);
}

function faultOf({ call, attempt, url, replayedFrom }: Exchange): Fault | undefined {
  if (call.error === undefined || attempt.ending === "dropped" || replayedFrom !== undefined) return undefined;
  const { status, body } = attempt;
  const said = `${call.error} ${JSON.stringify((body && ("json" in body ? body.json : body.events.at(-1))) ?? "")}`;
  const message = (advice: string): string =>
    `the last model call, to ${new URL(url).host}, failed: ${truncateUnscrubbed(call.error ?? "", 500).replace(/\.$/, "")}. ${advice}`;
  if (attempt.ending === "broken") return { message: message("Check the network and the base URL."), passing: true };
  if (status === 401 || status === 403 || BAD_KEY.test(said)) return { message: message("Check the API key.") };
  if (status === 402 || NO_CREDIT.test(said)) return { message: message("Check the account's quota and billing.") };
  const isPassing = status === 408 || status === 429 || status >= 500 || (status < 400 && PASSING.test(said));
  return isPassing ? { message: message("Run it again later."), passing: true } : undefined;
}
