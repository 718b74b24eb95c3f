import { spawn } from "node:child_process";
import { ENDING_SIGNALS } from "../limits.js";
import { processWide } from "../process-wide.js";
import { startOwnChild } from "./own-children.js";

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
  // An unhandled signal ends Node with no `exit` event. If there is another handler, it decides what happens.
  const onSignal = (signal: NodeJS.Signals): void => {
    if (process.listenerCount(signal) > 1) return;
    runAll();
    stop();
    // Windows reports a closed console as SIGHUP, and has no way to send one.
    process.kill(process.pid, process.platform === "win32" ? "SIGTERM" : signal);
  };
  const start = (): void => {
    process.on("exit", runAll);
    for (const signal of ENDING_SIGNALS) process.prependListener(signal, onSignal);
  };
  const stop = (): void => {
    process.off("exit", runAll);
    for (const signal of ENDING_SIGNALS) process.off(signal, onSignal);
  };
  return { cleanups, start, stop };
});

/**
 * Registers a synchronous cleanup for when this process ends, and returns a function that cancels it. The latest runs
 * first. No cleanup runs after a `kill -9`, so `ifKilled` is a command to run in that case, except on Windows.
 */
export function onProcessExit(cleanup: () => void, ifKilled?: readonly string[]): () => void {
  const stopShell = ifKilled && process.platform !== "win32" ? runAfterKill(ifKilled) : undefined;
  const run = (): void => {
    cleanup();
    stopShell?.();
  };
  if (watch.cleanups.size === 0) watch.start();
  watch.cleanups.add(run);
  return () => {
    stopShell?.();
    if (watch.cleanups.delete(run) && watch.cleanups.size === 0) watch.stop();
  };
}

/** Starts a shell that runs the command when this process dies and so closes its stdin. The result stops it. */
function runAfterKill(argv: readonly string[]): () => void {
  const script = ["-c", 'read -r _; exec "$@"', "sh", ...argv];
  const shell = startOwnChild(() => spawn("/bin/sh", script, { stdio: ["pipe", "ignore", "ignore"], detached: true }));
  // If the shell can't start, only the ordinary cleanup runs.
  shell.on("error", () => {}).unref();
  return () => void shell.kill("SIGKILL");
}
