import { join, relative } from "node:path";
import { HarnessError } from "../errors.js";
import { folderHolding } from "../paths.js";
import { shellQuote } from "../text.js";
import { splitAtExisting } from "./folders.js";
import { askGit, withGit } from "./run.js";

/** Matches a full SHA-1 or SHA-256 hash. */
const HASH = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;

function revParse(folder: string, ...args: string[]): Promise<string> {
  return withGit(folder, (git) => git.revparse(args));
}

export function gitVersion(): Promise<string> {
  return askGit(".", ["--version"]);
}

/** Returns the top folder of the working tree that holds `folder`. */
export async function repositoryRoot(folder = "."): Promise<string> {
  // `revparse` would trim a space at the end of the folder's name.
  return join(await askGit(folder, ["rev-parse", "--show-toplevel"]));
}

/** Returns the top of the working tree, and the path from there as git writes it. The path need not exist. */
export async function locate(path: string): Promise<{ top: string; path: string }> {
  const { existing, rest } = splitAtExisting(path);
  const top = await repositoryRoot(existing);
  return { top, path: relative(top, join(existing, rest)).replaceAll("\\", "/") };
}

export async function findCommit(ref: string, folder: string): Promise<string | undefined> {
  if (ref === "" || ref.startsWith("-")) return undefined;
  // `:/words` searches commit messages, and a suffix would become part of the search text.
  const hash = await revParse(folder, "--verify", "--quiet", ref.startsWith(":/") ? ref : `${ref}^{commit}`);
  return HASH.test(hash) ? hash : undefined;
}

/** Returns the checked-out commit, or null without git, outside a repository, or before the first commit. */
export async function headCommit(): Promise<string | null> {
  // Loading simple-git and starting git is a tenth of a short run.
  if (!folderHolding(".git", process.cwd())) return null;
  return (await findCommit("HEAD", ".").catch(() => null)) ?? null;
}

export async function isShallow(folder: string): Promise<boolean> {
  return (await revParse(folder, "--is-shallow-repository")) === "true";
}

const FULL_HISTORY = "In GitHub Actions, give actions/checkout 'fetch-depth: 0'.";

/** Returns the hash of the commit that a branch, tag or other revision names. */
export async function resolveCommit(ref: string, folder = "."): Promise<string> {
  const commit = await findCommit(ref, folder);
  if (commit) return commit;
  if (ref === "HEAD") throw new HarnessError("the repository has no commit yet. Make one with 'git commit'.");
  throw new HarnessError(`git knows no commit '${ref}'. ${await adviceForUnknown(ref, folder)}`);
}

async function adviceForUnknown(ref: string, folder: string): Promise<string> {
  if (await findCommit(`origin/${ref}`, folder)) return `Use 'origin/${ref}', which this clone has.`;
  const shallow = await isShallow(folder);
  const branch = ref.replace(/^origin\//, "");
  if (!/^\w[\w./-]*$/.test(branch) || /^[0-9a-f]{7,64}$/.test(branch)) {
    if (!shallow) return "Give a branch, a tag or a commit's hash; 'git branch --all' lists the branches.";
    return `This clone is shallow: run 'git fetch --unshallow'. ${FULL_HISTORY}`;
  }
  const target = ref === branch ? branch : `refs/remotes/${ref}`;
  const fetch = `git fetch ${shallow ? "--unshallow " : ""}origin ${shellQuote(`${branch}:${target}`)}`;
  if (shallow) return `This clone is shallow: run '${fetch}'. ${FULL_HISTORY}`;
  return `Check its spelling against 'git branch --all', or fetch it with '${fetch}'.`;
}

/** Returns undefined if the two commits share no history in this clone. */
export async function commonAncestor(folder: string, one: string, other: string): Promise<string | undefined> {
  return (await askGit(folder, ["merge-base", one, other])) || undefined;
}

/** Returns the commit at which HEAD branched from `ref`. Later commits on `ref` don't change it. */
export async function mergeBase(ref: string, folder = "."): Promise<string> {
  const commits = await Promise.all([resolveCommit(ref, folder), resolveCommit("HEAD", folder)]);
  const base = await commonAncestor(folder, ...commits);
  if (base) return base;
  if (await isShallow(folder)) {
    throw new HarnessError(
      `this clone is too shallow to hold the merge base of '${ref}' and HEAD. Run 'git fetch --unshallow'. ${FULL_HISTORY}`,
    );
  }
  throw new HarnessError(`'${ref}' and HEAD share no history. Give the branch that this one was made from.`);
}

const USUAL_BASES = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

/** Returns the newest commit that HEAD shares with the repository's main branch, under any of its usual names. */
export async function usualMergeBase(folder: string): Promise<string | undefined> {
  const commits = await Promise.all(USUAL_BASES.map((ref) => findCommit(ref, folder)));
  const found = commits.filter((commit) => commit !== undefined);
  return found.length === 0 ? undefined : (await askGit(folder, ["merge-base", "HEAD", ...found])) || undefined;
}
