// This finds what a merge left unresolved in our files, for `record --replay-or-live`.
import { join } from "node:path";
import { mergeRecordings } from "../../capture/merge-recordings.js";
import { checkRecording } from "../../capture/recording-format.js";
import { type Baseline, fullName } from "../../core/baseline.js";
import { catchHarnessError, ignoreHarnessError, isHarnessError } from "../../platform/errors.js";
import { unmergedFiles } from "../../platform/git/conflicts.js";
import { diskBaselines, readBaseline, readRecording, sharedFileError } from "../../store/baselines.js";
import { type Side, sidesOf } from "../../store/merge-sides.js";
import { caseFile, foldCase } from "../../store/names.js";
import { isSameCase } from "../../store/owners.js";
import { ConflictError, MEND_COMMAND, MismatchError } from "../../store/stored-json.js";
import type { RunContext } from "../context.js";
import type { Leftover } from "../plan.js";
import type { PlannedCase } from "../planned-case.js";
import type { DefinedCase } from "../select.js";
import { applyCurrentMasks } from "./attach-baselines.js";
import { matchBaselines } from "./renamed-cases.js";

/** Gives each torn case the sides of its merge. Any other command only gets a problem for each leftover. */
export async function attachConflicts(
  cases: readonly PlannedCase[],
  { defined, gone }: { defined: readonly DefinedCase[]; gone: readonly string[] },
  context: RunContext,
): Promise<Leftover[]> {
  const { root, options, replay } = context;
  const disk = diskBaselines(root);
  const unmerged = gone.length === 0 ? [] : await unmergedFiles(join(root, "baselines"));
  const deleted = gone.filter((file) => unmerged.includes(file));
  if (!options.isRecord || replay !== "replay-or-live") {
    const conflict = "has a merge conflict: one side deleted it, and the other changed it";
    context.problems.push(...deleted.map((file) => `${disk.label(file)} ${conflict}. Run: ${MEND_COMMAND}`));
    return [];
  }
  const baselines = deleted.flatMap((file) => ignoreHarnessError(() => readBaseline(disk, file)) ?? []);
  const renames = matchBaselines(baselines, defined, context.credentials());
  const formerFiles = new Map(renames.map(({ from, to }) => [fullName(to), caseFile(from)]));
  const filesOf = ({ run }: PlannedCase): string[] => [caseFile(run)].concat(formerFiles.get(fullName(run)) ?? []);
  const torn = cases.filter((planned) => isTorn(planned, root) || formerFiles.has(fullName(planned.run)));
  const sides = await sidesOf(root, torn.flatMap(filesOf), checkRecording);
  for (const planned of torn) {
    await attachSides(
      planned,
      filesOf(planned).flatMap((file) => sides.get(file) ?? []),
      context,
    );
  }
  return deleted.map((file) => ({ file, heir: [...formerFiles].find(([, former]) => former === file)?.[0] }));
}

function isTorn(planned: PlannedCase, root: string): boolean {
  const { run } = planned;
  if (
    !run.baseline &&
    catchHarnessError(() => readBaseline(diskBaselines(root), caseFile(run))) instanceof ConflictError
  )
    return true;
  if (run.problem !== undefined) return false;
  const recording = catchHarnessError(() => readRecording(root, run, checkRecording, run.baseline));
  if (!isHarnessError(recording) && planned.isRecorded) planned.recording = recording;
  return recording instanceof ConflictError || recording instanceof MismatchError;
}

async function attachSides(planned: PlannedCase, sides: readonly Side[], context: RunContext): Promise<void> {
  const { run } = planned;
  const file = caseFile(run);
  const other = sides
    .flatMap(({ baseline }) => baseline?.trace ?? [])
    .find((name) => !isSameCase(name, run) && foldCase(caseFile(name)) === foldCase(file));
  run.problem = other && sharedFileError(context.root, file, other, run).message;
  if (other) return;
  // Git follows a rename, so one side may still have the old name.
  const current = (baseline: Baseline): Promise<Baseline> => {
    const trace = { ...baseline.trace, suite_name: run.suite_name, case_name: run.case_name };
    return applyCurrentMasks({ ...baseline, trace }, planned, context);
  };
  const masked: Side[] = [];
  for (const { baseline, recording } of sides)
    masked.push({ baseline: baseline && (await current(baseline)), recording });
  run.baseline ??= masked.find(({ baseline }) => baseline)?.baseline;
  planned.isTorn = true;
  if (!planned.isRecorded) return;
  planned.sides = masked.filter(({ recording }) => recording);
  planned.recording = mergeRecordings(sides.flatMap(({ recording }) => (recording ? [recording] : [])));
}
