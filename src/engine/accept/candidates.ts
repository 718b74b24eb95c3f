import { computeVerdict } from "../../compare/verdict.js";
import { fullName } from "../../core/baseline.js";
import type { CaseRun, CaseVerdict, Run } from "../../core/run.js";
import type { Suite } from "../../core/suite.js";
import { HarnessError, ignoreHarnessError } from "../../platform/errors.js";
import { isRunFolder, listRuns, readRun } from "../../store/runs.js";
import { type Filters, filterCases } from "../../suites/filters.js";
import { COMPARED_KINDS, lastRun, SUITE_KINDS } from "../saved-runs.js";

/** A candidate is a saved case that `accept` would take, with the run that it comes from. */
export interface Candidate {
  verdict: CaseVerdict;
  run: Run;
  /** `--case` matched it. */
  isAskedFor: boolean;
  /** A reviewer was shown it before it was accepted. */
  isShown?: boolean;
  /** A mask added since the run would remove something from it. */
  isUnmasked?: boolean;
  /** This is its suite as it is today, if that loads. */
  suite?: Suite;
}

/** A case of a `record` has its baseline already, and can only have its changes accepted. */
const hasTrace = ({ trials, written }: CaseRun, { mode }: Run): boolean =>
  mode === "record" ? written !== undefined && written !== "kept" : trials.length > 0;

/** The cases of one run that have a trace to accept. */
export function candidatesOf(run: Run): Candidate[] {
  const verdicts = computeVerdict(run).cases.filter((verdict) => hasTrace(verdict.run, run));
  return verdicts.map((verdict) => ({ verdict, run, isAskedFor: false }));
}

/**
 * Finds the last run's cases that differ from their baselines or, with `--case`, each match's newest trace. It throws
 * if no saved trace matches.
 */
export function findCandidates(root: string, filters: Filters): Candidate[] {
  const isAskedFor = Boolean(filters.cases?.length);
  const hasChecked = listRuns(root, COMPARED_KINDS).some(isRunFolder);
  const kinds = isAskedFor || !hasChecked ? SUITE_KINDS : COMPARED_KINDS;
  const last = lastRun(root, kinds);
  const newest = new Map<string, Candidate>();
  const older = isAskedFor ? listRuns(root, kinds).filter(isRunFolder).slice(1) : [];
  for (const folder of [undefined, ...older]) {
    const run = folder ? ignoreHarnessError(() => readRun(folder)) : last;
    // An older trace must not stand in for one that a damaged run may hold.
    if (!run) break;
    for (const { verdict } of candidatesOf(run)) {
      const name = fullName(verdict.run);
      const isWanted = isAskedFor || run.mode !== "record" || verdict.run.blocking_changes;
      if (isWanted && !newest.has(name)) newest.set(name, { verdict, run, isAskedFor });
    }
  }
  const saved = [...newest.values()].map((candidate) => ({ ...candidate.verdict.run, candidate }));
  if (saved.length === 0)
    throw new HarnessError("the last run saved no trace to accept. Run 'agentprdiff check' first.");
  const chosen = filterCases(saved, filters).map(({ candidate }) => candidate);
  if (chosen.length === 0) {
    const cause = "no saved trace matches --case/--skip. Run 'agentprdiff check' on the case first.";
    throw new HarnessError([cause, "available cases:", ...saved.map((name) => `  ${fullName(name)}`)].join("\n"));
  }
  return chosen.filter(
    ({ verdict: { run, outcome } }) =>
      isAskedFor || run.renamed_from || run.blocking_changes || (outcome !== "pass" && outcome !== "flaky"),
  );
}
