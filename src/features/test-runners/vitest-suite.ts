import { afterAll, describe, type RunnerTestCase, test } from "vitest";
import type { CaseVerdict, RunVerdict } from "../../core/run.js";
import { isSuite, type Suite } from "../../core/suite.js";
import { HarnessError } from "../../platform/errors.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { validateSuite } from "../../suites/validate.js";
import { failureOfRun, findingOfCase } from "./findings.js";
import { runTests, type Worker } from "./run-tests.js";
import { isGone, isSkipped, namesOf, willRun } from "./vitest-tasks.js";

/** The engine times each trial, and the first test waits for all of them. */
const NO_TIME_LIMIT = 0;

export function addSuiteTests(worker: Worker, suite: Suite): void {
  if (!isSuite(suite)) throw new HarnessError("describeSuite() takes what suite({…}) returns.");
  validateSuite(suite);
  worker.guard?.allow(suite.network?.passThrough);
  describe(suite.name, () => {
    // The cases are one run, since they share the suite's hooks, its budget and the gate's false-alarm rate.
    let running: Promise<RunVerdict> | undefined;
    let started: RunnerTestCase;
    for (const { name } of suite.cases) {
      test(name, { timeout: NO_TIME_LIMIT }, async ({ task, skip, expect, signal }) => {
        started = task;
        running ??= runSelected(worker, suite, task, signal);
        const verdict = await running;
        const one = verdict.cases.find(({ run }) => run.case_name === name) as CaseVerdict;
        const { status, text } = await findingOfCase(verdict, one, worker);
        if (status === "skip") skip(text);
        if (status === "fail") throw withoutStack(text);
        if (text !== undefined) console.warn(text);
        // A project may require an assertion of every test.
        expect(status).toBe("pass");
      });
    }
    afterAll(async () => {
      // The tests have failed with the error of a run that could not start.
      const verdict = await running?.catch(() => undefined);
      for (const note of verdict?.notes ?? []) console.warn(escapeTerminal(note));
      const failure = verdict && (await failureOfRun(verdict, worker, (name) => isSkipped(started, name)));
      if (failure !== undefined) throw withoutStack(failure);
    }, NO_TIME_LIMIT);
  });
}

/** Runs the cases whose tests `-t` and `.only` have left. */
function runSelected(worker: Worker, suite: Suite, task: RunnerTestCase, signal: AbortSignal): Promise<RunVerdict> {
  const selected = (task.suite?.tasks ?? []).filter(willRun);
  return runTests(worker, {
    suite,
    test: {
      file: task.file.filepath,
      names: new Map(selected.map((one) => [one.name, namesOf(one).join(" > ")])),
      isGone: (name) => name.suite_name === suite.name || isGone(task, name),
    },
    key: `suite ${suite.name}`,
    signal,
  });
}

/** The stack would only lead into this file. */
function withoutStack(message: string | undefined): Error {
  return Object.assign(new Error(message), { stack: "" });
}
