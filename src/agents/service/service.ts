import { portOf } from "../../capture/proxy/user-proxy.js";
import type { AgentSession, SuiteContext, TrialContext } from "../../core/agent.js";
import { HarnessError } from "../../platform/errors.js";
import { processWide } from "../../platform/process-wide.js";
import type { ServiceOptions } from "./options.js";
import { RunningServer } from "./server.js";
import { openSession } from "./session.js";

/** After the last case, the server has this long to show work that it put off, as a function agent's timers have. */
const LAST_WORK_MS = 1000;

/** One server at a time has a port, and one trial at a time has that server. */
interface Slot {
  /** It resolves when all those who have asked for the slot are done with it. */
  isFree: Promise<void>;
  server?: RunningServer;
}

/** Suites and overlapping runs that name the same port take turns at it. */
const slotsByPort = processWide("service slots", () => new Map<number, Slot>());

/** Starts a suite's server when a trial needs it, and lends it to one trial at a time. */
export class Service {
  readonly #argv: readonly string[];
  readonly #options: ServiceOptions;
  readonly #slot: Slot = { isFree: Promise.resolve() };
  /** A server that did not start is not tried again for each case. */
  readonly #failures = new WeakMap<SuiteContext, unknown>();

  constructor(argv: readonly string[], options: ServiceOptions) {
    this.#argv = argv;
    this.#options = options;
    if (options.url.includes("$PORT")) return;
    const port = portOf(new URL(options.url));
    this.#slot = slotsByPort.get(port) ?? this.#slot;
    slotsByPort.set(port, this.#slot);
  }

  async reserve(suite: SuiteContext, signal: AbortSignal): Promise<() => void> {
    const release = await this.#take();
    try {
      signal.throwIfAborted();
      if (this.#failures.has(suite)) throw this.#failures.get(suite);
      const { server } = this.#slot;
      // Each suite records its own server's start-up, so that it can be replayed alone.
      if (server && (server.suite !== suite || server.ending)) await this.#retire(server, signal);
      this.#slot.server ??= await RunningServer.start(this.#argv, this.#options, suite, signal);
      return release;
    } catch (error) {
      if (!signal.aborted) this.#failures.set(suite, error);
      release();
      throw error;
    }
  }

  open(context: TrialContext): AgentSession {
    const { server } = this.#slot;
    if (!server) throw new HarnessError("service() must be a suite's agent itself, since the run starts its server.");
    return openSession(server, this.#options, context, () => this.#discard(server));
  }

  async stop(suite: SuiteContext): Promise<void> {
    const release = await this.#take();
    const { server } = this.#slot;
    if (server?.suite === suite) await this.#retire(server, suite.signal).finally(release);
    else release();
  }

  async #take(): Promise<() => void> {
    const { isFree } = this.#slot;
    let release = (): void => {};
    this.#slot.isFree = new Promise((resolve) => (release = resolve));
    await isFree;
    return release;
  }

  async #retire(server: RunningServer, signal: AbortSignal): Promise<void> {
    if (!server.ending) await server.traffic.untilQuiet(LAST_WORK_MS, signal, LAST_WORK_MS);
    if (server.ending) server.suite.report(server.error(`${server.ending} outside any case.`).message);
    await this.#discard(server);
  }

  async #discard(server: RunningServer): Promise<void> {
    await server.stop();
    this.#slot.server = undefined;
  }
}
