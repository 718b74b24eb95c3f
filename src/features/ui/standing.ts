// Works out where a case stands from the files alone, so that `accept` in a terminal shows on the page too.
import { blockingChanges } from "../../compare/blocking-changes.js";
import { differsFrom } from "../../compare/changes.js";
import type { Baseline } from "../../core/baseline.js";
import { type CaseRun, type CaseVerdict, openChanges, type Run } from "../../core/run.js";
import { ignoreHarnessError } from "../../platform/errors.js";
import { diskBaselines, readBaseline, storedName } from "../../store/baselines.js";
import { caseFile } from "../../store/names.js";
import { currentStamp, readRejection } from "../../store/rejections.js";
import { runFolder } from "../../store/runs.js";
import type { Standing } from "./api-types.js";

/** Each decision draws the page again, and must not compare every baseline that earlier ones wrote. */
const writtenStandings = new WeakMap<CaseVerdict, Standing>();

export function standingOf(root: string, run: Run, verdict: CaseVerdict): Standing {
  const one = verdict.run;
  const stamp = currentStamp(root, one);
  const standing = (state: Standing["state"], is_written = false): Standing => ({ state, is_written, stamp });
  if (!needsDecision(run, verdict)) return standing("quiet");
  if (readRejection(root, runFolder(root, run.id), one)) return standing("rejected");
  const isAsCompared = stamp === (one.baseline_stamp ?? "");
  if (isAsCompared && run.mode !== "record") {
    const isOnBranch = wasOnBranch(run, verdict);
    const isAccepted = one.accepted && !verdict.differs && !verdict.regressed && openChanges(one).length === 0;
    return isAccepted
      ? { ...standing("accepted", isOnBranch), reason: one.accepted?.reason }
      : standing("open", isOnBranch);
  }
  let known = writtenStandings.get(verdict);
  if (known?.stamp !== stamp) {
    known = { ...writtenStanding(root, one), stamp };
    writtenStandings.set(verdict, known);
  }
  return known;
}

function writtenStanding(root: string, one: CaseRun): Omit<Standing, "stamp"> {
  const own = ignoreHarnessError(() => readBaseline(diskBaselines(root), caseFile(storedName(root, one))));
  if (!own || !holdsTrial(own, one)) return { state: "outdated", is_written: false };
  const isCovered = !one.baseline || blockingChanges(one.baseline, own).every(({ reason }) => reason !== undefined);
  if (own.reason === undefined || !isCovered) return { state: "open", is_written: true };
  return { state: "accepted", is_written: true, reason: own.reason };
}

/** Under `--base`, the branch's own baseline may have held the change when the run began. */
export function wasOnBranch({ settings }: Run, { run, repeats_own, differs }: CaseVerdict): boolean {
  return (
    settings.base !== undefined && (run.is_added ? run.baseline_stamp !== undefined && !differs : repeats_own === true)
  );
}

function needsDecision({ mode }: Run, { run, outcome }: CaseVerdict): boolean {
  if (mode === "record") return run.written === "created" || run.written === "updated";
  const isNews = outcome !== "pass" && outcome !== "flaky";
  return run.trials.length > 0 && (isNews || Boolean(run.renamed_from ?? run.blocking_changes?.length));
}

function holdsTrial(own: Baseline, { trials, ignore }: CaseRun): boolean {
  return trials.some(({ trace }) => !differsFrom(own, trace, ignore));
}
