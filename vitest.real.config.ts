import { defineConfig } from "vitest/config";

/** The tests of real SDKs and a real model. `npm run test:real` installs those, and runs this with no network. */
export default defineConfig({
  test: {
    include: ["test/real/*.test.ts"],
    globalSetup: "test/support/build.ts",
    testTimeout: 600_000,
    maxWorkers: 2,
    // The model's test prints what it measured.
    reporters: ["verbose"],
  },
});
