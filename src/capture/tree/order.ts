import { groupBy } from "../../platform/group-by.js";
import { inArrivalOrder } from "./arrival-order.js";
import { askedToolsOf } from "./asked-tools.js";
import { inCauseOrder } from "./cause-order.js";
import { previousCalls } from "./conversations.js";
import type { Asked, ModelStep, Order, Step } from "./step.js";

/** `tools` holds the tool call that each step ran for, where only the conversation shows that. */
export type OrderedSteps = Order & { tools: Map<Step, Asked> };

/** Puts a trial's steps, given as they started, into an order that timing doesn't change. */
export function orderSteps(started: readonly Step[]): OrderedSteps {
  const whole: OrderedSteps = { steps: [], branches: new Map(), tools: new Map() };
  let forks = 0;
  for (const turn of groupBy(started, (step) => step.turn).values()) {
    const { steps, branches, tools } = orderTurn(turn, () => ++forks);
    whole.steps = whole.steps.concat(steps);
    for (const [step, branch] of branches) whole.branches.set(step, branch);
    for (const [step, tool] of tools) whole.tools.set(step, tool);
  }
  return whole;
}

const isOnWire = (step: Step): step is ModelStep => step.kind === "llm" && step.isOnWire;

function orderTurn(started: Step[], newFork: () => number): OrderedSteps {
  const isByArrival = started.some((step) => isOnWire(step) && !step.position);
  const order = isByArrival ? { steps: started, branches: new Map() } : inCauseOrder(started, newFork);
  if (!started.some(isOnWire)) return { ...order, tools: new Map() };
  const previous = previousCalls(order.steps.filter(isOnWire));
  const seen = order.steps.filter((step) => step.kind !== "llm" || step.isOnWire);
  const tools = askedToolsOf({ ...order, steps: seen }, previous);
  return { ...(isByArrival ? inArrivalOrder(started, previous, tools, newFork) : order), tools };
}
