// Parallel branches may make equal requests, which then arrive in any order. Only where each came from tells them apart.
import { fingerprint } from "../../platform/json.js";
import { currentFlow } from "./async-flow.js";
import { type Position, scopesFrom } from "./step.js";
import type { StepLog } from "./step-log.js";

/** An agent that calls itself for each step nests thousands deep, and the nearest forks are the ones that matter. */
const MAX_DEPTH = 200;

export interface Origin {
  position: Position | undefined;
  /** It stands for the branches and spans around the code, and is the same in every run. Sequential code has none. */
  place: string | undefined;
}

/** Says where the running code is in its trial. */
export function originNow(): Origin {
  const flow = currentFlow();
  const position = flow?.lane ? { lane: flow.lane, index: flow.lane.next, clock: 0 } : flow?.position;
  if (!flow || !position) return { position, place: undefined };
  const parts: (string | number)[] = Array.from(scopesFrom((flow.owner as StepLog).scopeNow()), ({ name }) => name);
  let around: Position | undefined = position;
  for (let depth = 0; around && depth < MAX_DEPTH; depth++, around = around.lane.parent) {
    const { lane, index } = around;
    for (const { starts, end } of lane.forks ?? [])
      if (index < end && index >= (starts[0] as number)) parts.push(countUpTo(starts, index));
  }
  return { position, place: parts.length > 0 ? fingerprint(parts).slice(0, 8) : undefined };
}

function countUpTo(sorted: readonly number[], limit: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] as number) <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
