// Runs the cases of a test, or of a block of tests, as `check` or `record` does.
import { resolve } from "node:path";
import { withoutCapture } from "../../capture/current-trial.js";
import { readSuiteRecording, updateSuiteRecording } from "../../capture/requests/suite-recording.js";
import { type Config, STRICTNESS } from "../../core/config.js";
import type { RunVerdict } from "../../core/run.js";
import type { Suite } from "../../core/suite.js";
import { checkSuites } from "../../engine/baselines/check.js";
import { recordSuites } from "../../engine/baselines/record.js";
import { DEFAULT_KEPT_RUNS, DEFAULT_ROOT, type TestOptions } from "../../engine/options.js";
import { HarnessError } from "../../platform/errors.js";
import { startTimeOf } from "../../platform/process/tree.js";
import { processWide } from "../../platform/process-wide.js";
import { asOneChange } from "../../store/changes.js";
import { joinRun } from "../../store/joined-runs.js";
import { runFolder } from "../../store/runs.js";
import type { Guard } from "./prepare.js";
import type { Settings } from "./settings.js";

/** What the agent tests of one worker share. */
export interface Worker {
  runner: "vitest" | "jest";
  /** This is the process that the user started, of which this one may be a child. */
  runnerPid: number;
  settings: Settings;
  config: Config;
  guard: Guard | undefined;
}

export interface TestRequest {
  suite: Suite;
  test: Omit<TestOptions, "runner">;
  /** It tells this run from the others of its test file. */
  key: string;
  strict?: Config["strict"];
  signal?: AbortSignal;
}

export async function runTests(worker: Worker, request: TestRequest): Promise<RunVerdict> {
  refuseFakeTimers();
  const { records, replay, replayOrLive, allowWrites, base } = worker.settings;
  const { files: _files, bail: _bail, keepRuns = DEFAULT_KEPT_RUNS, ...config } = worker.config;
  const { suite, test, signal, strict = config.strict } = request;
  const root = resolve(config.root ?? DEFAULT_ROOT);
  worker.guard?.allow(suite.network?.passThrough);
  const options = {
    ...config,
    ...{ root, suites: [suite], test: { ...test, runner: worker.runner }, signal, replayOrLive, allowWrites },
    // This run is about to become part of another, so it must push none out.
    keepRuns: Number.POSITIVE_INFINITY,
  };
  // A test with nothing to compare with has checked nothing, so a new case always fails.
  const strictness = strict === true ? STRICTNESS : [...new Set(["new" as const, ...(strict || [])])];
  // A test may have set the date, and saved runs are ordered by the true one.
  const started_at = new Date(performance.timeOrigin + performance.now()).toISOString();
  const verdict = await (records
    ? recordSuites(options)
    : checkSuites("check", { ...options, replay, base, strict: strictness }));

  const session = processWide("test session", () => sessionOf(worker.runnerPid));
  asOneChange(root, () => {
    const fresh = readSuiteRecording(runFolder(root, verdict.run.id), suite.name);
    const folder = joinRun(
      root,
      { ...verdict.run, started_at },
      { session, key: `${test.file}\0${request.key}`, keepRuns },
    );
    // `accept` looks for a suite's own recording in the folder of the whole run.
    if (fresh)
      updateSuiteRecording(folder, suite.name, { saved: readSuiteRecording(folder, suite.name), fresh }, "some");
  });
  return verdict;
}

/** Fake timers have a `clock`, except Jest's legacy ones, which are mock functions. */
function refuseFakeTimers(): void {
  if (![setTimeout, setImmediate, performance.now].some((timer) => "clock" in timer || "mock" in timer)) return;
  throw new HarnessError(
    "an agent can't run under fake timers, since its time limit and its requests need real ones. " +
      'Call useRealTimers() first, or fake only the date, with { toFake: ["Date"] } in Vitest.',
  );
}

/** A container gives its runner the same process id each time, so the time at which it started counts too. */
function sessionOf(pid: number): string {
  return `${pid} ${withoutCapture(() => startTimeOf(pid))}`;
}
