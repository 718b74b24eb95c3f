import type { Lane, Order, Position, Step } from "./step.js";

/** A position, with the steps at it and under it. They are `from` up to `to` in the order. */
type Node = { position: Position; step?: Step; children: Node[]; from: number; to: number; lastClock: number };

/** Orders one turn's steps as the code started them, a whole branch at a time. `newFork` numbers the forks. */
export function inCauseOrder(started: readonly Step[], newFork: () => number): Order {
  const { steps, families } = depthFirst(treeOf(started));
  const places = new Map(steps.map((step, at) => [step, at]));
  const branches = new Map<Step, string>();
  for (const siblings of families) {
    for (const fork of forksAmong(siblings, steps, places)) {
      const number = newFork();
      for (const [at, { from, to }] of fork.entries()) {
        for (const step of steps.slice(from, to))
          branches.set(step, `${branches.has(step) ? `${branches.get(step)}/` : ""}${number}.${at + 1}`);
      }
    }
  }
  return { steps: withUnplaced(afterTheirCauses(steps, places, branches), started), branches };
}

function treeOf(steps: readonly Step[]): Node[] {
  const roots: Node[] = [];
  const nodes = new Map<Position, Node>();
  const childrenOf = (lane: Lane): Node[] | undefined => (lane.parent ? nodes.get(lane.parent)?.children : roots);
  const add = (position: Position): Node => {
    const node: Node = { position, children: [], from: 0, to: 0, lastClock: 0 };
    nodes.set(position, node);
    return node;
  };
  for (const step of steps) {
    if (!step.position) continue;
    let node = add(step.position);
    node.step = step;
    while (!childrenOf(node.position.lane)) {
      const parent = add(node.position.lane.parent as Position);
      parent.children.push(node);
      node = parent;
    }
    childrenOf(node.position.lane)?.push(node);
  }
  return roots;
}

/** It uses no recursion, since an agent that calls itself for each step nests thousands deep. */
function depthFirst(roots: Node[]): { steps: Step[]; families: Node[][] } {
  const steps: Step[] = [];
  const families: Node[][] = [];
  const visited: Node[] = [];
  const waiting: Node[] = [];
  const enter = (children: Node[]): void => {
    if (children.length > 1) families.push(children.sort((a, b) => a.position.index - b.position.index));
    for (let at = children.length - 1; at >= 0; at--) waiting.push(children[at] as Node);
  };
  enter(roots);
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    visited.push(node);
    node.from = steps.length;
    if (node.step) steps.push(node.step);
    enter(node.children);
  }
  for (const node of visited.reverse()) {
    node.to = node.children.at(-1)?.to ?? node.from + 1;
    node.lastClock = node.children.reduce((last, child) => Math.max(last, child.lastClock), node.step?.clock ?? 0);
  }
  return { steps, families };
}

type Branch = Pick<Node, "from" | "to" | "lastClock">;

/**
 * Work runs beside earlier work if it was started before that was done, and did not then wait for it. What did wait
 * makes one branch with all that it waited for. Outer forks are listed before those inside them.
 */
function forksAmong(siblings: Node[], steps: Step[], places: Map<Step, number>): Branch[][] {
  const outer: Branch[][] = [];
  const inner: Branch[][] = [];
  let busyUntil = 0;
  for (const { position, from, to, lastClock } of siblings) {
    if (busyUntil <= position.clock) outer.push([]);
    busyUntil = Math.max(busyUntil, lastClock);
    const fork = outer.at(-1) as Branch[];
    const causes = (steps[from]?.after ?? []).filter((cause) => cause.clock > position.clock && !isShared(cause));
    const waitedFor = causes.map((cause) => places.get(cause) ?? -1).filter((at) => at >= (fork[0]?.from ?? from));
    const earliest = Math.min(from, ...waitedFor);
    const isLastDone = (fork.at(-1)?.lastClock ?? Number.POSITIVE_INFINITY) <= position.clock;
    const first =
      earliest < from ? fork.findLastIndex((branch) => branch.from <= earliest) : fork.length - Number(isLastDone);
    const joined = fork.splice(first);
    if (joined.length > 1) inner.push(joined);
    const latest = joined.reduce((last, branch) => Math.max(last, branch.lastClock), lastClock);
    fork.push({ from: joined[0]?.from ?? from, to, lastClock: latest });
  }
  return [...outer.filter((fork) => fork.length > 1), ...inner.reverse()];
}

/** Whichever branch comes first makes a shared login for all. */
function isShared(step: Step): boolean {
  return step.kind === "http" && step.call.shared === true;
}

/** Code that was started early and then waited for its turn, such as a queue's worker, follows what it waited for. */
function afterTheirCauses(steps: Step[], places: Map<Step, number>, branches: Map<Step, string>): Step[] {
  // If calls overlap, then waiting for one of them is a limit on concurrency, and which one it is depends on timing.
  const isCause = (cause: Step): boolean =>
    places.has(cause) && !isShared(cause) && !(cause.kind === "llm" && cause.rivals.length > 0);
  const isLater = (step: Step, at: number): boolean =>
    step.after.some((cause) => (places.get(cause) ?? -1) > at && isCause(cause));
  if (!steps.some(isLater)) return steps;

  const done = new Set<Step>();
  const parked = new Map<Step, Step[]>();
  const held = new Set<Step>();
  const waiting = steps.toReversed();
  for (let step = waiting.pop(); step; step = waiting.pop()) {
    const cause = step.after.find((one) => !done.has(one) && (held.has(one) || isCause(one)));
    if (cause) {
      parked.set(cause, [step, ...(parked.get(cause) ?? [])]);
      held.add(step);
      branches.delete(step);
    } else {
      done.add(step);
      waiting.push(...(parked.get(step) ?? []));
    }
  }
  return [...done];
}

/** A step with no known cause follows everything that had started before it. */
function withUnplaced(placed: Step[], started: readonly Step[]): Step[] {
  if (placed.length === started.length) return placed;
  const places = new Map(placed.map((step, at) => [step, at]));
  let furthest = -1;
  for (const step of started) {
    if (step.position) furthest = Math.max(furthest, places.get(step) ?? -1);
    else places.set(step, furthest + 0.5);
  }
  return started.toSorted((a, b) => (places.get(a) ?? 0) - (places.get(b) ?? 0));
}
