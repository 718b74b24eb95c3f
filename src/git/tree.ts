import { ToolError } from "../core/errors.js";
import { askGit, gitError, gitIn, splitAtExisting } from "./repository.js";

/** A file or a symbolic link in a commit. A link's content is its target. */
export interface TreeEntry {
  /** Relative to the folder that was listed, with forward slashes. */
  path: string;
  hash: string;
  isLink: boolean;
}

/** What a commit holds under a folder, which need not exist today. Submodules are left out. */
export async function listTree(commit: string, folder: string): Promise<TreeEntry[]> {
  const { existing, rest } = splitAtExisting(folder);
  const prefix = rest && `${rest}/`;
  const listing = await askGit(existing, ["ls-tree", "-r", "-z", commit, "--", `./${prefix}`]);
  return listing.split("\0").flatMap((line) => {
    const [, mode, hash, path] = /^(\d+) blob (\w+)\t(.+)$/s.exec(line) ?? [];
    return hash && path ? [{ path: path.slice(prefix.length), hash, isLink: mode === "120000" }] : [];
  });
}

/** The entries' bytes by their paths, from one git process. `folder` is any folder of the repository. */
export async function readEntries(entries: readonly TreeEntry[], folder: string): Promise<Map<string, Buffer>> {
  const files = new Map<string, Buffer>();
  if (entries.length === 0) return files;
  const { existing } = splitAtExisting(folder);
  const git = await gitIn(existing, { input: entries.map(({ hash }) => `${hash}\n`).join("") });
  const output: Buffer = await git.binaryCatFile(["--batch", "--buffer"]).catch((error: unknown) => {
    throw gitError(existing, error);
  });
  let at = 0;
  for (const { path } of entries) {
    const start = output.indexOf("\n", at) + 1;
    const size = Number(/ blob (\d+)\n$/.exec(output.toString("latin1", at, start))?.[1]);
    if (!(start + size < output.length)) {
      throw new ToolError(`git could not give the content of ${path}. Run 'git fetch --refetch', or clone again.`);
    }
    files.set(path, output.subarray(start, start + size));
    at = start + size + 1;
  }
  return files;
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
