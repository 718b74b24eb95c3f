// `record --reason` accepts a lasting decline by starting a case's history anew. A laptop's history is never pushed, so
// the new start is written into the baseline, and reaches CI with the commit.
import { historyRestart, relativeFailures } from "../../compare/blocking-changes.js";
import { declinedCases } from "../../compare/history/declined.js";
import { type Filed, historyKey } from "../../compare/history/key.js";
import { samplesOf } from "../../compare/outcome.js";
import { type Baseline, fullName } from "../../core/baseline.js";
import type { CaseRun, Run } from "../../core/run.js";
import { namedCases } from "../../suites/filters.js";
import type { AnyRunOptions } from "../options.js";

/**
 * Returns the test of whether a case starts anew, once its trials have ended. A case that is named does so even if this
 * clone shows no decline, since it may not have fetched the history.
 */
export function restartsHistory({ cases }: Run, { reason, cases: patterns }: AnyRunOptions): (run: CaseRun) => boolean {
  if (reason === undefined) return () => false;
  const [named, declined] = [namedCases(cases, patterns), new Set(declinedCases(cases))];
  return (run) => {
    const { baseline } = run;
    if (!baseline || samplesOf(run).length === 0) return false;
    // The acceptance holds the case to its new baseline under `--base`, which only its name may do for such a failure.
    if (!named.has(fullName(run))) return declined.has(run) && relativeFailures(run.trials).length === 0;
    return declined.has(run) || (baseline.noise !== undefined && reason !== baseline.reason);
  };
}

/** An edit has a history of its own already, so it needs no new start. */
export function withNewHistory(fresh: Baseline, before: Baseline | undefined, run: Filed): Baseline {
  const { reason } = fresh;
  if (!before || reason === undefined || historyKey(fresh, run) !== historyKey(before, run)) return fresh;
  const at = new Date().toISOString();
  const { id, text } = historyRestart(at);
  const earlier = historyRestart(fresh.history_from).id;
  const accepted = [...(fresh.accepted ?? []).filter((one) => one.id !== earlier), { id, change: text, reason, at }];
  return { ...fresh, history_from: at, accepted };
}
