import { accessSync, constants, existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { checkRecording } from "../../capture/recording-format.js";
import { readSuiteRecording } from "../../capture/requests/suite-recording.js";
import { lacks } from "../../core/baseline.js";
import { catchHarnessError, isHarnessError } from "../../platform/errors.js";
import { listFolder, TEMPORARY_SUFFIX } from "../../platform/files.js";
import { splitAtExisting } from "../../platform/git/folders.js";
import { displayPath } from "../../platform/paths.js";
import { diskBaselines, readBaseline, readRecording } from "../../store/baselines.js";
import { isRunFolder, kindOfRun } from "../../store/runs.js";
import { unusedFiles } from "../../store/share.js";
import { SUITE_RECORDING_FILE } from "../../store/suite-recordings.js";
import type { RootHealth } from "./types.js";

/** Reads every baseline and recording, as a run would. */
export function checkRoot(root: string): RootHealth {
  const unreadable: string[] = [];
  const reading = <Value>(read: () => Value): Value | undefined => {
    const value = catchHarnessError(read);
    return isHarnessError(value) ? void unreadable.push(value.message) : value;
  };
  const list = (...folder: string[]): string[] => reading(() => listFolder(join(root, ...folder))) ?? [];
  const filesIn = (folder: string): string[] =>
    list(folder).flatMap((suite) => list(folder, suite).map((file) => `${suite}/${file}`));
  const [inBaselines, inRecordings] = [
    filesIn("baselines"),
    filesIn("recordings").filter((file) => !file.endsWith(SUITE_RECORDING_FILE)),
  ];
  const baselines = new Set(inBaselines.filter((file) => file.endsWith(".json")));
  const recordings = inRecordings.filter((file) => file.endsWith(".json"));

  const disk = diskBaselines(root);
  let foreign = 0;
  for (const file of baselines) {
    const baseline = reading(() => readBaseline(disk, file));
    if (!baseline) continue;
    if (lacks(baseline, "verdicts")) foreign++;
    reading(() => readRecording(root, baseline.trace, checkRecording, undefined, disk));
  }
  for (const suite of list("recordings").filter((name) => !name.startsWith(".")))
    reading(() => readSuiteRecording(join(root, "recordings"), suite));
  const isTemporary = (file: string): boolean => file.endsWith(TEMPORARY_SUFFIX);
  const runs = list("runs").filter(kindOfRun);
  const broken = runs.filter((name) => !isRunFolder(join(root, "runs", name)));
  const leftovers = [
    ...inBaselines.filter(isTemporary).map((file) => `baselines/${file}`),
    ...list("baselines").flatMap((suite) =>
      (reading(() => unusedFiles(root, suite)) ?? []).map((name) => `baselines/${suite}/${name}`),
    ),
    ...inRecordings
      .filter((file) => isTemporary(file) || (file.endsWith(".json") && !baselines.has(file)))
      .map((file) => `recordings/${file}`),
    ...broken.map((name) => `runs/${name}`),
  ];
  return {
    path: displayPath(resolve(root)),
    exists: existsSync(root),
    writable: isWritable(root),
    baselines: baselines.size,
    foreign_baselines: foreign,
    recordings: recordings.length,
    runs: runs.length - broken.length,
    unreadable,
    leftovers: leftovers.map((file) => displayPath(resolve(root, file))),
  };
}

function isWritable(root: string): boolean {
  try {
    accessSync(splitAtExisting(root).existing, constants.W_OK);
    return statSync(root, { throwIfNoEntry: false })?.isDirectory() ?? true;
  } catch {
    return false;
  }
}
