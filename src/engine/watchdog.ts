import { register } from "node:module";
import { Worker } from "node:worker_threads";
import { trialContext } from "../capture/current-trial.js";
import { tsxHooksRunOnMainThread } from "../suites/hooks-thread.js";
import { Clock } from "./clock.js";

const BEAT_MS = 250;
const HOOK = "agentprdiff.blocked";

// No timer fires while the main thread spins, but the inspector can still run code on it.
const WATCH = `(beats) => {
  let seen = -1;
  return setInterval(async () => {
    const now = Atomics.load(beats, 0);
    if (now !== seen) return void (seen = now);
    // A Node built with no inspector can't watch, and everything else still works.
    const inspector = await import("node:inspector").catch(() => {});
    const session = inspector && new inspector.Session();
    session?.connectToMainThread();
    session?.post("Runtime.evaluate", { expression: "globalThis[Symbol.for('${HOOK}')]()" }, () => session.disconnect());
  }, ${BEAT_MS * 3});
}`;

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
  if (tsxHooksRunOnMainThread()) startOwnThread(beats);
  else joinHooksThread(beats);
}

function startOwnThread(beats: Int32Array): void {
  const options = { eval: true, workerData: beats, execArgv: [], env: {}, stdout: true, stderr: true };
  new Worker(`(${WATCH})(require("node:worker_threads").workerData)`, options).on("error", () => {}).unref();
}

/** A thread costs a tenth of a short run, so where Node has one for the suites' module hooks, that one watches too. */
function joinHooksThread(beats: Int32Array): void {
  const hooks = `export const initialize = (beats) => void (${WATCH})(beats).unref();`;
  register(`data:text/javascript,${encodeURIComponent(hooks)}`, { data: beats });
}
