import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { Run } from "../core/run.js";
import { remove } from "../platform/files.js";
import { HEADER, listRuns, runFolder } from "./runs.js";

/** Deletes the runs of this run's kind beyond the newest `keep`, of which this run is always one. */
export function removeOldRuns(root: string, run: Pick<Run, "id" | "kind">, keep: number): void {
  const others = listRuns(root, [run.kind]).filter((folder) => folder !== runFolder(root, run.id));
  for (const folder of others.slice(keep - 1)) {
    // The header goes first, so that a half-deleted run is never listed. A link's target is not ours to delete.
    if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) remove(join(folder, HEADER));
    remove(folder);
  }
}
