import type { SimulatedUser } from "../core/agent.js";
import { type ModelChoice, type ModelFunction, resolveModel } from "../graders/judges/model.js";
import { requireNumber, requireOptions, requireText } from "../platform/arguments.js";
import { fingerprint } from "../platform/json.js";

export interface SimulatedUserOptions {
  /** Who the user is, what they want and what they know. */
  goal: string;
  /** The most messages that they send. Default: 10. */
  maxTurns?: number;
  /** Default: the default judge's model. */
  model?: ModelChoice | ModelFunction;
}

/** A model that plays the user, as a case's `turns`, until the goal is met or `maxTurns` is reached. */
export function simulatedUser(options: SimulatedUserOptions): SimulatedUser {
  requireOptions("simulatedUser", options, ["goal", "maxTurns", "model"]);
  const { goal, maxTurns = 10 } = options;
  requireText("simulatedUser", "a goal", goal);
  requireNumber("simulatedUser", "maxTurns", "a whole number of 1 or more", maxTurns);
  const model = options.model === undefined ? undefined : resolveModel(options.model);
  return {
    signature: fingerprint({ goal, maxTurns }),
    maxTurns,
    async next(history, judging, signal) {
      const { nextUserMessage } = await import("./user-turn.js");
      return nextUserMessage({ goal, model, history }, judging, signal);
    },
  };
}
