import { lstatSync, unlink } from "node:fs";
import { join } from "node:path";
import type { Run } from "../core/run.js";
import { listFolder, remove } from "../platform/files.js";
import { HEADER, listRuns, runFolder } from "./runs.js";

/**
 * Deletes the runs beyond the newest `keep`. Deleting a file takes as long as a quick trial, so it happens in the
 * background, and the returned function finishes it. The previous run stays until then.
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
      // The header is deleted first, so that a half-deleted run is never listed.
      return [...inside, join(folder, HEADER)];
    });
  // Deleting one file at a time leaves Node's other threads to the agent. `remove` later reports any failure.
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

/** Symbolic links are not followed, since their targets are not ours to delete. */
function isRealFolder(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}
