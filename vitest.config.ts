import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

/**
 * These start the CLI hundreds of times, which CI has no time for, so `npm run test:slow` runs them. Each area keeps its
 * tests in process, and the end-to-end tests of the gate, of replay and of stored files stay in `npm test`.
 */
const SLOW = [
  /^test\/e2e\/(app-code|probe|skills-.*|bisect|blame|scaffold|history|import|watch|compare|comment)\.test/,
  /^test\/e2e\/(nightly.*|trajectories|pull-request|examples|start-up|loading|money|bad-agents|real-projects)\.test/,
  /^test\/e2e\/(keyless-workspace|coding-turns)\.test/,
  /^test\/e2e\/(vitest|jest)\.test/,
  /^test\/e2e\/service\.test/,
  /^test\/(docs\/examples|store\/readable-diff|agents\/sandbox\/conformance)\.test/,
];

const wantsSlow = process.env.AGENTPRDIFF_TEST_SLOW === "1";
const files = readdirSync("test", { recursive: true, encoding: "utf8" })
  .map((file) => `test/${file.replaceAll("\\", "/")}`)
  .filter((file) => file.endsWith(".test.ts") && !/^test\/real(-agents)?\//.test(file))
  .filter((file) => SLOW.some((pattern) => pattern.test(file)) === wantsSlow);

/**
 * A new process costs more than most files' tests, so files share one. These get their own, since they change it for
 * good, or depend on which hooks and libraries came first.
 */
const needsOwnProcess = (file: string): boolean =>
  /^test\/(capture\/(clients|children|mcp|volatile)|suites\/garbled)/.test(file) ||
  /vi\.(mock|doMock|resetModules|useFakeTimers)\(|registerPrices\(|from "nock"/.test(readFileSync(file, "utf8"));

const common = {
  // Most tests start the built CLI several times, on machines with two cores.
  testTimeout: 120_000,
  hookTimeout: 120_000,
  setupFiles: ["test/support/equal-buffers.ts"],
  // Its ES modules import a folder, which Node refuses.
  server: { deps: { inline: ["clipanion"] } },
  // Both projects read what either has transformed, and so does the next run.
  experimental: { fsModuleCache: true },
};

export default defineConfig({
  test: {
    globalSetup: "test/support/build.ts",
    // Two more workers keep both cores busy while the others wait for children and timers.
    maxWorkers: 4,
    projects: [
      { test: { ...common, name: "isolated", include: files.filter(needsOwnProcess) } },
      {
        test: {
          ...common,
          name: "shared",
          include: files.filter((file) => !needsOwnProcess(file)),
          isolate: false,
          setupFiles: [...common.setupFiles, "test/support/restore-process.ts"],
        },
      },
    ],
  },
});
