import { statSync } from "node:fs";
import { resolve, sep } from "node:path";
import { askGit } from "../../git/repository.js";

/** The working tree's uncommitted files, outside the root, that were written after some time. None outside a repository. */
export async function filesChangedSince(time: string, root: string): Promise<string[]> {
  const listings = [
    ["diff", "--name-only", "--relative", "-z", "HEAD"],
    ["ls-files", "--others", "--exclude-standard", "-z"],
  ];
  const listed = await Promise.all(listings.map((args) => askGit(".", args).catch(() => "")));
  const isNewer = (file: string): boolean =>
    (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) > Date.parse(time);
  return listed
    .flatMap((text) => text.split("\0"))
    .filter((file) => file && !resolve(file).startsWith(root + sep) && isNewer(file));
}
