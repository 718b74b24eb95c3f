// Each trial starts in its own turn of the event loop, so that its synchronous work never counts as another's latency.
const starting: (() => void)[] = [];
const ending: (() => void)[] = [];
let isTurning = false;

export function waitToStart(): Promise<void> {
  return turnIn(starting);
}

/** Ending trials resume before starting ones, so that a trial which answers at once is saved before the next begins. */
export function waitToEnd(): Promise<void> {
  return turnIn(ending);
}

function turnIn(queue: (() => void)[]): Promise<void> {
  const turn = new Promise<void>((resolve) => queue.push(resolve));
  if (!isTurning) askForTurn();
  return turn;
}

function askForTurn(): void {
  isTurning = ending.length + starting.length > 0;
  if (!isTurning) return;
  // Node runs all the microtasks of the first callback before it calls the second.
  setImmediate(() => {
    for (const resume of ending.splice(0)) resume();
  });
  setImmediate(() => {
    starting.shift()?.();
    askForTurn();
  });
}
