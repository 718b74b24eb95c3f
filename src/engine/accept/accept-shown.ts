// Accepts cases that a reviewer has been shown, which covers their changed writes and failures as naming them does.
import { fullName } from "../../core/baseline.js";
import type { Run } from "../../core/run.js";
import { HarnessError } from "../../platform/errors.js";
import { cleanReason } from "../baselines/record.js";
import { type AcceptOptions, acceptNamed, type CaseChanges } from "./accept-named.js";
import { type Acceptance, acceptCases } from "./accept-traces.js";
import { type Candidate, candidatesOf } from "./candidates.js";
import { markUnmasked } from "./current-masks.js";

export interface Accepted {
  /** What became of each case's trace. A refusal says why, and what to run. */
  traces: Map<Candidate, Acceptance>;
  /** Each case's changes that need accepting by name. They are accepted only with a reason, and then have it. */
  changes: CaseChanges[];
}

/**
 * Accepts the cases of a saved run that have these full names. A case is accepted whole, so the caller must have shown
 * all of its failures and changed actions, and not only those of one group.
 */
export async function acceptShown(
  run: Run,
  names: readonly string[],
  options: Omit<AcceptOptions, "cases" | "skip">,
): Promise<Accepted> {
  const all = new Map(candidatesOf(run).map((one) => [fullName(one.verdict.run), one]));
  const shown = [...new Set(names)].map((name): Candidate => {
    const candidate = all.get(name);
    if (candidate) return { ...candidate, isShown: true };
    throw new HarnessError(`run ${run.id} saved no trace of ${name}. Run 'agentprdiff check' on the case first.`);
  });
  const reason = cleanReason(options.reason);
  await markUnmasked(options.root, shown);
  const traces = acceptCases(options.root, shown, reason);
  return { traces, changes: await acceptShownChanges(traces, { ...options, reason }) };
}

/** A case that was refused or not shown must not be accepted by its name all the same. */
export function acceptShownChanges(traces: Accepted["traces"], options: AcceptOptions): Promise<CaseChanges[]> {
  const taken = takenOf(traces);
  const cases = taken.filter(({ isShown }) => isShown).map(({ verdict }) => fullName(verdict.run));
  return acceptNamed(taken, { ...options, cases });
}

export function takenOf(traces: Accepted["traces"]): Candidate[] {
  return [...traces].flatMap(([candidate, { result }]) => (result === "refused" ? [] : candidate));
}
