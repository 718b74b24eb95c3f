import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/real-agents/**"],
    globalSetup: "test/support/build.ts",
    // Most tests start the built CLI several times, on machines with two cores.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // A third worker keeps both busy while the others wait for children and timers.
    maxWorkers: 3,
    // Its ES modules import a folder, which Node refuses.
    server: { deps: { inline: ["clipanion"] } },
  },
});
