import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { askGit } from "../../../platform/git/run.js";

/** Merge commits are left out. Paths start from the top of the repository. */
export interface Commit {
  hash: string;
  /** The first commit has no parent, nor has the oldest of a shallow clone. */
  parent: string | undefined;
  /** These files were added, changed or deleted. A renamed file is there under both names. */
  paths: string[];
}

const PAGE = 200;
const LOG = ["log", "--no-show-signature", "--no-color", "--encoding=UTF-8"];

async function log(repo: string, from: string, skip: number, count: number): Promise<Commit[]> {
  const range = [`--skip=${skip}`, `--max-count=${count}`, from, "--"];
  // No path starts with a slash, so one marks where a commit begins.
  const listing = ["--no-merges", "--no-renames", "--name-only", "-z", "--format=/%H %P"];
  const commits: Commit[] = [];
  for (const field of (await askGit(repo, [...LOG, ...listing, ...range])).split("\0")) {
    const text = field.replace(/^\n/, "");
    if (text.startsWith("/")) {
      const [hash = "", parent] = text.slice(1).trim().split(" ");
      commits.push({ hash, parent, paths: [] });
    } else if (text !== "") commits.at(-1)?.paths.push(text);
  }
  return commits;
}

/** Yields the history behind a commit, newest first. It reads only as far as the caller asks. */
export async function* historyOf(repo: string, head: string): AsyncGenerator<Commit> {
  for (let skip = 0; ; skip += PAGE) {
    const page = await log(repo, head, skip, PAGE);
    yield* page;
    if (page.length < PAGE) return;
  }
}

/** Trailers such as `Signed-off-by` are removed, since they name people and say nothing of the work. */
export async function commitMessage(repo: string, hash: string): Promise<string> {
  const message = await askGit(repo, [...LOG, "--max-count=1", "--format=%B", hash, "--"]);
  return message.replace(/^(?:[\w-]+-by|Change-Id): .*$/gim, "").trim();
}

/** Finds other places on this machine that hold the repository's commits: local remotes and alternate object stores. */
export async function localCopies(repo: string): Promise<string[]> {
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
