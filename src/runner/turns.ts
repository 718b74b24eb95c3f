export function nextTurnOfLoop(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

const waiting: (() => void)[] = [];

/**
 * Trials start a turn of the event loop apart, so that one which computes or blocks isn't on another's clock, and one
 * which answers at once is saved before the next begins.
 */
export function ownTurn(): Promise<void> {
  return new Promise((resolve) => {
    if (waiting.push(resolve) === 1) setImmediate(startNext);
  });
}

function startNext(): void {
  waiting[0]?.();
  // Once that trial's first steps have run and asked for their next turn, ask for the one behind it.
  queueMicrotask(() =>
    process.nextTick(() => {
      waiting.shift();
      if (waiting.length > 0) setImmediate(startNext);
    }),
  );
}
