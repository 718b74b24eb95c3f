import { join } from "node:path";
import { makeFolder, TEMPORARY_SUFFIX, writeNew } from "../platform/files.js";

/** Makes the root and its folders. What is already there stays as it is. */
export function initRoot(root: string): void {
  for (const folder of ["baselines", "runs"]) makeFolder(join(root, folder));
  writeNew(join(root, ".gitignore"), `runs/\n*${TEMPORARY_SUFFIX}\n`);
}

/** Lists the root and the folders in it that hold traces, since the root may be the project's own folder. */
export function storeFolders(root: string): string[] {
  return [root, ...["baselines", "recordings", "runs"].map((folder) => join(root, folder))];
}

/** Folds recordings away in pull requests, where the baselines already show what changed. */
export function markRecordingsGenerated(root: string): void {
  writeNew(join(root, "recordings", ".gitattributes"), "*.json linguist-generated=true -diff\n");
}
