// Files that live under a ref of their own, and never in the working tree or the index.
import { askGit, gitError, tryGit } from "./run.js";

export interface SideFile {
  path: string;
  hash: string;
}

/** Returns the commits of the refs under a prefix. */
export async function commitsUnder(top: string, prefix: string): Promise<string[]> {
  const { exitCode, stdout, stderr } = await tryGit(top, ["for-each-ref", "--format=%(objectname)", prefix]);
  // Git only warns of a ref that it can't read, which would then pass for none.
  if (exitCode !== 0 || stderr.includes("broken ref")) throw gitError(top, stderr);
  return stdout.split("\n").filter(Boolean);
}

/** Leaves out each commit that another of them descends from. */
export async function newestOf(top: string, commits: readonly string[]): Promise<string[]> {
  const distinct = [...new Set(commits)];
  return distinct.length < 2 ? distinct : (await askGit(top, ["merge-base", "--independent", ...distinct])).split("\n");
}

/** Lists the files of a commit whose paths need no quoting. */
export async function filesOf(top: string, commit: string): Promise<SideFile[]> {
  const listing = await askGit(top, ["ls-tree", "-r", "--full-tree", commit]);
  return [...listing.matchAll(/^100644 blob (\w+)\t([\w./-]+)$/gm)].map(([, hash = "", path = ""]) => ({ path, hash }));
}

export interface SideCommit {
  ref: string;
  /** The commit starts from the files of the first. */
  parents: readonly string[];
  message: string;
  linked: readonly SideFile[];
  written: readonly { path: string; text: string }[];
  deleted: readonly string[];
}

/**
 * Makes a commit with one git process, which needs no identity and starts no hook. The ref moves in one step, and only
 * forwards, so this throws if another process has moved it since the parents were read.
 */
export async function commitToRef(top: string, commit: SideCommit): Promise<void> {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}`;
  const commands = [
    `commit ${commit.ref}`,
    `committer agentprdiff <agentprdiff@invalid> ${Math.floor(Date.now() / 1000)} +0000`,
    data(commit.message),
    ...commit.parents.map((parent, at) => `${at === 0 ? "from" : "merge"} ${parent}`),
    ...commit.linked.map(({ path, hash }) => `M 100644 ${hash} ${path}`),
    ...commit.deleted.map((path) => `D ${path}`),
    ...commit.written.map(({ path, text }) => `M 100644 inline ${path}\n${data(text)}`),
    // Without this word git commits nothing, so input that a kill cut short leaves the ref as it was.
    "done\n",
  ];
  const { exitCode, stderr } = await tryGit(top, ["fast-import", "--quiet", "--done"], { input: commands.join("\n") });
  if (exitCode !== 0) throw gitError(top, stderr);
}
