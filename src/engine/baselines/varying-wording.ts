// A few trials of one case may agree by chance, so the whole suite says whether its model words things anew each time.
import type { Baseline, BehaviourPart } from "../../core/baseline.js";
import type { CaseRun } from "../../core/run.js";
import { ignoreHarnessError } from "../../platform/errors.js";
import { groupBy } from "../../platform/group-by.js";
import { diskBaselines, folderOf, readBaseline } from "../../store/baselines.js";
import { caseFile } from "../../store/names.js";

const WORDED: readonly BehaviourPart[] = ["replies", "arguments"];

/** The parts that differed between trials that began with the same request. */
function sampledParts(baseline: Baseline | undefined): BehaviourPart[] {
  const varied = baseline?.noise?.varied ?? [];
  return varied.includes("opening") || varied.includes("model") ? [] : varied.filter((part) => WORDED.includes(part));
}

const repeatedBaselines = ({ baseline, replayed_baseline: own }: CaseRun): Baseline[] =>
  [baseline, own].flatMap((one) => (one?.noise ? one : []));

/** Marks the baselines of each suite whose wording varies. The cases that don't run count too, so a filter changes no verdict. */
export function markVaryingWording(cases: readonly CaseRun[], root: string): void {
  const repeated = cases.filter((one) => repeatedBaselines(one).length > 0);
  if (repeated.length === 0) return;
  const disk = diskBaselines(root);
  const selected = new Set(cases.map(caseFile));
  const others = groupBy(
    disk.files().filter((file) => !selected.has(file)),
    folderOf,
  );
  for (const [folder, ofSuite] of groupBy(repeated, (one) => folderOf(caseFile(one)))) {
    const baselines = ofSuite.flatMap(repeatedBaselines);
    const parts = new Set(baselines.flatMap(sampledParts));
    for (const file of others.get(folder) ?? []) {
      if (parts.size === WORDED.length) break;
      for (const part of sampledParts(ignoreHarnessError(() => readBaseline(disk, file)))) parts.add(part);
    }
    if (parts.size > 0) for (const baseline of baselines) baseline.suite_varies = [...parts].sort();
  }
}
