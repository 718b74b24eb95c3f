import { defineConfig } from "vitest/config";

/** The tests of real agent binaries. `npm run test:agents` installs those, and runs this with no network. */
export default defineConfig({
  test: {
    include: ["test/real-agents/**/*.test.ts"],
    globalSetup: "test/support/build.ts",
    testTimeout: 300_000,
    hookTimeout: 300_000,
    maxWorkers: 2,
  },
});
