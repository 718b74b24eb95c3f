// Lists what accepting a case would cover, beyond the failures and changed actions that its review draws.
import { blockingChanges } from "../../compare/blocking-changes.js";
import { baselineOfTrials } from "../../compare/review/from-baselines.js";
import { type BlockingChange, type CaseVerdict, openChanges } from "../../core/run.js";

/**
 * A review draws one trial, as today's `ignore` leaves it. Accepting also covers the other trials' writes, the writes that
 * a new `ignore` hides, a pass rate that fell, and whatever the suite has loosened.
 */
export function undrawnChanges({ run, repeats_own }: CaseVerdict): BlockingChange[] {
  const { baseline, trials, blocking_changes: saved = [] } = run;
  const areWhole = trials.every(({ fault, replay }) => !fault && !replay?.miss);
  const next = baseline && areWhole ? baselineOfTrials(run, trials) : undefined;
  const sinceBaseline = baseline && next ? blockingChanges(baseline, next) : [];
  // These trials replace neither the branch's own baseline, where they repeat it, nor one of more trials.
  const replaces = !repeats_own && trials.length >= (baseline?.noise?.trials ?? 1);
  const fresh = sinceBaseline.filter(
    ({ id, kind }) => (replaces || kind === "loosening") && !saved.some((one) => one.id === id),
  );
  const all = [...openChanges(run), ...fresh];
  const areWritesDrawn = trials.length === 1 && !all.some(({ kind }) => kind === "loosening");
  return all.filter(({ id, kind }) => (kind === "write" ? !areWritesDrawn : !/^(fails|differs) /.test(id)));
}
