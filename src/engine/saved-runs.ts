import { join } from "node:path";
import { mergeShards } from "../compare/shards.js";
import { computeVerdict } from "../compare/verdict.js";
import type { Run } from "../core/run.js";
import { HarnessError } from "../platform/errors.js";
import { listFolder } from "../platform/files.js";
import { displayPath } from "../platform/paths.js";
import { isRunFolder, listRuns, readRun, runFolder } from "../store/runs.js";
import { type CheckOptions, DEFAULT_ROOT } from "./options.js";

/** The runs of these commands are compared with baselines. */
export const COMPARED_KINDS: readonly string[] = ["check", "review"];
/** `last` is a run of one of these, so that a later experiment never takes the place of a check that failed. */
export const SUITE_KINDS: readonly string[] = [...COMPARED_KINDS, "record"];

export function lastRun(root: string, kinds: readonly string[]): Run {
  const folder = listRuns(root, kinds).find(isRunFolder);
  if (folder) return readRun(folder);
  throw new HarnessError(
    `there is no saved run in ${displayPath(join(root, "runs"))}/. Run 'agentprdiff ${kinds[0]}' first.`,
  );
}

/** Finds the runs that a name stands for: `last`, a kind, a run's id or folder, or a folder that holds runs. */
function namedRuns(root: string, name: string): Run[] {
  if (name === "last") return [lastRun(root, SUITE_KINDS)];
  const within = (folder: string, depth: number): string[] => {
    if (isRunFolder(folder)) return [folder];
    return depth === 0 ? [] : listFolder(folder).flatMap((entry) => within(join(folder, entry), depth - 1));
  };
  const folders = isRunFolder(runFolder(root, name)) ? [runFolder(root, name)] : within(name, 2);
  if (folders.length > 0) return folders.map(readRun);
  if (listRuns(root, [name]).length > 0) return [lastRun(root, [name])];
  throw new HarnessError(
    `${name} is no saved run. Give 'last', or a folder under ${displayPath(join(root, "runs"))}/.`,
  );
}

/** Reads the runs that some names stand for, such as the shards of one check. */
export function savedRuns(root: string, names: readonly string[]): Run[] {
  return names.flatMap((name) => namedRuns(root, name));
}

/** Reads a saved run, or merges its shards into one. */
export function savedRun(root: string, names: readonly string[]): Run {
  return mergeShards(savedRuns(root, names));
}

/** Reads the run that `--from` names. */
export function runToRegrade({ root = DEFAULT_ROOT, from }: CheckOptions): Run {
  // An unset shell variable must not start a paid run.
  if (!from) throw new HarnessError("--from takes a run's id or folder, or 'last'.");
  const [run, another] = namedRuns(root, from);
  if (run && !another) return run;
  throw new HarnessError(`${from} holds several runs, and --from takes one. Name its folder.`);
}

/** Reads the last check, and keeps only the cases that `--failed` runs again. */
export function failedCases(root = DEFAULT_ROOT): Run {
  const run = lastRun(root, COMPARED_KINDS);
  const failed = computeVerdict(run).cases.filter(
    ({ regressed, outcome }) => regressed || outcome === "error" || outcome === "fail",
  );
  if (failed.length > 0) return { ...run, cases: failed.map((verdict) => verdict.run) };
  throw new HarnessError("no case failed in the last run, so --failed has nothing to run. Leave it out.");
}
