import { join } from "node:path";
import { mergeShards } from "../compare/shards.js";
import { computeVerdict } from "../compare/verdict.js";
import type { Run, RunVerdict } from "../core/run.js";
import { HarnessError } from "../platform/errors.js";
import { listFolder } from "../platform/files.js";
import { displayPath } from "../platform/paths.js";
import { isRunFolder, listRuns, readRun, runFolder } from "../store/runs.js";

/** The commands whose runs were compared with baselines. */
export const COMPARED: readonly string[] = ["check", "review"];

export function lastRun(root: string, kinds: readonly string[]): Run {
  const folder = listRuns(root, kinds).find(isRunFolder);
  if (folder) return readRun(folder);
  throw new HarnessError(
    `there is no saved run in ${displayPath(join(root, "runs"))}/. Run 'agentprdiff ${kinds[0]}' first.`,
  );
}

/** The runs that a name stands for: `last`, a run's id, its folder, or a folder that holds runs at most two levels down. */
export function namedRuns(root: string, name: string): Run[] {
  if (name === "last") return [lastRun(root, [...COMPARED, "record"])];
  const within = (folder: string, depth: number): string[] => {
    if (isRunFolder(folder)) return [folder];
    return depth === 0 ? [] : listFolder(folder).flatMap((entry) => within(join(folder, entry), depth - 1));
  };
  const folders = isRunFolder(runFolder(root, name)) ? [runFolder(root, name)] : within(name, 2);
  if (folders.length > 0) return folders.map(readRun);
  throw new HarnessError(
    `${name} is no saved run. Give 'last', or a folder under ${displayPath(join(root, "runs"))}/.`,
  );
}

/** The verdict of a saved run, or of the merge of its shards. With no name, the last run. */
export function verdictOfSaved(root: string, names: readonly string[]): RunVerdict {
  return computeVerdict(mergeShards((names.length > 0 ? names : ["last"]).flatMap((name) => namedRuns(root, name))));
}
