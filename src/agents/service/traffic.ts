// All of a server's requests come through one route of the proxy, and nothing in them names a case. So they belong to
// whoever has the server now.
import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type ActiveTrial,
  currentNetwork,
  currentTrial,
  type Scope,
  trialContext,
} from "../../capture/current-trial.js";
import { isTelemetry } from "../../capture/requests/kinds.js";
import { fromAnotherProcess } from "../../capture/tree/async-flow.js";
import type { SuiteContext } from "../../core/agent.js";
import { matchesRequest } from "../../core/network.js";
import type { Connection, Network, WireRequest } from "../../core/transport.js";

const LONGEST_WAIT_MS = 30_000;
export const NEVER_QUIET =
  `kept making requests for ${LONGEST_WAIT_MS / 1000} seconds, so they can't be told from a case's. ` +
  "Turn off its background jobs through env, or list their addresses in network.passThrough.";
const POLL_MS = 10;

interface Owner {
  network: Network;
  run<Result>(work: () => Result): Result;
}

function runningCodeAsOwner(network: Network): Owner {
  return { network, run: fromAnotherProcess(() => AsyncLocalStorage.snapshot()) };
}

export class ServiceTraffic implements Network {
  phase: NonNullable<Scope["service"]> = "starting";
  readonly passThrough: Network["passThrough"];
  readonly #suite: SuiteContext;
  #trial: Owner | undefined;
  /** These are the hooks and graders whose requests the server is answering. */
  readonly #callers: Owner[] = [];
  /** These are the connections that can't be read. Each says whether it is a program with no way out but the proxy. */
  readonly #unread = new Map<string, boolean>();
  #pending = 0;
  #lastActive = 0;

  constructor(suite: SuiteContext) {
    this.#suite = suite;
    this.passThrough = suite.network.passThrough;
  }

  readonly send: Network["send"] = (request, upstream, traits) => {
    const { network, run } = this.#owner();
    return run(() => network.send(request, upstream, traits));
  };

  connect({ url, confine }: Connection): Error | undefined {
    const { network, run } = this.#owner();
    let isConfined = false;
    const refusal = run(() => network.connect({ url, confine: confine && (() => (isConfined = confine())) }));
    if (!refusal) this.#unread.set(url, isConfined);
    return refusal;
  }

  /** Returns the trial that has the server now. */
  trial(): ActiveTrial | undefined {
    return this.#trial?.run(currentTrial);
  }

  /** Reports a failure that is not the agent's. */
  fail(error: Error): void {
    if (!this.trial()?.crash(error)) this.#suite.report(error.message);
  }

  /** Gives the requests to the trial whose code is running, until `endTrial`. */
  beginTrial(network: Network): void {
    this.phase = "idle";
    this.#trial = runningCodeAsOwner(network);
    // A pooled connection or a native library serves every case, so each trace must say that it may lack requests.
    for (const [url, isConfined] of this.#unread) network.connect({ url, confine: () => isConfined });
  }

  endTrial(): void {
    this.#trial = undefined;
  }

  /** Gives the requests to the hook or grader that is running, while the server answers one of its own. */
  async forCaller<Result>(send: () => Promise<Result>): Promise<Result> {
    const network = currentNetwork();
    if (this.#trial || !network) return send();
    const caller = runningCodeAsOwner(network);
    this.#callers.push(caller);
    try {
      return await send();
    } finally {
      this.#callers.splice(this.#callers.indexOf(caller), 1);
    }
  }

  /** Notes a request that is under way, and returns the function to call when it has been answered. */
  begin(request: WireRequest): (() => void) | undefined {
    // The stream on which another server pushes events stays open for good.
    const isSubscription = request.method === "GET" && request.headers.get("accept")?.includes("event-stream");
    const isListed = this.passThrough?.some((pattern) => matchesRequest(pattern, request));
    if (isSubscription || isListed || isTelemetry(request, new URL(request.url))) return undefined;
    this.#pending++;
    return () => {
      this.#pending--;
      this.#lastActive = performance.now();
    };
  }

  /** Waits until no request has been under way for `quietMs`, and says whether that came about. */
  async untilQuiet(quietMs: number, signal: AbortSignal, limitMs = LONGEST_WAIT_MS): Promise<boolean> {
    const start = performance.now();
    while (this.#pending > 0 || performance.now() < Math.max(start, this.#lastActive) + quietMs) {
      if (signal.aborted || performance.now() > start + quietMs + limitMs) return false;
      await sleep(POLL_MS);
    }
    return true;
  }

  #owner(): Owner {
    const { name, network } = this.#suite;
    const scope: Scope = { name, network, service: this.phase };
    return this.#trial ?? this.#callers.at(-1) ?? { network, run: (work) => trialContext.run(scope, work) };
  }
}
