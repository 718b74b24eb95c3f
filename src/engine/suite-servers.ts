import type { AgentAdapter, SuiteContext } from "../core/agent.js";
import type { Suite } from "../core/suite.js";
import { HarnessError } from "../platform/errors.js";
import type { PlannedCase } from "./planned-case.js";
import type { SuiteNetworks } from "./suite-networks.js";

/** Keeps the servers that a run's agents start for their suites, so that each ends with its suite or with the run. */
export class SuiteServers {
  readonly #networks: SuiteNetworks;
  readonly #signal: AbortSignal;
  #used: { suite: Suite; agent: AgentAdapter; context: SuiteContext }[] = [];

  constructor(networks: SuiteNetworks, signal: AbortSignal) {
    this.#networks = networks;
    this.#signal = signal;
  }

  /** Waits until a trial has its agent's server to itself, and returns the function that gives it back. */
  async reserve(planned: PlannedCase, signal: AbortSignal): Promise<(() => void) | undefined> {
    const release = await planned.agent.server?.reserve(this.#contextOf(planned), signal);
    // What the server read at its start from a service that was down would spoil this trial.
    const outage = planned.allowsOutage || planned.mayRepeatOutage ? undefined : this.#networks.outageOf(planned);
    if (outage === undefined) return release;
    release?.();
    throw new HarnessError(outage);
  }

  /** Ends the servers of one suite, or all. */
  async stop(suite?: Suite): Promise<void> {
    const due = this.#used.filter((one) => suite === undefined || one.suite === suite);
    this.#used = this.#used.filter((one) => !due.includes(one));
    await Promise.all(due.map(({ agent, context }) => agent.server?.stop(context)));
  }

  #contextOf(planned: PlannedCase): SuiteContext {
    const { suite, agent } = planned;
    const known = this.#used.find((one) => one.suite === suite && one.agent === agent);
    if (known) return known.context;
    const context: SuiteContext = {
      name: `the service of suite '${suite.name}'`,
      network: this.#networks.ofSuite(planned).hooks,
      signal: this.#signal,
      report: (problem) => void this.#networks.report(`suite '${suite.name}': ${problem}`),
    };
    this.#used.push({ suite, agent, context });
    return context;
  }
}
