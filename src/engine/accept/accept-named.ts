// The second step of `accept`: it accepts the blocking changes of the cases that were named, and lists the others'.
import { blockingChanges, relativeFailures } from "../../compare/blocking-changes.js";
import { type CaseName, fullName } from "../../core/baseline.js";
import type { BlockingChange } from "../../core/run.js";
import { HarnessError, ignoreHarnessError, isHarnessError } from "../../platform/errors.js";
import { usualMergeBase } from "../../platform/git/repository.js";
import { diskBaselines, readBaseline } from "../../store/baselines.js";
import { moveRenamed } from "../../store/moves.js";
import { caseFile } from "../../store/names.js";
import { namedCases } from "../../suites/filters.js";
import { acceptChanges, type ChangesSince, changesSinceBase } from "../baselines/accept-changes.js";
import { withSuites } from "../baselines/plan-suites.js";
import type { AnyRunOptions } from "../options.js";
import type { Candidate } from "./candidates.js";

export interface CaseChanges extends CaseName {
  /** Those that are accepted have a reason. */
  blocking_changes: BlockingChange[];
  isWritten: boolean;
}

export type AcceptOptions = Pick<AnyRunOptions, "files" | "defaultFiles" | "cases" | "skip" | "reason" | "base"> & {
  root: string;
};
type Found = CaseName & { renamed_from?: CaseName; file?: string; sources: ChangesSince[] };

/** `taken` are the candidates whose traces are now baselines. */
export async function acceptNamed(taken: readonly Candidate[], options: AcceptOptions): Promise<CaseChanges[]> {
  const { root, reason, cases: patterns } = options;
  const found = new Map<string, Found>();
  for (const one of patterns?.length && reason !== undefined ? await sinceBase(taken, options) : [])
    found.set(fullName(one), one);
  for (const candidate of taken) {
    const { suite_name, case_name } = candidate.verdict.run;
    const one = found.get(fullName({ suite_name, case_name })) ?? { suite_name, case_name, sources: [] };
    const ofRun = sinceRun(root, candidate);
    const wasBaseUnseen = candidate.isShown && !ofRun.isBase;
    one.sources = [...one.sources.map((source) => (wasBaseUnseen ? onlyShown(source, ofRun) : source)), ofRun];
    found.set(fullName(one), one);
  }
  const named = namedCases([...found.values()], patterns);
  for (const { isShown, verdict } of taken) if (isShown) named.add(fullName(verdict.run));
  return [...found].map(([name, { sources, ...one }]): CaseChanges => {
    if (reason !== undefined && named.has(name)) {
      moveRenamed(root, [one]);
      const { accepted, isWritten } = acceptChanges(root, one, sources, reason);
      return { ...one, blocking_changes: accepted, isWritten };
    }
    const changes = sources.find((source) => source.changes.length > 0)?.changes ?? [];
    return { ...one, blocking_changes: changes.filter((change) => change.reason === undefined), isWritten: false };
  });
}

/** A reviewer who saw one run's changes has not seen those that the branch had recorded before it. */
function onlyShown(source: ChangesSince, shown: ChangesSince): ChangesSince {
  const ids = new Set(shown.changes.map(({ id }) => id));
  return { ...source, changes: source.changes.filter(({ id, reason }) => reason !== undefined || ids.has(id)) };
}

/** How the baseline on the disk differs from the one that the run compared with. */
function sinceRun(root: string, { verdict: { run }, run: { mode, settings } }: Candidate): ChangesSince {
  const [before, saved = []] = [run.baseline, run.blocking_changes];
  if (mode === "record") return { changes: saved, before, isBase: false };
  const own = ignoreHarnessError(() => readBaseline(diskBaselines(root), caseFile(run)));
  const changes = before && own ? [...blockingChanges(before, own), ...relativeFailures(run.trials)] : [];
  // A baseline of several trials was not rewritten, so it may not show that the suite was loosened.
  const loosenings = saved.filter(({ id, kind }) => kind === "loosening" && !changes.some((one) => one.id === id));
  return { changes: [...changes, ...loosenings], before, isBase: settings.base !== undefined };
}

/** The saved run may be on another machine, or may have compared with a baseline that was already the branch's. */
async function sinceBase(taken: readonly Candidate[], { base, ...options }: AcceptOptions): Promise<Found[]> {
  const runs = taken.map(({ run }) => run);
  const savedFiles = runs.every(({ files }) => files.length > 0) ? runs.flatMap(({ files }) => files) : [];
  const files = options.files?.length ? options.files : [...new Set(savedFiles)];
  const ref = base ?? runs.find(({ settings }) => settings.base)?.settings.base?.ref;
  const request = { ...options, files, acceptsAgainst: { ref }, callsNoModel: true };
  if (taken.length === 0 && ref === undefined) await requireMainBranch(options.root);
  return withSuites("review", request, async ({ cases }, context) => {
    const found: Found[] = [];
    for (const planned of cases.filter(({ run }) => run.problem === undefined)) {
      const { suite_name, case_name, renamed_from, file } = planned.run;
      found.push({ suite_name, case_name, renamed_from, file, sources: [await changesSinceBase(planned, context)] });
    }
    return found;
  }).catch((error: unknown) => {
    // A suite that a program handed to `check()`, or a test, is in no file that loads, so its saved run is all there is.
    const areTests = taken.every(({ verdict }) => verdict.run.test);
    if (!isHarnessError(error) || taken.length === 0 || (base !== undefined && !areTests)) throw error;
    return [];
  });
}

/** With no saved trace and no base, nothing is known of what changed, which is not to say that nothing did. */
async function requireMainBranch(root: string): Promise<void> {
  // Outside a repository there is no branch to accept anything for.
  const isFound = await usualMergeBase(root).catch((error: unknown) => {
    if (isHarnessError(error)) return true;
    throw error;
  });
  if (isFound) return;
  throw new HarnessError(
    "there is no saved trace to accept, and no main or master branch to compare with. Name this branch's base with --base.",
  );
}
