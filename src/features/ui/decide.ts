// Accepts or rejects the cases that a page showed, if all is still as it showed them.
import { computeVerdict } from "../../compare/verdict.js";
import { type CaseName, fullName } from "../../core/baseline.js";
import type { CaseRun, Run } from "../../core/run.js";
import { acceptShown } from "../../engine/accept/accept-shown.js";
import { baselinesAt } from "../../engine/baselines/base-files.js";
import { cleanReason } from "../../engine/baselines/record.js";
import { HarnessError, isHarnessError } from "../../platform/errors.js";
import { findCommit } from "../../platform/git/repository.js";
import { diskBaselines, readBaseline, rewriteBaseline, stampOf } from "../../store/baselines.js";
import { type CaseFiles, caseFilesAt, namesOf, paired, putCaseFiles, readCaseFiles } from "../../store/case-files.js";
import { asOneChange } from "../../store/changes.js";
import { caseFile } from "../../store/names.js";
import { currentStamp, readRejection, saveRejection } from "../../store/rejections.js";
import { isRunning } from "../../store/running.js";
import { readRun } from "../../store/runs.js";
import type { Decided, Decision } from "./api-types.js";
import { folderOfRun, hasSameResults } from "./saved-runs.js";
import { standingOf, wasOnBranch } from "./standing.js";

const LOOK_AGAIN = "Nothing was changed. Look at it again, and then decide.";

interface Shown {
  folder: string;
  run: Run;
  cases: CaseRun[];
  /** For these, the change is between the merge base's baseline and the branch's. */
  onBranch: Set<CaseRun>;
}

function shownCases(root: string, decision: Decision): Shown {
  const folder = folderOfRun(root, decision.run);
  if (isRunning(folder)) throw new HarnessError("this run is still going on. Decide when it has ended.");
  const run = readRun(folder);
  if (!hasSameResults(folder, decision.stamp))
    throw new HarnessError(`the run has changed since the page drew it. ${LOOK_AGAIN}`);
  const verdicts = new Map(computeVerdict(run).cases.map((one) => [fullName(one.run), one]));
  const onBranch = new Set<CaseRun>();
  const cases = decision.cases.map(({ name }) => {
    const verdict = verdicts.get(name);
    const state = verdict && standingOf(root, run, verdict).state;
    if (!verdict || state === "quiet") throw new HarnessError(`this run has no change of ${name} to decide on.`);
    if (state === "outdated")
      throw new HarnessError(
        `the baseline of ${name} has changed since this run. Run the case again, and then decide.`,
      );
    if (wasOnBranch(run, verdict)) onBranch.add(verdict.run);
    return verdict.run;
  });
  requireStamps(root, cases, decision);
  return { folder, run, cases, onBranch };
}

function requireStamps(root: string, cases: readonly CaseRun[], decision: Decision): void {
  const changed = cases.find((one, at) => currentStamp(root, one) !== decision.cases[at]?.stamp);
  if (changed)
    throw new HarnessError(`the baseline of ${fullName(changed)} has changed since the page drew it. ${LOOK_AGAIN}`);
}

/** It loads the suites, as `accept` does, so the server calls it in a new process. */
export async function accept(
  root: string,
  decision: Decision,
  options: { reason: string; defaultFiles?: readonly string[] },
): Promise<Decided> {
  const { folder, run, cases } = shownCases(root, decision);
  const reason = cleanReason(options.reason);
  const { traces } = await acceptShown(run, cases.map(fullName), { root, ...options, reason });
  const decided: Decided = { done: [], refused: [] };
  for (const [{ verdict }, result] of traces) {
    if (result.result === "refused") decided.refused.push({ name: result.name, why: result.why });
    else {
      // A `record` has written the trace already, and a reason comes along only with a change that blocks.
      if (readBaseline(diskBaselines(root), caseFile(verdict.run))?.reason !== reason)
        rewriteBaseline(root, verdict.run, (stored) => ({ ...stored, reason }));
      saveRejection(folder, verdict.run, undefined);
      decided.done.push(result.name);
    }
  }
  return decided;
}

/** Makes each case's baseline the one that the run compared with. What that replaces is kept in the run's folder. */
export async function reject(root: string, decision: Decision): Promise<Decided> {
  const shown = shownCases(root, decision);
  const { folder, cases } = shown;
  const earlier = await earlierFiles(root, shown);
  const decided: Decided = { done: [], refused: [] };
  asOneChange(root, () => {
    requireStamps(root, cases, decision);
    const restored: [CaseName, CaseFiles][] = [];
    for (const one of cases) {
      const files = earlier(one);
      if (files === undefined) {
        const why = "the baseline that this run compared with is in no commit that it knows, so it can't be put back.";
        decided.refused.push({ name: fullName(one), why: `${why} Undo your edit, and record the case again.` });
        continue;
      }
      decided.done.push(fullName(one));
      if (readRejection(root, folder, one)) continue;
      const now = namesOf(one).map((name) => readCaseFiles(root, name));
      const isSame =
        files === "same" || now.every(({ baseline }, at) => stampOf(baseline) === stampOf(files[at]?.baseline));
      // This is saved before the root changes, so that a kill in between loses nothing.
      saveRejection(
        folder,
        one,
        isSame ? { stamp: currentStamp(root, one) } : { stamp: stampIn(files), set_aside: now },
      );
      if (!isSame) restored.push(...paired(one, files));
    }
    putCaseFiles(root, restored);
  });
  return decided;
}

const stampIn = (files: readonly CaseFiles[]): string => stampOf(files.find((one) => one.baseline)?.baseline) ?? "";

/** A run holds the baselines that it compared with, but not their recordings, so the files come from git. */
async function earlierFiles(
  root: string,
  { run, cases, onBranch }: Shown,
): Promise<(one: CaseRun) => CaseFiles[] | "same" | undefined> {
  const isSame = (one: CaseRun): boolean =>
    !onBranch.has(one) && currentStamp(root, one) === (one.baseline_stamp ?? "");
  const names = cases.filter((one) => !isSame(one)).flatMap(namesOf);
  const filesAt = async (ref: string | null | undefined): Promise<(one: CaseRun) => CaseFiles[]> => {
    const commit = await findCommit(names.length > 0 ? (ref ?? "") : "", root).catch((error: unknown) => {
      // Outside a repository there is no commit to look in.
      if (!isHarnessError(error)) throw error;
    });
    if (!commit) return () => [];
    const filesOf = await caseFilesAt(root, { commit, source: await baselinesAt(commit, root, commit) }, names);
    return (one) => namesOf(one).map(filesOf);
  };
  const [atBase, atRun] = await Promise.all([filesAt(run.settings.base?.commit), filesAt(run.commit)]);
  const atHead = await filesAt("HEAD");
  return (one) => {
    if (isSame(one)) return "same";
    if (onBranch.has(one)) return one.is_added ? [] : [atBase(one)].find(stampIn);
    if (one.baseline_stamp === undefined) return [];
    return [atRun(one), atHead(one)].find((files) => stampIn(files) === one.baseline_stamp);
  };
}
