import { lstatSync, unlink } from "node:fs";
import { join } from "node:path";
import type { Run } from "../core/run.js";
import { listFolder, remove } from "../platform/files.js";
import { HEADER, listRuns, runFolder } from "./runs.js";

/**
 * Deletes the runs that a new one pushes out. Deleting a file takes as long as a quick trial does, so it goes on beside
 * the trials, and the returned function does what is left. The run before this one stays until then.
 */
export function startRemovingOldRuns(root: string, run: Pick<Run, "id" | "kind">, keep: number): () => void {
  const others = (): string[] => listRuns(root, [run.kind]).filter((folder) => folder !== runFolder(root, run.id));
  const files = others()
    .slice(Math.max(1, keep - 1))
    .filter(isRealFolder)
    .flatMap((folder) => {
      const suites = listFolder(folder).map((name) => join(folder, name));
      const inside = suites
        .filter(isRealFolder)
        .flatMap((suite) => listFolder(suite).map((file) => `${suite}/${file}`));
      // The header goes first, so that a half-deleted run is no run.
      return [...inside, join(folder, HEADER)];
    });
  // One at a time, which leaves Node's other threads to the agent. `remove` reports what can't be deleted.
  const removeNext = (): void => {
    const file = files.pop();
    if (file !== undefined) unlink(file, removeNext);
  };
  removeNext();
  return () => {
    files.length = 0;
    for (const folder of others().slice(keep - 1)) {
      if (isRealFolder(folder)) remove(join(folder, HEADER));
      remove(folder);
    }
  };
}

/** What a link leads to is not ours to delete. */
function isRealFolder(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}
