import { Worker } from "node:worker_threads";
import { trialContext } from "../capture/current-trial.js";
import { Clock } from "./clock.js";

const BEAT_MS = 250;
const HOOK = "agentprdiff.blocked";

// No timer fires while the main thread spins, but the inspector can still run code on it.
const WATCHER = `
const { workerData: beats } = require("node:worker_threads");
let seen = -1;
setInterval(() => {
  const now = Atomics.load(beats, 0);
  if (now !== seen) return void (seen = now);
  const session = new (require("node:inspector").Session)();
  session.connectToMainThread();
  session.post("Runtime.evaluate", { expression: "globalThis[Symbol.for('${HOOK}')]()" }, () => session.disconnect());
}, ${BEAT_MS * 3});
`;

export interface BlockedHandlers {
  /** This is called when the main thread becomes blocked, and when it is free again. */
  onBusy(busy: boolean): void;
  /** Synchronous code has run past its time limit. Only ending the process can stop it. */
  onOverdue(clock: Clock): void;
}

/** Watches for synchronous endless loops, from another thread, for the rest of the process's life. */
export function watchForBlocking(handlers: BlockedHandlers): void {
  const beats = new Int32Array(new SharedArrayBuffer(4));
  let busy = false;
  setInterval(() => {
    Atomics.add(beats, 0, 1);
    if (busy) handlers.onBusy((busy = false));
  }, BEAT_MS).unref();
  Object.defineProperty(globalThis, Symbol.for(HOOK), {
    value: () => {
      if (!busy) handlers.onBusy((busy = true));
      // Another case's clock runs out while this one computes, but that is no reason to end the run.
      const culprit = trialContext.getStore()?.name;
      const overdue = Clock.overdue().find((clock) => clock.label === culprit);
      if (overdue) handlers.onOverdue(overdue);
    },
  });
  const watcher = new Worker(WATCHER, {
    eval: true,
    workerData: beats,
    execArgv: [],
    env: {},
    stdout: true,
    stderr: true,
  });
  // A Node built with no inspector can't watch, and everything else still works.
  watcher.on("error", () => {}).unref();
}
