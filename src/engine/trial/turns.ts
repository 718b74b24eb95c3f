// Trials start a turn of the event loop apart, so that one which computes or blocks isn't on another's clock.
const starting: (() => void)[] = [];
const ending: (() => void)[] = [];
let isTurning = false;

export function turnToStart(): Promise<void> {
  return turnIn(starting);
}

/** These go first, so that a trial which answers at once is saved before the next begins. */
export function turnToEnd(): Promise<void> {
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
  // Node runs all that the first has set off before it calls the second.
  setImmediate(endAll);
  setImmediate(startOne);
}

function endAll(): void {
  for (const resume of ending.splice(0)) resume();
}

function startOne(): void {
  starting.shift()?.();
  askForTurn();
}
