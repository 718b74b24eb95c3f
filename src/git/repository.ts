import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { SimpleGit } from "simple-git";
import { messageOf, ToolError } from "../core/errors.js";
import { shellQuote } from "../core/text.js";
import { gitEnvironment } from "./environment.js";

/** A git client for an existing folder. It finds the repository from there, whatever a hook has put in `GIT_DIR`. */
export async function gitIn(folder: string, { input }: { input?: string } = {}): Promise<SimpleGit> {
  const { simpleGit } = await import("simple-git");
  // Git's messages are told apart by their text, so they must be in English.
  const environment = { ...gitEnvironment(), LC_ALL: "C" };
  return simpleGit({
    baseDir: folder,
    // The variables are the user's own, `safe.directory` settings among them.
    allowEnvironment: Object.keys(environment),
    allowConfig: ["*"],
    unsafe: { allowUnsafeConfigEnvCount: true },
    // By default it stops listening 50 ms after git exits, which cuts output short on a busy machine.
    completion: { onClose: true, onExit: false },
    input: () => input,
  }).env(environment);
}

/** The deepest folder of a path that exists, with links resolved, and the rest of the path, with forward slashes. */
export function splitAtExisting(path: string): { existing: string; rest: string } {
  const missing: string[] = [];
  let existing = resolve(path);
  while (!(existsSync(existing) && statSync(existing).isDirectory()) && dirname(existing) !== existing) {
    missing.unshift(basename(existing));
    existing = dirname(existing);
  }
  return { existing: realpathSync.native(existing), rest: missing.join("/") };
}

export function gitError(folder: string, error: unknown): ToolError {
  const message = messageOf(error).trim();
  const explain = (text: string): ToolError => new ToolError(text, { cause: error });
  if (/spawn git ENOENT/.test(message))
    return explain("git is not installed, or not on PATH. Install it and try again.");
  if (!/not a git repository/i.test(message)) return explain(`git failed in ${folder}: ${message}`);
  return explain(`${folder} is not in a git repository. Run the command inside one, or make one with 'git init'.`);
}

/** What a git command prints, without its final newline. The folder need not exist. */
export async function askGit(folder: string, args: string[]): Promise<string> {
  const { existing } = splitAtExisting(folder);
  try {
    return (await (await gitIn(existing)).raw(args)).replace(/\n$/, "");
  } catch (error) {
    throw gitError(existing, error);
  }
}

/** The top folder of the working tree that holds a folder. */
export async function repositoryRoot(folder = "."): Promise<string> {
  return join(await askGit(folder, ["rev-parse", "--show-toplevel"]));
}

async function findCommit(ref: string, folder: string): Promise<string | undefined> {
  if (ref === "" || ref.startsWith("-")) return undefined;
  const verify = (revision: string): Promise<string> => askGit(folder, ["rev-parse", "--verify", "--quiet", revision]);
  // In `:/words`, a search of the commits' messages, a suffix would be part of the words.
  const hash = await verify(ref.startsWith(":/") ? ref : `${ref}^{commit}`);
  return /^[0-9a-f]{40,64}$/.test(hash) ? hash : undefined;
}

async function isShallow(folder: string): Promise<boolean> {
  return (await askGit(folder, ["rev-parse", "--is-shallow-repository"])) === "true";
}

const FULL_HISTORY = "In GitHub Actions, give actions/checkout 'fetch-depth: 0'.";

/** The hash of the commit that a branch, tag or other revision names. */
export async function resolveCommit(ref: string, folder = "."): Promise<string> {
  const commit = await findCommit(ref, folder);
  if (commit) return commit;
  if (ref === "HEAD") throw new ToolError("the repository has no commit yet. Make one with 'git commit'.");
  throw new ToolError(`git knows no commit '${ref}'. ${await adviceForUnknown(ref, folder)}`);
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

/** The commit at which the checked-out history left `ref`. Later commits on `ref` don't move it. */
export async function mergeBase(ref: string, folder = "."): Promise<string> {
  const commits = await Promise.all([resolveCommit(ref, folder), resolveCommit("HEAD", folder)]);
  const base = await askGit(folder, ["merge-base", ...commits]);
  if (base) return base;
  if (await isShallow(folder)) {
    throw new ToolError(
      `this clone is too shallow to hold the merge base of '${ref}' and HEAD. Run 'git fetch --unshallow'. ${FULL_HISTORY}`,
    );
  }
  throw new ToolError(`'${ref}' and HEAD share no history. Give the branch that this one was made from.`);
}
