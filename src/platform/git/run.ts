// Every git process starts here. Queries and settings go through simple-git. A job that changes a working tree (a
// worktree, a bisection, a workspace) goes through process/run.ts, because simple-git can't keep the terminal's Ctrl-C
// from stopping git halfway, limit the size of its output, or run it while this process is exiting.
import type { SimpleGit, SimpleGitOptions } from "simple-git";
import { HarnessError, messageOf } from "../errors.js";
import { type ProcessOptions, type ProcessResult, runProcess, runProcessSync } from "../process/run.js";
import { splitAtExisting } from "./folders.js";

/** Git sets these for its hooks. If we inherited them, our own calls would go to the wrong repository. */
const REPOSITORY_VARIABLES = new Set([
  ...["GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"],
  ...["GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE"],
  ...["GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE"],
  ...["GIT_CONFIG", "GIT_INTERNAL_SUPER_PREFIX"],
]);

/** The pathspec variables change what our paths mean, and traces on stderr would look like a failure. */
const DISTURBING_VARIABLE = /^GIT_(?:\w+_PATHSPECS$|TRACE)/;

/** We recognise git's errors by their English text. */
const IN_ENGLISH = { LC_ALL: "C" };

/** These settings keep git from starting the user's hooks and from entering submodules. */
const WRITING = configured(
  "core.hooksPath=/dev/null",
  // `core.hooksPath` doesn't stop the hooks that are defined in git's config.
  ...["post-checkout", "post-index-change", "reference-transaction"].map((event) => `hook.${event}.enabled=false`),
  // An older git would take `false` for the name of a program.
  "core.fsmonitor=",
  "submodule.recurse=false",
  "core.longpaths=true",
);

export function configured(...settings: string[]): string[] {
  return settings.flatMap((setting) => ["-c", setting]);
}

/** Returns our environment without the variables that would redirect or disturb git. */
export function gitEnvironment(): Record<string, string> {
  return Object.fromEntries(
    Object.entries(process.env).filter((entry): entry is [string, string] => {
      const name = entry[0].toUpperCase();
      return entry[1] !== undefined && !REPOSITORY_VARIABLES.has(name) && !DISTURBING_VARIABLE.test(name);
    }),
  );
}

export class NoRepositoryError extends HarnessError {}

export function gitError(folder: string, said: string): HarnessError {
  if (/spawn git ENOENT/.test(said)) return new HarnessError("git is not installed, or not on PATH. Install it.");
  if (!/not a git repository/i.test(said)) return new HarnessError(`git failed in ${folder}: ${said.trim()}`);
  return new NoRepositoryError(
    `${folder} is not in a git repository. Run the command inside one, or make one with 'git init'.`,
  );
}

/** Returns a git command's output without its final newline. An exit 1 with no message is not a failure. */
export async function askGit(folder: string, args: readonly string[]): Promise<string> {
  return (await withGit(folder, (git) => git.raw([...args]))).replace(/\n$/, "");
}

/** Returns the output of `git cat-file --batch` for the named objects. */
export async function catFile(folder: string, names: readonly string[]): Promise<Buffer> {
  // With no input, simple-git would leave git waiting for some.
  if (names.length === 0) return Buffer.of();
  return withGit(folder, (git) => git.binaryCatFile(["--batch", "--buffer"]), `${names.join("\n")}\n`);
}

/** Asks simple-git in a folder, which need not exist. A failure becomes a `HarnessError`. */
export async function withGit<Answer>(
  folder: string,
  ask: (git: SimpleGit) => Promise<Answer>,
  input?: string,
): Promise<Answer> {
  const { simpleGit } = await import("simple-git");
  const { existing } = splitAtExisting(folder);
  const environment = { ...gitEnvironment(), ...IN_ENGLISH };
  const git = simpleGit({
    baseDir: existing,
    config: ["core.quotePath=false"],
    // The variables are the user's own, `safe.directory` settings among them.
    allowEnvironment: Object.keys(environment),
    allowConfig: ["*"],
    // `init --git-diff` sets a textconv command.
    unsafe: { allowUnsafeConfigEnvCount: true, allowUnsafeDiffTextConv: true },
    // By default it stops listening 50 ms after git exits, which cuts output short on a busy machine.
    completion: { onClose: true, onExit: false },
    errors: failureOf,
    input: () => input,
  });
  try {
    return await ask(git.env(environment));
  } catch (error) {
    throw gitError(existing, messageOf(error));
  }
}

/** By default, simple-git accepts the partial output of a killed git, and puts stdout in its errors. */
const failureOf: SimpleGitOptions["errors"] = (error, { exitCode, stdErr }) => {
  if (exitCode === 0 || (exitCode === 1 && stdErr.length === 0)) return error;
  return stdErr.length > 0 ? Buffer.concat(stdErr) : Buffer.from("it was stopped before it answered. Try again.");
};

/** Runs git where the terminal's Ctrl-C can't stop it halfway. It doesn't throw if git fails. */
export function tryGit(
  folder: string,
  args: readonly string[],
  { env = gitEnvironment(), ...options }: ProcessOptions = {},
): Promise<ProcessResult> {
  return runProcess(["git", ...WRITING, ...args], { ...options, cwd: folder, env: { ...env, ...IN_ENGLISH } });
}

/** Like `tryGit`, but throws if git fails. */
export async function runGit(folder: string, args: readonly string[]): Promise<void> {
  const { exitCode, stderr } = await tryGit(folder, args);
  if (exitCode !== 0) throw gitError(folder, stderr);
}

/** Cleanups use this while the process exits. */
export function runGitSync(folder: string, args: readonly string[], timeoutMs: number): void {
  runProcessSync(["git", "-C", folder, ...WRITING, ...args], gitEnvironment(), timeoutMs);
}
