import type { Fault } from "../core/transport.js";
import { truncateUnscrubbed } from "../platform/text.js";
import type { Exchange } from "./exchange.js";
import { causeOfFailure } from "./providers/failure.js";
import { IF_INTENDED, SHORTEST_TIMEOUT_MS } from "./requests/outage.js";

const ADVICE = {
  key: "Check the API key.",
  credit: "Check the account's quota and billing.",
  model: "Check the model's name and the base URL.",
  page: "Check the base URL, and whether a proxy wants a sign-in.",
  transient: "Run it again later.",
  network: "Check the network and the base URL.",
};

type Failure = { cause: keyof typeof ADVICE | undefined; error: string };

/**
 * Finds a live model call that failed for a reason outside the agent, and that no retry mended. What the agent did next,
 * be it an apology or a call to another model, is not how it behaves when its model is up.
 */
export function providerFault(exchanges: readonly Exchange[], trialSignal: AbortSignal): Fault | undefined {
  for (const exchange of exchanges) {
    if (exchange.replayedFrom !== undefined) continue;
    const isDropped = exchange.attempt.ending === "dropped" && !hasFailedMidway(exchange);
    const failure = isDropped ? timeoutOf(exchange, exchanges, trialSignal) : failureOf(exchange);
    if (failure?.cause) return faultOf(exchange, failure.cause, failure.error);
  }
  return undefined;
}

/** An SDK hangs up as soon as it reads an error event, so the stream may never reach its end. */
function hasFailedMidway({ call, attempt }: Exchange): boolean {
  return attempt.status !== 0 && call.error !== undefined;
}

function failureOf({ call: { error }, attempt }: Exchange): Failure | undefined {
  const { status, ending, body, stoppedEarly, received } = attempt;
  if (ending === "broken") return { cause: "network", error: error ?? "" };
  const isPage = status < 400 && /^\s*</.test(received?.bytes.toString("utf8", 0, 256) ?? "");
  if (isPage || (status >= 300 && status < 400))
    return { cause: "page", error: `HTTP ${status} with a ${isPage ? "web page" : "redirect"} in place of an answer` };
  if (error !== undefined) return { cause: causeOfFailure(status, body), error };
  return stoppedEarly ? { cause: "network", error: "its answer ended before the model had finished" } : undefined;
}

/** An agent also drops a call that lost a race, or that a guardrail stopped. Another call has then been answered. */
function timeoutOf(
  { call, attempt }: Exchange,
  all: readonly Exchange[],
  trialSignal: AbortSignal,
): Failure | undefined {
  const { agentSignal, status, startedAt } = attempt;
  // A signal that only passes on the end of the trial says nothing about the model.
  if (!agentSignal?.aborted || (trialSignal.aborted && agentSignal.reason === trialSignal.reason)) return undefined;
  const isAnswered = ({ attempt: other }: Exchange): boolean =>
    other.ending === "whole" && (other.endedAt ?? 0) > startedAt && other.startedAt < (attempt.endedAt ?? 0);
  const hasWaited = attempt.isTimedOut || (status === 0 && call.latency_ms >= SHORTEST_TIMEOUT_MS);
  if (!hasWaited || all.some(isAnswered)) return undefined;
  return { cause: "network", error: "the agent gave up waiting for its answer" };
}

function faultOf({ attempt, url }: Exchange, cause: keyof typeof ADVICE, error: string): Fault {
  const shown = truncateUnscrubbed(error, 500).replace(/\.$/, "");
  const message = `a model call to ${new URL(url).host} failed: ${shown}. ${ADVICE[cause]} ${IF_INTENDED}`;
  // An account's limit holds for every call. A 402 may only mean that this call asked for too many tokens.
  if (cause === "credit") return attempt.status === 402 ? { message } : { message, stopsRun: true };
  const mayPass = (cause === "transient" || cause === "network") && !(attempt.isFinal && attempt.status >= 400);
  return mayPass ? { message, transient: true } : { message };
}
