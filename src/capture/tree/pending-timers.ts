// An agent may leave a timer behind that calls a tool or flushes a queue. The run sees to those before it ends, so
// that it hears of what they do.
import { AsyncResource, createHook, executionAsyncResource } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { Network } from "../../core/transport.js";
import { isOwnWork, trialContext } from "../current-trial.js";

/** Node has no public way to tell whether a timer is still set, or when it is due. */
type Timer = {
  _destroyed?: boolean;
  _repeat?: number | null;
  _idleTimeout?: number;
  _onTimeout?: (...args: unknown[]) => unknown;
  hasRef?(): boolean;
  refresh?(): unknown;
};
/** The owner is a trial's step log, or the network of a file or a hook. `stack` is where the timer was set. */
type Noted = { owner: object; setAt: number; isLeftOver?: true; stack?: string };

const MAX_WAIT_MS = 1000;
const POLL_MS = 10;
/** A timer may set another. One that sets itself again without end only polls. */
const HURRIED_ROUNDS = 5;

const timers = new Map<Timer, Noted>();
let pruneAt = 100;

export function noteTimer(timer: Timer, owner: object): void {
  // The timers of Node's own sockets start with no ref.
  if (!timer.hasRef?.() || isOwnWork()) return;
  if (timers.size >= pruneAt) {
    prune();
    pruneAt = timers.size * 2 + 100;
  }
  const noted = { owner, setAt: performance.now() };
  Error.captureStackTrace(noted, noteTimer);
  timers.set(timer, noted);
}

/** Notes a timer that a suite's file or a hook sets. Its callback runs in a scope that says so. */
export function noteTimerOfScope(timer: Timer): void {
  const scope = trialContext.getStore();
  if (!scope || "recorder" in scope || !scope.network) return;
  noteTimer(timer, scope.network);
  const callback = timer._onTimeout;
  if (callback && timer.hasRef?.())
    timer._onTimeout = (...args) => trialContext.run({ ...scope, isTick: true }, () => callback.apply(timer, args));
}

function prune(): void {
  for (const timer of timers.keys()) if (timer._destroyed) timers.delete(timer);
}

const dueAt = ([timer, { setAt }]: [Timer, Noted]): number => setAt + (timer._idleTimeout ?? 0);

/** Waits for the timers that these trials have left and that are due within a second, and for those that they set. */
export async function waitForTimers(owners: WeakSet<object>): Promise<void> {
  const deadline = performance.now() + MAX_WAIT_MS;
  const isDue = (entry: [Timer, Noted]): boolean =>
    owners.has(entry[1].owner) && !entry[0]._repeat && entry[0].hasRef?.() === true && dueAt(entry) < deadline;
  for (prune(); [...timers].some(isDue) && performance.now() < deadline + POLL_MS; prune()) await sleep(POLL_MS);
}

/**
 * Fires the other timers of these owners now, once each. Most are time limits whose work is done, and nothing comes of
 * them. Those of earlier runs count too, since a queue outlives the run that started it.
 */
export async function hurryTimers(isOwner: (owner: object) => boolean, settle: () => Promise<unknown>): Promise<void> {
  const fired = new Set<Timer>();
  const isPending = ([timer, noted]: [Timer, Noted]): boolean =>
    !fired.has(timer) && (noted.isLeftOver || isOwner(noted.owner)) && (timer.hasRef?.() || isOfUser(noted));
  for (let round = 0; round < HURRIED_ROUNDS; round++) {
    prune();
    const pending = [...timers].filter(isPending).sort((a, b) => dueAt(a) - dueAt(b));
    if (pending.length === 0) break;
    for (const entry of pending) hurry(entry[0], Math.max(0, dueAt(entry) - performance.now()));
    for (const [timer] of pending) fired.add(timer);
    await sleep(POLL_MS);
    await settle();
  }
  for (const noted of timers.values()) if (isOwner(noted.owner)) noted.isLeftOver = true;
}

/** A package's timer with no ref looks after its connections, which other code may be using. */
function isOfUser({ stack = "" }: Noted): boolean {
  const caller = /\(node:timers:[^\n]*\n([^\n]+)/.exec(stack)?.[1];
  return caller !== undefined && !/node_modules|\bnode:/.test(caller);
}

/** A debounce looks at the clock when its timer fires, so the clock is put forward for that moment. */
function hurry(timer: Timer, earlyMs: number): void {
  const delay = timer._idleTimeout;
  aroundNextCall(timer, (call) => {
    const { now } = Date;
    timer._idleTimeout = delay;
    Date.now = () => now() + Math.ceil(earlyMs) + POLL_MS;
    try {
      call();
    } catch {
      // A watchdog throws when its time is up, and its time was not up.
    } finally {
      Date.now = now;
    }
  });
  timer._idleTimeout = 1;
  timer.refresh?.();
}

function aroundNextCall(timer: Timer, around: (call: () => unknown) => unknown): void {
  const callback = timer._onTimeout;
  timer._onTimeout = (...args) => {
    timer._onTimeout = callback;
    around(() => callback?.apply(timer, args));
  };
}

/**
 * An interval from before the run is unknown to us, and may still hold what a case queued. So the next tick of each
 * such interval goes to `network`. The returned function ends that.
 */
export function divertNextTicks(network: Network): () => void {
  const newest = new AsyncResource("agentprdiff").asyncId();
  const seen = new WeakSet<Timer>();
  const hook = createHook({
    before(id) {
      const timer = id < newest ? (executionAsyncResource() as Timer) : undefined;
      if (!timer?._repeat || seen.has(timer) || trialContext.getStore()) return;
      seen.add(timer);
      aroundNextCall(timer, (call) => trialContext.run({ name: "", network }, call));
    },
  }).enable();
  return () => void hook.disable();
}
