import type { Fault } from "../core/transport.js";
import { truncateUnscrubbed } from "../platform/text.js";
import type { Exchange } from "./exchange.js";
import { causeOfFailure } from "./providers/failure.js";

const ADVICE = {
  key: "Check the API key.",
  credit: "Check the account's quota and billing.",
  transient: "Run it again later.",
  network: "Check the network and the base URL.",
};

/** Finds a provider or network failure that the agent did not recover from, since no call began after it. */
export function providerFault(exchanges: readonly Exchange[]): Fault | undefined {
  const lastStart = exchanges.reduce((latest, { attempt }) => Math.max(latest, attempt.startedAt), 0);
  const last = exchanges.filter(({ attempt }) => (attempt.endedAt ?? lastStart) >= lastStart);
  return last.map(faultOf).find(Boolean);
}

function faultOf({ call, attempt, url, replayedFrom }: Exchange): Fault | undefined {
  const error = call.error ?? (attempt.stoppedEarly ? "its answer ended before the model had finished" : undefined);
  if (error === undefined || attempt.ending === "dropped" || replayedFrom !== undefined) return undefined;
  const isCutOff = attempt.ending === "broken" || call.error === undefined;
  const cause = isCutOff ? "network" : causeOfFailure(attempt.status, attempt.body);
  if (!cause) return undefined;
  const shown = truncateUnscrubbed(error, 500).replace(/\.$/, "");
  const message = `the last model call, to ${new URL(url).host}, failed: ${shown}. ${ADVICE[cause]}`;
  // An account's limit holds for every call. A 402 may only mean that this call asked for too many tokens.
  if (cause === "credit") return attempt.status === 402 ? { message } : { message, stopsRun: true };
  return cause === "key" || (attempt.isFinal && attempt.status >= 400) ? { message } : { message, transient: true };
}
