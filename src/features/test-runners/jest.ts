// The entry of `agentprdiff/jest`.
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { isMainThread } from "node:worker_threads";
import type { Config } from "../../core/config.js";
import { configFrom, findConfigFile } from "../../engine/config.js";
import { HarnessError, messageOf } from "../../platform/errors.js";
import { type MatcherOptions, matchAgentBaseline, NOT_AWAITED, refuseNegation } from "./matcher.js";
import { addToolPlaceholders, guardOutsideAgents, prepareEnvironment } from "./prepare.js";
import type { Worker } from "./run-tests.js";
import { readSettings } from "./settings.js";

export type { MatcherOptions };

declare global {
  namespace jest {
    // biome-ignore lint/complexity/noBannedTypes: The parameters must be declared exactly as Jest's types declare them.
    interface Matchers<R, T = {}> {
      /** Runs the agent, and compares what it did with this test's baseline. `jest -u` records it. */
      toMatchAgentBaseline(options?: MatcherOptions): Promise<void>;
    }
  }
}

interface JestState {
  isNot?: boolean;
  testPath: string;
  currentTestName?: string;
  currentConcurrentTestName?(): string | undefined;
  snapshotState: { _updateSnapshot: string; save(): unknown };
}

interface JestGlobals {
  expect: { getState(): JestState; extend(matchers: object): void };
  afterEach(hook: () => void): void;
}

/** Jest hands this module to any file that asks, also where its globals are turned off. */
const require = createRequire(import.meta.url);
const { expect, afterEach } = require("@jest/globals") as JestGlobals;

/** Jest allows no module hooks, so the config passes through the project's own transforms, as its tests do. */
function loadConfig(): Config {
  const file = findConfigFile();
  if (file === undefined) return {};
  const load = (): unknown => {
    try {
      return require(resolve(file));
    } catch (error) {
      const next = "Give Jest a transform for it, or write it as agentprdiff.config.cjs.";
      throw new HarnessError(`${file}: Jest could not load it. ${next}\n${messageOf(error)}`, { cause: error });
    }
  };
  return configFrom(file, load());
}

const { snapshotState } = expect.getState();
const settings = readSettings(snapshotState._updateSnapshot === "all");
prepareEnvironment(settings);
const guard = guardOutsideAgents(settings);
// The next test file shares this process's node:http. Saving the snapshots is all that follows the user's last hook.
const save = snapshotState.save.bind(snapshotState);
snapshotState.save = () => {
  guard?.release();
  return save();
};
const config = loadConfig();
addToolPlaceholders(settings, config);
const isChild = isMainThread && /jest-worker/.test(process.argv[1] ?? "");
const worker: Worker = { runner: "jest", runnerPid: isChild ? process.ppid : process.pid, settings, config, guard };

const attempts = new Map<string | undefined, { used: Set<string>; running: number }>();
const settled = new Map<string, string>();
const nameOfTest = (state: JestState): string | undefined =>
  state.currentConcurrentTestName?.() ?? state.currentTestName;

afterEach(() => {
  const name = nameOfTest(expect.getState());
  const running = attempts.get(name)?.running;
  attempts.delete(name);
  if (running) throw new HarnessError(NOT_AWAITED);
});

expect.extend({
  async toMatchAgentBaseline(this: JestState, agent: unknown, options?: MatcherOptions) {
    refuseNegation(this.isNot);
    const name = nameOfTest(this);
    if (!name) throw new HarnessError("toMatchAgentBaseline() names its baseline after a test, so call it in one.");
    const attempt = attempts.get(name) ?? { used: new Set(), running: 0 };
    attempts.set(name, attempt);
    attempt.running++;
    // Jest doesn't tell a test which others its file has.
    const others = { isGone: () => false, isSkipped: () => false };
    const test = { file: this.testPath, name, used: attempt.used, settled, ...others };
    return matchAgentBaseline(worker, test, agent, options).finally(() => attempt.running--);
  },
});
