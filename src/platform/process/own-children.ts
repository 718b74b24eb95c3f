import { processWide } from "../process-wide.js";

const starting = processWide("own children", () => ({ depth: 0 }));

/** Marks the children that `start` makes before it returns as ours, so that the hooks on the user's leave them alone. */
export function startOwnChild<Child>(start: () => Child): Child {
  starting.depth++;
  try {
    return start();
  } finally {
    starting.depth--;
  }
}

export function isStartingOwnChild(): boolean {
  return starting.depth > 0;
}
