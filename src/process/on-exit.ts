import { processWide } from "../core/current-trial.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const watch = processWide("exit-cleanups", () => {
  const cleanups = new Set<() => void>();
  const runAll = (): void => {
    for (const cleanup of [...cleanups].reverse()) {
      try {
        cleanup();
      } catch {
        // The process is ending, and the other cleanups must still get their turn.
      }
    }
    cleanups.clear();
  };
  // A signal that nobody handles ends Node with no `exit` event. One that somebody handles is theirs to act on.
  const onSignal = (signal: NodeJS.Signals): void => {
    if (process.listenerCount(signal) > 1) return;
    runAll();
    stop();
    // Windows reports a closed console as SIGHUP, and has no way to send one.
    process.kill(process.pid, process.platform === "win32" ? "SIGTERM" : signal);
  };
  const start = (): void => {
    process.on("exit", runAll);
    for (const signal of SIGNALS) process.prependListener(signal, onSignal);
  };
  const stop = (): void => {
    process.off("exit", runAll);
    for (const signal of SIGNALS) process.off(signal, onSignal);
  };
  return { cleanups, start, stop };
});

/** Runs a synchronous cleanup if this process ends first; the latest runs first. Returns the way to call it off. */
export function onProcessExit(cleanup: () => void): () => void {
  if (watch.cleanups.size === 0) watch.start();
  watch.cleanups.add(cleanup);
  return () => {
    if (watch.cleanups.delete(cleanup) && watch.cleanups.size === 0) watch.stop();
  };
}
