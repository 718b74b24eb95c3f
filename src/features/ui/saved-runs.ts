// Finds the saved runs, and tells cheaply whether one has changed.
import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { SUITE_KINDS } from "../../engine/saved-runs.js";
import { HarnessError } from "../../platform/errors.js";
import { listFolder, readText } from "../../platform/files.js";
import { fingerprint, isObject, tryParseJson } from "../../platform/json.js";
import { diskBaselines } from "../../store/baselines.js";
import { rejectionsFolder } from "../../store/rejections.js";
import { isRunning } from "../../store/running.js";
import { HEADER, isRunFolder, kindOfRun, listRuns, runFolder, savedTrialIndexes } from "../../store/runs.js";
import type { ListedRun } from "./api-types.js";

export function listedRuns(root: string, otherKinds: readonly string[] = []): ListedRun[] {
  return listRuns(root, [...SUITE_KINDS, ...otherKinds])
    .filter(isRunFolder)
    .map((folder) => {
      const id = basename(folder);
      const kind = kindOfRun(id);
      return { id, kind, is_check: SUITE_KINDS.includes(kind), is_running: isRunning(folder) };
    });
}

/** The id comes from a request. Only a run's own name has a kind, so it can't lead out of the root. */
export function folderOfRun(root: string, id: string): string {
  if (kindOfRun(id) !== "" && isRunFolder(runFolder(root, id))) return runFolder(root, id);
  throw new HarnessError(`there is no saved run ${id}. Newer runs may have pushed it out. Choose one under Runs.`);
}

export function stampOfRun(folder: string): string {
  // No suite's folder starts with `@`, and a rejection is no change of the run.
  const trials = [...savedTrialIndexes(folder)].filter(([file]) => !file.startsWith("@"));
  const header = tryParseJson(readText(join(folder, HEADER)) ?? "");
  const { history, ...results } = isObject(header) ? header : { history: null };
  return `${fingerprint([results, isRunning(folder), trials])} ${fingerprint([history])}`;
}

/** A run notes what it added to the history a moment after it has ended. That redraws its page, and changes no result. */
export function hasSameResults(folder: string, stamp: string): boolean {
  return stampOfRun(folder).split(" ")[0] === stamp.split(" ")[0];
}

/** Covers all that a page is drawn from, without reading any baseline. */
export function revisionOf(root: string, id: string | undefined): string {
  const baselines = diskBaselines(root).files();
  const times = baselines.map((file) => statSync(join(root, "baselines", file), { throwIfNoEntry: false })?.ctimeMs);
  const folder = id !== undefined && kindOfRun(id) !== "" ? runFolder(root, id) : undefined;
  return fingerprint([baselines, times, folder && [stampOfRun(folder), listFolder(rejectionsFolder(folder))]]);
}
