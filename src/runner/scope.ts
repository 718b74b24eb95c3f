import { AsyncLocalStorage } from "node:async_hooks";
import { processWide } from "../core/current-trial.js";

/** The user's code that is no agent, such as a grader or a hook. Its model calls are not captured. */
export interface Scope {
  /** As its clock is labelled. */
  label: string;
  /** Takes what it prints, where that belongs to a trial. */
  log?: (text: string) => void;
}

export const scopeStorage: AsyncLocalStorage<Scope> = processWide("scope", () => new AsyncLocalStorage());
