// An agent may leave a timer behind that calls a tool. The run waits a little for those, so that it hears of the call.
import { setTimeout as sleep } from "node:timers/promises";

/** Node has no public way to tell whether a timer is still set, or when it is due. */
type Timer = { _destroyed?: boolean; _repeat?: number | null; _idleTimeout?: number; hasRef?(): boolean };

const MAX_WAIT_MS = 1000;
const POLL_MS = 10;

const timers = new Map<Timer, { owner: object; setAt: number }>();
let pruneAt = 100;

export function noteTimer(timer: Timer, owner: object): void {
  if (timers.size >= pruneAt) {
    prune();
    pruneAt = timers.size * 2 + 100;
  }
  timers.set(timer, { owner, setAt: performance.now() });
}

function prune(): void {
  for (const timer of timers.keys()) if (timer._destroyed || timer._repeat || !timer.hasRef?.()) timers.delete(timer);
}

/** Waits for the timers that these trials have left and that are due within a second, and for those that they set. */
export async function waitForTimers(owners: WeakSet<object>): Promise<void> {
  const deadline = performance.now() + MAX_WAIT_MS;
  const isDue = ([timer, { owner, setAt }]: [Timer, { owner: object; setAt: number }]): boolean =>
    owners.has(owner) && setAt + (timer._idleTimeout ?? 0) < deadline;
  for (prune(); [...timers].some(isDue) && performance.now() < deadline + POLL_MS; prune()) await sleep(POLL_MS);
}
