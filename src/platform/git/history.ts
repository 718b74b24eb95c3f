import type { Commit } from "./commit.js";
import { readObjects } from "./objects.js";
import { askGit } from "./run.js";

/** Maps the name of each file in a folder to the hash of its content. */
export type Listing = Map<string, string>;

/** `rev-list`, unlike `log`, prints the same whatever the user has configured. */
async function listCommits(top: string, args: string[]): Promise<Commit[]> {
  const format = ["--encoding=UTF-8", "--format=%x00%H%x00%P%x00%aN%x00%aI%x00%s"];
  const text = await askGit(top, ["--literal-pathspecs", "rev-list", ...format, ...args]);
  return text.split("\n").flatMap((line) => {
    const [, hash, parents = "", author = "", date = "", subject = ""] = line.split("\0");
    return hash ? [{ hash, parents: parents.split(" ").filter(Boolean), author, date, subject }] : [];
  });
}

/** Lists the newest first. A merge is included only if its version of the path differs from every parent's. */
export function commitsTouching(top: string, from: string, path: string): Promise<Commit[]> {
  return listCommits(top, ["--date-order", from, "--", path]);
}

export function describeCommits(top: string, hashes: readonly string[]): Promise<Commit[]> {
  return listCommits(top, ["--no-walk=unsorted", ...hashes, "--"]);
}

export async function pathsDeleted(top: string, parent: string, commit: string): Promise<string[]> {
  const flags = ["-r", "-z", "--name-only", "--no-renames", "--diff-filter=D"];
  return (await askGit(top, ["diff-tree", ...flags, parent, commit])).split("\0").filter(Boolean);
}

/** Lists one folder at many commits, with one git process. The listing is empty for a commit that lacks it. */
export async function listFolderAt(
  top: string,
  commits: readonly string[],
  folder: string,
  isWanted: (name: string) => boolean,
): Promise<Map<string, Listing>> {
  const unique = [...new Set(commits)];
  const objects = await readObjects(
    top,
    unique.map((commit) => `${commit}:${folder}`),
  );
  return new Map(
    unique.map((commit, at) => {
      const tree = objects[at]?.type === "tree" ? objects[at].content : Buffer.of();
      return [commit, regularFiles(tree, commit.length / 2, isWanted)];
    }),
  );
}

/** A tree object is a run of `<mode> <name>\0<hash, in bytes>`. */
function regularFiles(tree: Buffer, hashBytes: number, isWanted: (name: string) => boolean): Listing {
  const files: Listing = new Map();
  for (let at = 0; at < tree.length; ) {
    const end = tree.indexOf(0, at);
    const entry = tree.toString("utf8", at, end);
    const name = entry.slice(entry.indexOf(" ") + 1);
    at = end + 1 + hashBytes;
    if (entry.startsWith("100") && isWanted(name)) files.set(name, tree.toString("hex", end + 1, at));
  }
  return files;
}
