// The entry of `agentprdiff/vitest`.
import { isMainThread } from "node:worker_threads";
import type { Suite } from "../../core/suite.js";
import { loadConfig } from "../../engine/config.js";
import { processWide } from "../../platform/process-wide.js";
import type { MatcherOptions } from "./matcher.js";
import { addToolPlaceholders, guardOutsideAgents, prepareEnvironment } from "./prepare.js";
import type { Worker } from "./run-tests.js";
import { readSettings } from "./settings.js";
import { addVitestMatcher } from "./vitest-matcher.js";
import { addSuiteTests } from "./vitest-suite.js";

export type { MatcherOptions };

declare module "vitest" {
  // biome-ignore lint/suspicious/noExplicitAny: The parameter must be declared exactly as Vitest declares it.
  interface Matchers<T = any> {
    /** Runs the agent, and compares what it did with this test's baseline. `vitest -u` records it. */
    toMatchAgentBaseline(options?: MatcherOptions): Promise<void>;
  }
}

/** Vitest's public state says whether it updates snapshots only once a test runs, and the keys are needed before that. */
function updatesSnapshots(): boolean {
  type State = { config: { snapshotOptions: { updateSnapshot: string } } };
  return (
    (globalThis as { __vitest_worker__?: State }).__vitest_worker__?.config.snapshotOptions.updateSnapshot === "all"
  );
}

// A setup file is evaluated again for each test file, also where those share a process.
const worker = await processWide("vitest worker", async (): Promise<Worker> => {
  const settings = readSettings(updatesSnapshots());
  prepareEnvironment(settings);
  const guard = guardOutsideAgents(settings);
  const config = await loadConfig(settings);
  addToolPlaceholders(settings, config);
  return { runner: "vitest", runnerPid: isMainThread ? process.ppid : process.pid, settings, config, guard };
});
addVitestMatcher(worker);

/** Adds a block of tests, one for each case of the suite. */
export function describeSuite(suite: Suite): void {
  addSuiteTests(worker, suite);
}
