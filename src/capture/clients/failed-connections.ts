// We can't read a database's traffic, but we can tell that nothing answered at its address.
import { type EventEmitter, errorMonitor } from "node:events";
import type { Socket } from "node:net";
import { isLoopback } from "../../core/network.js";
import { describeNetworkFault } from "../../platform/errors.js";
import { processWide } from "../../platform/process-wide.js";
import { currentNetwork, currentTrial } from "../current-trial.js";

export type FailedConnection = { url: string; port: string; error: string };

const failures = processWide("failed connections", () => new WeakMap<object, Map<string, FailedConnection>>());

/** Notes how a connection that the running code is opening fares. A later one that succeeds mends its failure. */
export function watchConnection(socket: Socket, url: string): void {
  const owner = currentTrial()?.recorder ?? currentNetwork();
  if (!owner || !URL.canParse(url)) return;
  const { hostname, port } = new URL(url);
  // A client may try each of the loopback addresses in turn.
  const key = port && isLoopback(hostname) ? port : url;
  const onError = (error: Error): void => {
    const known = failures.get(owner) ?? new Map();
    failures.set(owner, known.set(key, { url, port, error: describeNetworkFault(error) }));
  };
  (socket as EventEmitter).once(errorMonitor, onError);
  socket.once("connect", () => {
    socket.off(errorMonitor, onError);
    failures.get(owner)?.delete(key);
  });
}

/** The owner is a trial's recorder, or the network of code outside any trial. */
export function failedConnectionsOf(owner: object): FailedConnection[] {
  return [...(failures.get(owner)?.values() ?? [])];
}
