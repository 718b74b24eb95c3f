import { rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../platform/errors.js";
import { askGit, runGit, runGitSync } from "../../platform/git/run.js";
import { onProcessExit } from "../../platform/process/on-exit.js";
import { makeTempFolder } from "../../platform/process/temp-folder.js";

const PREFIX = "agentprdiff-worktree-";
const OURS = new RegExp(`^worktree ((.*[\\\\/]${PREFIX}(\\d+)-\\w{6})[\\\\/].*)$`, "gm");
const REMOVAL_LIMIT_MS = 60_000;

export interface Worktree {
  /** This temporary folder holds the worktree, and is deleted with it. */
  scratch: string;
  path: string;
}

/** Runs `use` on an empty detached worktree at `place` in a temporary folder. Both are gone however this ends. */
export async function withWorktree<Result>(
  top: string,
  commit: string,
  place: string,
  use: (worktree: Worktree) => Promise<Result>,
): Promise<Result> {
  await removeAbandoned(top);
  const scratch = makeTempFolder({ prefix: `${PREFIX}${process.pid}-` });
  const worktree = { scratch: scratch.path, path: join(scratch.path, place) };
  const cleanUp = (): void => remove(top, worktree.path, scratch.remove);
  const forget = onProcessExit(cleanUp);
  try {
    await runGit(top, ["worktree", "add", "--detach", "--no-checkout", worktree.path, commit]);
    return await use(worktree);
  } finally {
    cleanUp();
    forget();
  }
}

/** Leaves exactly a commit's files, and any node_modules, which would be slow to make again. */
export async function checkOut({ path }: Worktree, commit: string): Promise<void> {
  // The paths are explicit, because if a setup command deleted the `.git` file, git would search parent folders.
  const here = ["--git-dir", join(path, ".git"), "--work-tree", path];
  await runGit(path, [...here, "checkout", "--quiet", "--force", "--detach", commit]);
  await runGit(path, [...here, "clean", "-ffdxq", "--exclude=node_modules"]);
}

/** Node deletes the files, as it never follows a junction. `worktree prune` would also drop the user's stale ones. */
function remove(top: string, path: string, deleteFiles: () => void): void {
  try {
    deleteFiles();
  } catch {
    // A file that can't be deleted stays in the temporary folder, which is better than losing the result.
  }
  runGitSync(top, ["worktree", "remove", "--force", "--force", path], REMOVAL_LIMIT_MS);
}

/** Removes the worktrees that an earlier bisect left behind when it was killed. */
async function removeAbandoned(top: string): Promise<void> {
  const listing = await askGit(top, ["worktree", "list", "--porcelain"]);
  for (const [, path = "", scratch = "", pid] of listing.matchAll(OURS)) {
    if (!isRunning(Number(pid))) remove(top, path, () => rmSync(scratch, { recursive: true, force: true }));
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}
