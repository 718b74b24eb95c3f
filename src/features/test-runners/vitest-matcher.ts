import { expect, type RunnerTestCase } from "vitest";
import { HarnessError } from "../../platform/errors.js";
import { type MatcherOptions, matchAgentBaseline, NOT_AWAITED, refuseNegation } from "./matcher.js";
import type { Worker } from "./run-tests.js";
import { hasNamesake, isGone, isSkipped, namesOf } from "./vitest-tasks.js";

type Attempt = { used: Set<string>; running: number };
const attempts = new WeakMap<RunnerTestCase, Attempt>();
const settledFailures = new WeakMap<RunnerTestCase, Map<string, string>>();

function attemptAt(task: RunnerTestCase): Attempt {
  const known = attempts.get(task);
  if (known) return known;
  const attempt = { used: new Set<string>(), running: 0 };
  attempts.set(task, attempt);
  task.context.onTestFinished(() => {
    attempts.delete(task);
    if (attempt.running > 0) throw new HarnessError(NOT_AWAITED);
  });
  return attempt;
}

export function addVitestMatcher(worker: Worker): void {
  expect.extend({
    async toMatchAgentBaseline(agent: unknown, options?: MatcherOptions) {
      refuseNegation(this.isNot);
      const task = this.task as RunnerTestCase | undefined;
      if (!task) throw new HarnessError("toMatchAgentBaseline() names its baseline after a test, so call it in one.");
      const names = namesOf(task);
      if (hasNamesake(task))
        throw new HarnessError(`two tests are named '${names.join(" > ")}', and would share a baseline. Rename one.`);
      // The global `expect` belongs to whichever test started last.
      const isOwnExpect = (task.context as { _local?: boolean })._local === true;
      if (task.concurrent && !isOwnExpect)
        throw new HarnessError("a concurrent test must use its own expect. Write async ({ expect }) => {…}.");
      const attempt = attemptAt(task);
      attempt.running++;
      const settled = settledFailures.get(task) ?? new Map<string, string>();
      settledFailures.set(task, settled);
      return matchAgentBaseline(
        worker,
        {
          file: task.file.filepath,
          name: names.join(" > "),
          used: attempt.used,
          settled,
          isGone: (name, ownSuite) => isGone(task, name, ownSuite),
          isSkipped: (name, ownSuite) => isSkipped(task, name, ownSuite),
          signal: task.context.signal,
        },
        agent,
        options,
      ).finally(() => attempt.running--);
    },
  });
}
