import * as v from "valibot";
import type { SimulatedUser } from "../core/suite.js";
import { type ModelChoice, type ModelFunction, resolveModel } from "../graders/judges/model.js";
import { fingerprint } from "../platform/json.js";
import { argument, NOT_EMPTY, readOptions, wholeNumber } from "../platform/schema.js";
import { maskingOf } from "../redact/masks.js";
import { credentialsIn } from "../redact/secrets.js";

export interface SimulatedUserOptions {
  /** The goal says who the user is, what they want and what they know. */
  goal: string;
  /** The user sends at most this many messages, by default 10. */
  maxTurns?: number;
  /** By default, the default judge's model plays the user. */
  model?: ModelChoice | ModelFunction;
}

/** Returns a case's `turns`, in which a model plays the user until the goal is met or `maxTurns` is reached. */
export function simulatedUser(options: SimulatedUserOptions): SimulatedUser {
  readOptions("simulatedUser", { goal: NOT_EMPTY, maxTurns: wholeNumber(1), model: v.unknown() }, options);
  const { goal, maxTurns = 10 } = options;
  argument("simulatedUser", "a goal", NOT_EMPTY, goal);
  const model = options.model === undefined ? undefined : resolveModel(options.model);
  return {
    signature: fingerprint({ goal: maskingOf(credentialsIn(process.env)).text(goal), maxTurns }),
    maxTurns,
    async next(history, judging, signal) {
      const { nextUserMessage } = await import("./user-turn.js");
      return nextUserMessage({ goal, model, history }, judging, signal);
    },
  };
}
