import { existsSync, lstatSync, statSync } from "node:fs";
import { join } from "node:path";
import type { WorkspaceSource } from "../../core/agent.js";
import type { FileChange, IgnoredChange } from "../../core/trace.js";
import { codeOf, HarnessError, messageOf } from "../../platform/errors.js";
import { folderHolding } from "../../platform/paths.js";
import { parseChanges } from "./changes.js";
import { copyTree } from "./copy.js";
import { exportRef, Snapshots } from "./git.js";
import { changedBetween, type Stamps, stampsOf } from "./ignored-files.js";
import { userPath } from "./paths.js";
import { adoptEnvironments } from "./python-environment.js";
import type { Scratch } from "./scratch.js";
import { removeWithheld, STORE_FOLDER, sweepWorkspace } from "./withhold.js";

/** Running a project's tests leaves these behind. They don't count as changes, even if no .gitignore lists them. */
const BY_PRODUCTS = [
  "node_modules/",
  ".pnpm-store/",
  ".venv/",
  "__pycache__/",
  ".pytest_cache/",
  ".mypy_cache/",
  ".ruff_cache/",
  ".DS_Store",
];

const HISTORY_DROPPED =
  "A workspace's git history may hold baselines, suite files or the model's key, so the agent got a repository of one commit in its place.";

export interface WorkspacePlan {
  source: WorkspaceSource | undefined;
  /** A relative source starts from this folder. */
  baseDir: string;
  /** Files that match these gitignore patterns don't count as changes either. */
  ignored?: readonly string[];
  /** These paths of this machine are left out of the copy, as are all baselines and suites. */
  withheld?: readonly string[];
  /** Where a file holds one of these keys, the copy has a placeholder. */
  keys?: readonly string[];
  note?(text: string): void;
  /** Adds files to the copy before its first commit. */
  addFiles?(): Promise<void>;
  /** This is the workspace's path as a program in the sandbox sees it, where that differs. */
  inside?: string;
  signal: AbortSignal;
}

export interface WatchedWorkspace {
  /** Lists how the files have changed since setup, whatever was done to the workspace's own repository. */
  changes(): Promise<FileChange[]>;
  /** Lists the paths that have changed, and that `changes` leaves out because git ignores them. Call it after that. */
  ignoredChanges(): Promise<IgnoredChange[]>;
  /** Starts another watch, from the files as they are now. */
  watchFromNow(): Promise<WatchedWorkspace>;
}

/** Fills a trial's workspace, and only reads its source. Returns the folders that hold the history of a ref. */
export async function fillWorkspace(scratch: Scratch, plan: WorkspacePlan): Promise<string[]> {
  const { workspace } = scratch.folders;
  const origins = await withFileErrors(async () => {
    const folders = await copySource(scratch, plan);
    const removed = removeWithheld(workspace, originalOf(plan), plan.withheld ?? []);
    await plan.addFiles?.();
    if (await sweepWorkspace(workspace, removed, plan.keys ?? [])) plan.note?.(HISTORY_DROPPED);
    return folders;
  });
  // Agents expect a repository. A copied folder keeps its own, and any other source becomes one commit.
  if (plan.source !== undefined && !existsSync(join(workspace, ".git"))) {
    await snapshotsOf(scratch, plan.ignored).startRepository({ withIgnored: typeof plan.source === "object" });
  }
  return origins;
}

/** Notes a workspace's files as they are now, after any setup. */
export async function watchWorkspace(scratch: Scratch, ignored: readonly string[] = []): Promise<WatchedWorkspace> {
  const { workspace } = scratch.folders;
  const [snapshots, skipped] = [snapshotsOf(scratch, ignored), [...BY_PRODUCTS, ...ignored]];
  const stampIgnored = async (): Promise<Stamps> => stampsOf(workspace, await snapshots.ignored(), skipped);
  const watchFrom = (tree: string, stamps: Stamps): WatchedWorkspace => ({
    changes: async () => parseChanges(await snapshots.diffSince(tree)),
    ignoredChanges: async () => changedBetween(stamps, await stampIgnored()),
    watchFromNow: async () => watchFrom(await snapshots.takeNext(), await stampIgnored()),
  });
  const { tree, ignoredFolders } = await snapshots.takeFirst();
  return watchFrom(tree, stampsOf(workspace, ignoredFolders, skipped));
}

function snapshotsOf({ root, folders }: Scratch, ignored: readonly string[] = []): Snapshots {
  return new Snapshots(join(root, "snapshots"), folders.workspace, [...BY_PRODUCTS, ...ignored]);
}

async function copySource(
  { root, folders }: Scratch,
  { source, baseDir, inside, signal }: WorkspacePlan,
): Promise<string[]> {
  if (source === undefined) return [];
  if (typeof source === "object" && typeof source?.ref === "string") {
    return exportRef(userPath(baseDir, source.repo ?? "."), source.ref, folders.workspace, join(root, "export-index"));
  }
  if (typeof source !== "string") throw new HarnessError("a workspace must be a folder's path, or { ref, repo }.");
  const folder = userPath(baseDir, source);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new HarnessError(`the workspace ${folder} is not a folder. Its path is relative to the suite file.`);
  }
  const skip = (name: string, path: string): boolean =>
    path === root || name === STORE_FOLDER || leadsToOriginal(name, path);
  await copyTree(folder, folders.workspace, { follow: "relative", skip, signal });
  adoptEnvironments(folders.workspace, folder, inside ?? folders.workspace);
  return [];
}

/** Returns the folder of this machine whose files a workspace has at its top. */
function originalOf({ source, baseDir }: WorkspacePlan): string | undefined {
  if (typeof source !== "object") return source && userPath(baseDir, source);
  const [repo, part = ""] = [userPath(baseDir, source.repo ?? "."), /^[^:]*:(.*)$/.exec(source.ref)?.[1]];
  // Git reads the path in `HEAD:./app` from the working folder, and that in `HEAD:app` from the top.
  return join(/^\.\.?\//.test(part) ? repo : (folderHolding(".git", repo) ?? repo), part);
}

/** Through a `.git` file or a list of worktrees, git in the copy would write to the user's own repository. */
function leadsToOriginal(name: string, path: string): boolean {
  if (name === ".git") return !lstatSync(path).isDirectory();
  return name === "worktrees" && /[\\/]\.git[\\/]worktrees$/.test(path);
}

/** Turns a file system error into a `HarnessError`. */
export async function withFileErrors<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!codeOf(error)?.startsWith("E")) throw error;
    throw new HarnessError(`cannot prepare the trial's folders: ${messageOf(error)}.`, { cause: error });
  }
}
