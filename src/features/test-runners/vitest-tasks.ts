// Vitest collects every test of a file, also those that it will skip, so its tasks show which baselines still have one.
import type { RunnerTask, RunnerTestCase } from "vitest";
import type { CaseName } from "../../core/baseline.js";

function tasksUnder(task: RunnerTask): RunnerTask[] {
  return task.type === "test" ? [] : task.tasks.flatMap((child) => [child, ...tasksUnder(child)]);
}

/** Lists the names of a task's blocks, and then its own. */
export function namesOf(task: RunnerTask): string[] {
  return [...(task.suite ? namesOf(task.suite) : []), task.name];
}

export const willRun = ({ mode }: RunnerTask): boolean => mode !== "skip" && mode !== "todo";

export function hasNamesake(test: RunnerTestCase): boolean {
  const name = namesOf(test).join(" > ");
  return tasksUnder(test.file).some((one) => one !== test && one.type === "test" && namesOf(one).join(" > ") === name);
}

/** Finds the tasks of a file that a baseline may belong to. `ownSuite` is the suite of the file's matchers. */
function tasksOf(test: RunnerTestCase, { suite_name, case_name }: CaseName, ownSuite?: string): RunnerTask[] {
  return tasksUnder(test.file).filter((task) => {
    const name = namesOf(task).join(" > ");
    const mayBeMatcher = ownSuite === undefined || suite_name === ownSuite;
    const isCase = task.name === case_name && task.suite?.name === suite_name;
    return task.type === "test" && (isCase || (mayBeMatcher && `${case_name} > `.startsWith(`${name} > `)));
  });
}

export function isGone(test: RunnerTestCase, name: CaseName, ownSuite?: string): boolean {
  return tasksOf(test, name, ownSuite).length === 0;
}

export function isSkipped(test: RunnerTestCase, name: CaseName, ownSuite?: string): boolean {
  const tasks = tasksOf(test, name, ownSuite);
  return tasks.length > 0 && !tasks.some(willRun);
}
