// A child's requests go to the trial that started it. If another trial gives it work too, as happens with a worker that
// is started on first use, nothing tells whose they are, and a guard of that trial would pass without seeing them.
import { isLoopback } from "../../core/network.js";
import type { Network } from "../../core/transport.js";
import { HarnessError } from "../../platform/errors.js";
import { type ActiveTrial, currentTrial } from "../current-trial.js";
import { isTelemetry } from "../requests/kinds.js";

export interface WatchedChild {
  /** This is the child's way out. A request on it is an error of all the trials that share the child. */
  network: Network;
  /** Notes which trials call a method that gives the child work. */
  watch<Name extends string>(target: { [key in Name]?: (...args: never[]) => unknown } | null, method: Name): void;
}

/** Call it from the code that starts the child. */
export function watchSharing(network: Network): WatchedChild {
  const owner = currentTrial();
  if (!owner) return { network, watch() {} };
  const others = new Set<ActiveTrial>();
  const failIfShared = (): void => {
    if (others.size === 0) return;
    const error = new HarnessError(
      `a child process or worker that ${owner.name} started made a request after another trial had given it work, so ` +
        "no trace can be trusted to hold its requests. Start one in each call of the agent, or in beforeEach.",
    );
    for (const trial of [owner, ...others]) trial.crash(error);
  };
  const noteCaller = (): void => {
    const trial = currentTrial();
    if (!trial || trial === owner || others.has(trial)) return;
    // A pool that lives through a large suite must not keep every trial in memory.
    for (const other of others) if (other.signal.aborted) others.delete(other);
    others.add(trial);
  };
  return {
    network: {
      passThrough: network.passThrough,
      send(request, upstream, traits) {
        if (!isTelemetry(request, new URL(request.url))) failIfShared();
        return network.send(request, upstream, traits);
      },
      connect(connection, traits) {
        const { protocol, hostname } = new URL(connection.url);
        // A local database is in no trace.
        const isDatabase = protocol === "unix:" || (/^(?:tcp|tls|udp):/.test(protocol) && isLoopback(hostname));
        if (!isDatabase) failIfShared();
        return network.connect(connection, traits);
      },
    },
    watch(target, method) {
      const original = target?.[method];
      if (!original) return;
      target[method] = function (this: unknown, ...args) {
        noteCaller();
        return original.apply(this, args);
      };
    },
  };
}
