import { posix } from "node:path";
import { HarnessError } from "../../../platform/errors.js";
import { resolveCommit } from "../../../platform/git/repository.js";
import { listTree, readEntries } from "../../../platform/git/tree.js";
import { shellQuote } from "../../../platform/text.js";

/** A task is one piece of work for an agent, with the checks that tell whether it was done. */
export interface Task {
  id: string;
  prompt: string;
  /** The task starts from this commit, by default HEAD. Null means an empty folder. */
  base?: string | null;
  setup: string[];
  /** These shell commands must all exit 0. */
  checks: string[];
  /** A judge must find these statements true of the run. */
  expectations: string[];
  /** These are written over the checkout. Null deletes a file. */
  files: Record<string, string | Uint8Array | null>;
  testFiles?: string[];
  /** This commit solves the task, and `testFiles` are taken from it. */
  golden?: string;
  source?: string;
  timeoutMs?: number;
}

/** Tasks start from this repository. `head` is the commit that HEAD stands for. */
export interface Origin {
  repo: string;
  head: string;
}

/** In a ready task the refs are hashes, `files` holds the tests, and the checks name them. */
export interface ReadyTask extends Task {
  base: string | null;
}

const COMMAND_TIMEOUT_MS = 10 * 60_000;

/** Returns the time limit for one of a task's commands. As in a suite, the task's own limit wins over `--timeout`. */
export function commandTimeout(task: Task, flag: number | undefined): number {
  return task.timeoutMs ?? flag ?? COMMAND_TIMEOUT_MS;
}

export async function readyTask(task: Task, origin: Origin | undefined): Promise<ReadyTask> {
  const commitOf = (ref: string): Promise<string> => {
    if (!origin) throw new HarnessError(`'${ref}' needs a git repository with a commit. Run the command inside one.`);
    return resolveCommit(ref.replace(/^HEAD(?=$|[~^])/, origin.head), origin.repo);
  };
  const start = task.base === undefined ? (origin?.head ?? null) : task.base;
  const base = start === "HEAD" && !origin ? null : start && (await commitOf(start));
  const golden = task.golden && (await commitOf(task.golden));
  const wanted = (task.testFiles ?? []).filter((path) => !Object.hasOwn(task.files, path));
  const tests = await testsOf(wanted, origin?.repo, base, golden);
  const present = (task.testFiles ?? []).filter((path) => tests[path] !== null);
  const checks = task.checks.map((check) => withFiles(check, present));
  return { ...task, base, golden, checks, files: { ...tests, ...task.files } };
}

/** Reads the golden commit's version of each test. A test that the commit deleted becomes null. */
async function testsOf(
  paths: readonly string[],
  repo: string | undefined,
  base: string | null,
  golden: string | undefined,
): Promise<Task["files"]> {
  if (paths.length === 0) return {};
  const entriesAt = async (commit: string | null | undefined): ReturnType<typeof listTree> =>
    repo && commit ? (await listTree(commit, repo)).filter(({ path }) => paths.includes(path)) : [];
  const [before, after] = await Promise.all([entriesAt(base), entriesAt(golden)]);
  const missing = paths.find((path) => ![...before, ...after].some((entry) => entry.path === path));
  if (missing !== undefined) {
    throw new HarnessError(`the test file ${missing} is in neither its 'files' nor its commits. Check the path.`);
  }
  if (!repo || !golden) return {};
  const contents = await readEntries(after, repo);
  const links = after.filter(({ isLink }) => isLink).map(({ path }) => path);
  const regular = paths.filter((path) => !links.includes(path));
  return Object.fromEntries(regular.map((path) => [path, contents.get(path) ?? null]));
}

/** Replaces `{files}` in a command with the quoted paths. */
export function withFiles(command: string, paths: readonly string[]): string {
  const words = paths.map((path) => shellQuote(path.startsWith("-") ? `./${path}` : path));
  return command.replaceAll("{files}", () => words.join(" "));
}

/** Joins a task's setup steps into one shell command, in which each step starts from the top folder. */
export function setupCommand({ setup }: Task): string | undefined {
  if (setup.length <= 1) return setup[0];
  return setup.map((step) => `(${step.trim()}${/[#\n]/.test(step) ? "\n" : ""})`).join(" && ");
}

/** Normalises a path as git spells it. Returns `undefined` if it would leave the workspace or enter its `.git`. */
export function workspacePath(given: string): string | undefined {
  const path = posix.normalize(given.trim().replaceAll("\\", "/"));
  return /^(?:\/|[a-z]:|\.\.?(?:\/|$)|\.git(?:\/|$))|\/$|\0/i.test(path) ? undefined : path;
}
