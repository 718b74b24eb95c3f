import { join } from "node:path";
import { loadEnvironment, scrub } from "../../../engine/environment.js";
import { HarnessError, isHarnessError } from "../../../platform/errors.js";
import { readText, readUserText, writeAtomic } from "../../../platform/files.js";
import { headCommit, repositoryRoot, resolveCommit } from "../../../platform/git/repository.js";
import { displayPath } from "../../../platform/paths.js";
import { plural } from "../../../platform/text.js";
import { type SandboxOptions, sandboxForTests, testbedOf } from "../trial/sandbox.js";
import { type Commands, type Examined, examine, MAX_CODE_FILES, mineTasks } from "./mine.js";
import type { Origin, Task } from "./task.js";
import { formatTasks, isUnedited, parseTasks } from "./task-file.js";
import type { Testbed } from "./validate.js";

export interface TasksOptions extends SandboxOptions, Commands {
  root: string;
  /** This is `git:N`, or a file to validate. */
  source: string;
  output?: string;
  force?: boolean;
  concurrency?: number;
}

export interface Listener {
  say(text: string): void;
  warn(text: string): void;
}

export interface TasksResult {
  examined: Examined[];
  file: string;
  isMined: boolean;
}

const DEFAULT_COUNT = 10;
const MAX_COUNT = 1000;
/** Test runners use every core themselves. */
const DEFAULT_CONCURRENCY = 2;

export const defaultTasksFile = (root: string): string => join(root, "tasks.yaml");

/** Returns the N of `git:N`, or `undefined` if the source is a file. */
export function minedCount(source: string): number | undefined {
  const [isMined, text = String(DEFAULT_COUNT)] = /^git(?::(.*))?$/is.exec(source) ?? [];
  if (!isMined) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_COUNT) return Number(text);
  throw new HarnessError(`'${source}' must be git:N, with N from 1 to ${MAX_COUNT}, or the path of a file of tasks.`);
}

/** Finds the repository around the working folder, if there is one with a commit. */
export async function findOrigin(): Promise<Origin | undefined> {
  const head = await headCommit();
  return head === null ? undefined : { repo: await repositoryRoot(), head };
}

/** Mining needs a repository, so this throws git's own error if there is none. */
export async function requireOrigin(): Promise<Origin> {
  return { repo: await repositoryRoot(), head: await resolveCommit("HEAD") };
}

export function readTasks(file: string, commands: Commands, { warn }: Listener): Task[] {
  const text = readUserText(file);
  if (text === undefined) throw new HarnessError(`there is no file ${file}. Give a file of tasks, or git:N to mine N.`);
  return parseTasks(text, file, commands, warn);
}

/** Names the task in an error that is about it. */
export function aboutTask<Result>(source: string, task: Task, work: Promise<Result>): Promise<Result> {
  return work.catch((error: unknown) => {
    throw isHarnessError(error) ? new HarnessError(`${source}: task '${task.id}': ${error.message}`) : error;
  });
}

function progress({ say }: Listener): (examined: Examined) => void {
  return ({ task, flaw }) => say(flaw ? `  ✗ ${task.id}: ${flaw.reason}` : `  ✓ ${task.id}`);
}

/** Throws unless the history gives at least one task. */
export async function mine(
  origin: Origin,
  count: number,
  { testCmd, setup, concurrency = DEFAULT_CONCURRENCY }: Commands & { concurrency?: number },
  testbed: Testbed,
  listener: Listener,
): Promise<Examined[]> {
  listener.say(`Looking for ${plural(count, "task")} in the history. Tests run in ${testbed.sandbox.name}.`);
  const mining = { count, testCmd, setup, concurrency, onExamined: progress(listener) };
  const examined = await mineTasks(origin, mining, testbed);
  const found = validTasks(examined).length;
  if (found === count) return examined;
  const shortfall = explainShortfall(examined);
  if (found === 0) throw new HarnessError(`the history gave no task. ${shortfall}`);
  listener.warn(`the history gave only ${found} of ${count} tasks. ${shortfall}`);
  return examined;
}

export function validTasks(examined: readonly Examined[]): Task[] {
  return examined.filter(({ flaw }) => !flaw).map(({ task }) => task);
}

function explainShortfall(examined: readonly Examined[]): string {
  const { task, flaw } = examined.find((one) => one.flaw && one.flaw.kind !== "passes-unsolved") ?? {};
  if (task && flaw) {
    const advice = "Set --test-cmd and --setup. Tools in your HOME or the repository need --readable or --pass-home.";
    return scrub(`For ${task.id}, ${flaw.reason}:\n${flaw.output}\n${advice}`);
  }
  return (
    `A commit must change 1 to ${MAX_CODE_FILES} files of JavaScript, TypeScript, Python, Go or Rust, and tests that ` +
    "fail without that change. If this clone is shallow, run 'git fetch --unshallow'."
  );
}

/** Mines tasks into a file, or validates a file of them. It calls no model. */
export async function prepareTasks(options: TasksOptions, listener: Listener): Promise<TasksResult> {
  loadEnvironment();
  const count = minedCount(options.source);
  if (count === undefined) return validateFile(options, listener);
  const file = options.output ?? defaultTasksFile(options.root);
  const existing = readText(file);
  if (existing?.trim() && !isUnedited(existing) && !options.force) {
    throw new HarnessError(
      `${displayPath(file)} was written or edited by hand. Choose another --output, or pass --force.`,
    );
  }
  const origin = await requireOrigin();
  const examined = await mine(origin, count, options, testbedOf(await sandboxForTests(options), options), listener);
  writeAtomic(file, scrub(formatTasks(validTasks(examined))));
  return { examined: examined.map(scrubbed), file: displayPath(file), isMined: true };
}

async function validateFile(options: TasksOptions, listener: Listener): Promise<TasksResult> {
  const { source: file } = options;
  if (options.output !== undefined) throw new HarnessError("--output goes with git:N. A file is only validated.");
  const tasks = readTasks(file, options, listener);
  const origin = await findOrigin();
  const testbed = testbedOf(await sandboxForTests(options), options);
  const examined: Examined[] = [];
  const { concurrency = DEFAULT_CONCURRENCY } = options;
  for (let at = 0; at < tasks.length; at += concurrency) {
    const batch = tasks.slice(at, at + concurrency);
    const examining = batch.map((task) => aboutTask(file, task, examine(task, origin, testbed, progress(listener))));
    examined.push(...(await Promise.all(examining)));
  }
  return { examined: examined.map(scrubbed), file, isMined: false };
}

function scrubbed({ task, flaw }: Examined): Examined {
  return {
    task: { ...task, checks: task.checks.map(scrub) },
    flaw: flaw && { ...flaw, output: scrub(flaw.output) },
  };
}
