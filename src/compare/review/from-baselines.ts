// Turns two sets of baselines, such as those of two commits, into compared cases.
import { allowedValues, type Baseline, type CaseName, lacks, onlyWarns } from "../../core/baseline.js";
import { type BlockingChange, type CaseRun, failureId, type Trial } from "../../core/run.js";
import { blockingChanges, countOfAssertion, newAcceptances } from "../blocking-changes.js";
import { typicalTrial } from "../noise.js";
import { baselineOf } from "../write-policy.js";
import type { ComparedAssertion, ComparedCase } from "./compared-case.js";
import { reviewCases } from "./review.js";
import type { Review } from "./types.js";

/** A case that was added has no `before`, and one that was removed has no `after`. */
export type BaselinePair = CaseName & { before: Baseline | undefined; after: Baseline | undefined };

/** `unchanged` counts the baselines whose files are the same on both sides, and so were never read. */
export function reviewBaselines(pairs: readonly BaselinePair[], unchanged = 0): Review {
  return reviewCases(pairs.map(comparedCase), unchanged);
}

/** The baseline that `record` makes of these scored trials, unless none of them finished. */
export function baselineOfTrials({ ignore, allowances }: CaseRun, trials: readonly Trial[]): Baseline | undefined {
  const typical = typicalTrial(trials);
  return typical && { ...baselineOf(trials, typical, ignore, allowances), allowances };
}

function comparedCase({ suite_name, case_name, before, after }: BaselinePair): ComparedCase {
  const blocking = before && after ? blockingChanges(before, after) : [];
  const accepted = before && after && newAcceptances(before, after).at(-1);
  const error = after?.trace.error ?? null;
  const isNewCrash = error !== null && error !== before?.trace.error;
  return {
    suite_name,
    case_name,
    before,
    after,
    isRemoved: !after,
    // A path that only the newer side ignores could hide the very change that is being reviewed.
    ignore: allowedValues(before?.allowances, "ignore"),
    assertions: after ? comparedAssertions(before, after, blocking) : [],
    isCutShort: isNewCrash,
    problem: isNewCrash ? { kind: "crash", message: error } : undefined,
    reason: accepted?.reason ?? (after?.reason === before?.reason ? undefined : after?.reason),
    blocking,
  };
}

export function comparedAssertions(
  before: Baseline | undefined,
  after: Baseline,
  blocking: readonly BlockingChange[],
): ComparedAssertion[] {
  return after.verdicts.map(({ id, name }) => ({
    id,
    name,
    before: before && !lacks(before, "verdicts") ? countOfAssertion(before, id) : undefined,
    after: countOfAssertion(after, id),
    message: "",
    warning: onlyWarns(after, id),
    reason: [...blocking, ...(after.accepted ?? [])].find((one) => one.id === failureId({ id }))?.reason,
  }));
}
