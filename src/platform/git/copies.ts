import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { askGit } from "./run.js";

/** Lists the folders of this machine that hold a repository's history or its files: its own, and those of its copies. */
export async function foldersOfRepository(repo: string): Promise<string[]> {
  const [commonDir, worktrees, copies] = await Promise.all([
    askGit(repo, ["rev-parse", "--git-common-dir"]),
    askGit(repo, ["worktree", "list", "--porcelain"]),
    localCopies(repo),
  ]);
  const checkouts = [...worktrees.matchAll(/^worktree (.+)$/gm)].map(([, path = ""]) => resolve(path));
  return [...checkouts, resolve(repo, commonDir), ...copies];
}

/** Finds other places on this machine that hold the repository's commits: local remotes and alternate object stores. */
async function localCopies(repo: string): Promise<string[]> {
  const [remotes, objects] = await Promise.all([askGit(repo, ["remote", "-v"]), askGit(repo, ["count-objects", "-v"])]);
  const urls = [...remotes.matchAll(/\t(.+) \((?:fetch|push)\)/g)].flatMap(([, url = ""]) => pathsOf(url, repo));
  const stores = [...objects.matchAll(/^alternate: (.+)$/gm)].map(([, path = ""]) => dirname(path));
  // The files beside a `.git` hold the solution just as its objects do.
  const folders = [...urls, ...stores].map((path) => (basename(path) === ".git" ? dirname(path) : path));
  return [...new Set(folders)].filter((path) => existsSync(path));
}

/** Lists the paths where git would look for a remote if it were on this machine. */
function pathsOf(url: string, repo: string): string[] {
  try {
    const path = url.startsWith("file://") ? fileURLToPath(url) : url.replace(/^~(?=\/)/, () => homedir());
    return [resolve(repo, path), `${resolve(repo, path)}.git`];
  } catch {
    // Git ignores the host of a file URL, and takes a stray `%` as it is.
    return pathsOf(url.replace(/^file:\/\/[^/]*/, ""), repo);
  }
}
