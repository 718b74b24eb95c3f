import { listTree, readEntries } from "../../../platform/git/tree.js";
import { decodeText } from "../../../platform/text.js";
import { type Commit, commitMessage, historyOf } from "./git-history.js";
import { type Origin, readyTask, type Task, withFiles } from "./task.js";
import { MANIFEST, setupCommands, testCommands } from "./test-command.js";
import { belongsToTests, languageOf, runnableTests } from "./test-files.js";
import { type Flaw, flawOf, type Testbed } from "./validate.js";

/** `--test-cmd` and `--setup` replace the commands that the project's files suggest. */
export interface Commands {
  testCmd?: string;
  setup?: string;
}

export interface Examined {
  task: Task;
  flaw: Flaw | undefined;
}

export interface Mining extends Commands {
  count: number;
  concurrency: number;
  onExamined(examined: Examined): void;
}

/** A larger change is more than a commit's message can ask for. */
export const MAX_CODE_FILES = 20;

/** If the tests don't even pass on this many commits in a row, the commands must be wrong, and mining stops. */
const MAX_BROKEN_IN_A_ROW = 10;

/** Examines commits, newest first, until `count` of them make valid tasks or there are no more. */
export async function mineTasks(origin: Origin, mining: Mining, testbed: Testbed): Promise<Examined[]> {
  const candidates = candidateTasks(origin, mining);
  const examined: Examined[] = [];
  const isBroken = ({ flaw }: Examined): boolean => flaw !== undefined && flaw.kind !== "passes-unsolved";
  for (;;) {
    const recent = examined.slice(-MAX_BROKEN_IN_A_ROW);
    if (recent.filter(isBroken).length === MAX_BROKEN_IN_A_ROW) return examined;
    const lacking = mining.count - examined.filter(({ flaw }) => !flaw).length;
    const batch: Task[] = [];
    while (batch.length < Math.min(lacking, mining.concurrency)) {
      const next = await candidates.next();
      if (next.done) break;
      batch.push(next.value);
    }
    if (batch.length === 0) return examined;
    examined.push(...(await Promise.all(batch.map((task) => examine(task, origin, testbed, mining.onExamined)))));
  }
}

export async function examine(
  task: Task,
  origin: Origin | undefined,
  testbed: Testbed,
  onExamined: Mining["onExamined"],
): Promise<Examined> {
  const examined = { task, flaw: await flawOf(await readyTask(task, origin), origin?.repo, testbed) };
  onExamined(examined);
  return examined;
}

/** Rebuilds the tasks of commits that an earlier mining found valid. */
export async function tasksOfCommits(origin: Origin, hashes: readonly string[], commands: Commands): Promise<Task[]> {
  const tasks: Task[] = [];
  for (const hash of hashes) {
    const { value: commit } = await historyOf(origin.repo, hash).next();
    const task = commit && (await taskOf(commit, origin.repo, commands));
    if (task) tasks.push(task);
  }
  return tasks;
}

async function* candidateTasks({ repo, head }: Origin, commands: Commands): AsyncGenerator<Task> {
  for await (const commit of historyOf(repo, head)) {
    const task = await taskOf(commit, repo, commands);
    if (task) yield task;
  }
}

/** Returns undefined unless the commit changed both code and its tests. */
async function taskOf({ hash, parent, paths }: Commit, repo: string, given: Commands): Promise<Task | undefined> {
  const touched = paths.filter(belongsToTests);
  const code = paths.filter((path) => languageOf(path) && !belongsToTests(path));
  if (!parent || code.length === 0 || code.length > MAX_CODE_FILES || runnableTests(touched).length === 0) return;

  const entries = await listTree(hash, repo);
  const present = new Set(entries.map(({ path }) => path));
  const tests = runnableTests(touched.filter((path) => present.has(path)));
  const message = await commitMessage(repo, hash);
  if (tests.length === 0 || message === "") return undefined;
  const texts = await readEntries(
    entries.filter(({ path }) => MANIFEST.test(path) || tests.includes(path)),
    repo,
  );
  const project = {
    paths: present,
    text: (path: string) => decodeText(texts.get(path) ?? new Uint8Array()),
    hasOwnSetup: given.setup !== undefined,
  };
  const checks = given.testCmd ? [withFiles(given.testCmd, tests)] : testCommands(tests, project);
  const before = new Set((await listTree(parent, repo)).map(({ path }) => path));
  return {
    id: idOf(message, hash),
    prompt: `${message}\n\nMake this change. Its tests are in place, and pass once it is made:\n${checks.join("\n")}\n`,
    base: parent,
    golden: hash,
    setup: given.setup === undefined ? setupCommands(tests, project) : [given.setup].filter((step) => step.trim()),
    checks,
    expectations: [],
    files: {},
    // A submodule is in neither listing, and so is left out.
    testFiles: touched.filter((path) => present.has(path) || before.has(path)),
    source: "git",
  };
}

function idOf(message: string, hash: string): string {
  const words =
    message
      .split("\n")[0]
      ?.toLowerCase()
      .match(/[\p{L}\p{N}]{1,20}/gu) ?? [];
  return [hash.slice(0, 8), ...words.slice(0, 4)].join("-");
}
