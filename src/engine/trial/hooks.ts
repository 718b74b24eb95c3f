import type { Scope } from "../../capture/current-trial.js";
import type { Fault } from "../../core/transport.js";
import { describeError } from "../../platform/errors.js";
import { withinLimit } from "../clock.js";
import type { PlannedCase } from "../planned-case.js";

/** A short `timeoutMs` is meant for the agent, not for the server that a hook starts. */
export function hookLimit(timeoutMs: number): number {
  return Math.max(timeoutMs, 60_000);
}

/** Runs a hook of one trial, and returns its failure as a fault. */
export async function runTrialHook(
  name: "beforeEach" | "afterEach",
  { run, suite, timeoutMs }: PlannedCase,
  index: number,
  scope: Scope,
): Promise<Fault | undefined> {
  const context = { suiteName: run.suite_name, caseName: run.case_name, trial: index };
  try {
    await withinLimit({ ...scope, what: "the hook", ms: hookLimit(timeoutMs) }, () => suite[name]?.(context));
    return undefined;
  } catch (error) {
    return { message: `${name} threw ${describeError(error)}` };
  }
}
