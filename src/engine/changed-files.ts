import { statSync } from "node:fs";
import { join } from "node:path";
import { splitAtExisting } from "../platform/git/folders.js";
import { uncommittedFiles } from "../platform/git/status.js";
import { displayPath, isWithin } from "../platform/paths.js";

/** The working tree's uncommitted files, outside the root, that were written after some time. None outside a repository. */
export async function filesChangedSince(time: string, root: string): Promise<string[]> {
  const { existing, rest } = splitAtExisting(root);
  const isNewer = (file: string): boolean =>
    (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) > Date.parse(time);
  const files = await uncommittedFiles(".").catch(() => []);
  return files.filter((file) => !isWithin(join(existing, rest), file) && isNewer(file)).map(displayPath);
}
