// Work may go on after its case, or its whole run, has ended. No trace holds it, so a write of its is an error.
import { setTimeout as sleep } from "node:timers/promises";
import { afterReplay, currentTrial, type Scope, strayNetworks, trialContext } from "../capture/current-trial.js";
import type { OutsideExchange } from "../capture/requests/exchange.js";
import type { OutsideOptions } from "../capture/requests/outside-options.js";
import type { OutsideRequests } from "../capture/requests/outside-requests.js";
import { divertNextTicks, hurryTimers, waitForTimers } from "../capture/tree/pending-timers.js";
import type { StepLog } from "../capture/tree/step-log.js";
import { isLoopback } from "../core/network.js";
import type { Network, ReplayMode, RequestTraits } from "../core/transport.js";
import { processWide } from "../platform/process-wide.js";

/** A timer's write may follow a read, which is given this long. */
const LAST_READS_MS = 5000;
const ADVICE = "Await all the work that the agent starts, or list the address in network.passThrough.";
const WORKER_ADVICE = "Start the worker inside the agent and await it, or list the address in network.passThrough.";
const SERVICE_ADVICE = "If a case left that work running, raise the service's quietMs.";
const WHEN_IDLE = "by a service after its case had ended, so no trace holds it";
export const BETWEEN_CASES = `${WHEN_IDLE}. ${SERVICE_ADVICE}`;

/** If the running code acts for a service that works for no case, this says what that service is doing. */
export function servicePhase(): Scope["service"] {
  const scope = trialContext.getStore();
  return scope && "service" in scope ? scope.service : undefined;
}

/** A queue outlives the run that started it, and then holds the work of the latest run. */
const latest = processWide<{ stray?: Network; stopDiverting?(): void }>("latest run", () => ({}));

type Open = (options: Partial<OutsideOptions> & Pick<OutsideOptions, "onMiss">) => OutsideRequests;

/** The requests of an `http()` or coding agent are not seen, so no grader relies on them. */
type RunningAgents = { areSeen: boolean; logs: readonly StepLog[] };

function callsLocalServer({ steps }: StepLog): boolean {
  return steps.some(
    (step) => step.kind === "http" && URL.canParse(step.call.url) && isLoopback(new URL(step.call.url).hostname),
  );
}

export class LateWork {
  /** It takes the requests that come after their trial has ended, or whose owner is unknown. */
  readonly stray: OutsideRequests;
  /** It takes them from timers that fire before their time, and sends no write. */
  readonly #early: OutsideRequests;
  readonly #mode: ReplayMode;
  readonly #report: (problem: string) => void;
  #isHurrying = false;

  constructor(mode: ReplayMode, open: Open, report: (problem: string) => void) {
    this.#mode = mode;
    this.#report = report;
    this.stray = open({
      onMiss() {},
      divert: () => (this.divert() === this.stray ? undefined : this.divert()),
      onRequest: (exchange) => this.#check(exchange, "was made after its case had ended, or by no case at all"),
    });
    this.#early = open({
      ...(mode === "live" && { mode: "replay-or-live" }),
      allowsWrites: false,
      onMiss() {},
      onRequest: (exchange) => this.#check(exchange, "was still waiting on a timer when the last case ended"),
    });
  }

  /** Returns the network that now takes the requests of this run's files, hooks and finished trials, if it is another. */
  readonly divert = (): Network | undefined => {
    if (this.#isHurrying) return this.#early;
    return strayNetworks.includes(this.stray) ? undefined : (strayNetworks.at(-1) ?? latest.stray);
  };

  /**
   * Call this for the requests of a file or a hook once cases have started. A queue or a worker that it started then
   * sends the cases' writes, where no grader sees them.
   */
  checkOutsideCases(exchange: OutsideExchange, { client }: RequestTraits, agents: RunningAgents): void {
    const [scope, phase] = [trialContext.getStore(), servicePhase()];
    if (phase === "idle")
      this.#check(
        exchange,
        `was made ${WHEN_IDLE}`,
        `${SERVICE_ADVICE} Otherwise list the address in network.passThrough.`,
      );
    if (phase) return;
    // The trace of a case that calls a local server says that it can't show what that server sent.
    const mayBeServer = client === "child" || (scope !== undefined && "isServing" in scope);
    const isExpected = (scope && "isTeardown" in scope) || (mayBeServer && agents.logs.some(callsLocalServer));
    if (scope && "isTick" in scope) this.#check(exchange, "was made by a timer, outside any case");
    else if (agents.areSeen && !isExpected)
      this.#check(exchange, "was made outside any case, by a worker that a file or a hook started", WORKER_ADVICE);
  }

  /** Runs the cases, and then sees what their timers and those of `networks` would still do. */
  async watch(runCases: () => Promise<boolean>, trials: WeakSet<object>, networks: () => object[]): Promise<void> {
    latest.stray = this.stray;
    afterReplay.network = this.#mode === "live" ? undefined : this.stray;
    if (this.#mode !== "live") latest.stopDiverting?.();
    try {
      if (!(await runCases())) return;
      await waitForTimers(trials);
      const owners = networks();
      this.#isHurrying = true;
      await hurryTimers((owner) => trials.has(owner) || owners.includes(owner), this.#lastReads);
    } finally {
      this.#isHurrying = false;
      if (this.#mode === "replay") {
        latest.stopDiverting?.();
        latest.stopDiverting = divertNextTicks(this.#afterRun);
      }
    }
  }

  /** The process is its host's again, whose reads must go out. */
  readonly #afterRun: Network = {
    send: (request, upstream, traits) =>
      /^(?:GET|HEAD)$/.test(request.method) ? upstream(request) : this.#early.send(request, upstream, traits),
    connect: () => undefined,
  };

  readonly #lastReads = async (): Promise<void> => {
    const exchanges = [...this.stray.exchanges, ...this.#early.exchanges];
    const pending = exchanges.filter(({ isPending, isStream }) => isPending && !isStream);
    if (pending.length === 0) return;
    await Promise.race([Promise.all(pending.map(({ ended }) => ended)), sleep(LAST_READS_MS, null, { ref: false })]);
    await sleep(1);
  };

  /** The host's own code may write to its own servers. */
  #check(
    { request: { method, url }, marks, staysReal, isToOwnServer }: OutsideExchange,
    what: string,
    advice = ADVICE,
  ): void {
    const trial = currentTrial();
    if (marks.read || marks.shared || (staysReal && !(isToOwnServer && trial))) return;
    const problem = `${method} ${url} ${what}. ${advice}`;
    this.#report(trial ? `${trial.name}: ${problem}` : problem);
    // The run's result has been handed over, so nothing else can tell of it. No mask is at hand for the path.
    if (!staysReal && this.#mode === "replay" && strayNetworks.length === 0)
      process.emitWarning(
        `agentprdiff: ${method} ${url.split("/", 3).join("/")} came after a replay, and was not sent.`,
      );
  }
}
