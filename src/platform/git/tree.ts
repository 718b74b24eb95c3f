import { HarnessError } from "../errors.js";
import { splitAtExisting } from "./folders.js";
import { readObjects } from "./objects.js";
import { askGit } from "./run.js";

/** An entry is a file or a symbolic link in a commit. A link's content is its target. */
export interface TreeEntry {
  /** The path is relative to the listed folder, with forward slashes. */
  path: string;
  hash: string;
  isLink: boolean;
  isExecutable: boolean;
}

/** Lists what a commit holds under a folder, except submodules. The folder need not exist today. */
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

/** Reads the entries' content with one git process. `folder` may be any folder of the repository. */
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

/** Reads a folder's regular files at a commit, keyed by relative path. The map is empty if there are none. */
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
