import { HarnessError } from "../errors.js";
import { splitAtExisting } from "./folders.js";
import { readObjects } from "./objects.js";
import { askGit } from "./run.js";

/** A file or a symbolic link in a commit. A link's content is its target. */
export interface TreeEntry {
  /** Relative to the folder that was listed, with forward slashes. */
  path: string;
  hash: string;
  isLink: boolean;
  isExecutable: boolean;
}

/** What a commit holds under a folder, which need not exist today. Submodules are left out. */
export async function listTree(commit: string, folder: string): Promise<TreeEntry[]> {
  const { existing, rest } = splitAtExisting(folder);
  const prefix = rest && `${rest}/`;
  const listing = await askGit(existing, ["ls-tree", "-r", "-z", commit, "--", `./${prefix}`]);
  return listing.split("\0").flatMap((line) => {
    const [, mode, hash, path] = /^(\d+) blob (\w+)\t(.+)$/s.exec(line) ?? [];
    if (!hash || !path) return [];
    return { path: path.slice(prefix.length), hash, isLink: mode === "120000", isExecutable: mode === "100755" };
  });
}

/** The entries' bytes by their paths, from one git process. `folder` is any folder of the repository. */
export async function readEntries(
  entries: readonly Pick<TreeEntry, "path" | "hash">[],
  folder: string,
): Promise<Map<string, Buffer>> {
  const objects = await readObjects(
    folder,
    entries.map(({ hash }) => hash),
  );
  return new Map(
    entries.map(({ path }, at) => {
      const content = objects[at]?.content;
      if (content) return [path, content];
      throw new HarnessError(`this clone lacks the content of ${path}. Clone it again, without --filter.`);
    }),
  );
}

/**
 * A folder's regular files at a commit: path relative to the folder → bytes. It is empty if the commit has no such
 * folder. Two git processes read any number of files.
 */
export async function readTree(
  commit: string,
  folder: string,
  filter: (path: string) => boolean = () => true,
): Promise<Map<string, Buffer>> {
  const entries = await listTree(commit, folder);
  return readEntries(
    entries.filter(({ path, isLink }) => !isLink && filter(path)),
    folder,
  );
}
