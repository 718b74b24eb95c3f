import { spawn } from "node:child_process";
import { ENDING_SIGNALS } from "../limits.js";
import { processWide } from "../process-wide.js";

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
    for (const signal of ENDING_SIGNALS) process.prependListener(signal, onSignal);
  };
  const stop = (): void => {
    process.off("exit", runAll);
    for (const signal of ENDING_SIGNALS) process.off(signal, onSignal);
  };
  return { cleanups, start, stop };
});

/**
 * Runs a synchronous cleanup if this process ends first; the latest runs first. Returns the way to call it off.
 * Nothing of ours runs after a `kill -9`: `ifKilled` is a command for that case, which Windows goes without.
 */
export function onProcessExit(cleanup: () => void, ifKilled?: readonly string[]): () => void {
  const standDown = ifKilled && process.platform !== "win32" ? outliveUs(ifKilled) : undefined;
  const run = (): void => {
    cleanup();
    standDown?.();
  };
  if (watch.cleanups.size === 0) watch.start();
  watch.cleanups.add(run);
  return () => {
    standDown?.();
    if (watch.cleanups.delete(run) && watch.cleanups.size === 0) watch.stop();
  };
}

/** Starts a shell that runs the command once its stdin closes, as the system does when we die. Returns its end. */
function outliveUs(argv: readonly string[]): () => void {
  const script = ["-c", 'read -r _; exec "$@"', "sh", ...argv];
  const shell = spawn("/bin/sh", script, { stdio: ["pipe", "ignore", "ignore"], detached: true });
  // Where it can't start, the ordinary cleanup is all that there is.
  shell.on("error", () => {}).unref();
  return () => void shell.kill("SIGKILL");
}
