import * as v from "valibot";
import type { SimulatedUser } from "../core/suite.js";
import { type ModelChoice, type ModelFunction, resolveModel } from "../graders/judges/model.js";
import { fingerprint } from "../platform/json.js";
import { argument, NOT_EMPTY, readOptions, wholeNumber } from "../platform/schema.js";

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
  readOptions("simulatedUser", { goal: NOT_EMPTY, maxTurns: wholeNumber(1), model: v.unknown() }, options);
  const { goal, maxTurns = 10 } = options;
  argument("simulatedUser", "a goal", NOT_EMPTY, goal);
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
