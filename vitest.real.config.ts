import { join } from "node:path";
import { defineConfig } from "vitest/config";

const NEWER_PACKAGES = join(process.env.AGENTPRDIFF_REAL_CACHE ?? "", "node");

/** `npm test` runs these on version 6 of `openai` and `ai`. Here they run again, on version 7. */
const SDK_TESTS = [
  "test/capture/instrument.test.ts",
  "test/capture/providers/{conformance,other-apis}.test.ts",
  "test/capture/tree/frameworks.test.ts",
  "test/e2e/sdks.test.ts",
  "test/engine/unlisted-calls.test.ts",
  "test/features/blame/put-back.test.ts",
  "test/real/versions.test.ts",
];

const common = { testTimeout: 600_000, hookTimeout: 600_000, server: { deps: { inline: ["clipanion"] } } };

/** The tests of real SDKs and a real model. `npm run test:real` installs those, and runs this with no network. */
export default defineConfig({
  test: {
    globalSetup: "test/support/build.ts",
    maxWorkers: 2,
    projects: [
      { test: { ...common, name: "python", include: ["test/real/python.test.ts"] } },
      { test: { ...common, name: "model", include: ["test/real/model.test.ts"] } },
      {
        plugins: [
          {
            name: "newer-packages",
            enforce: "pre",
            resolveId(id) {
              const isNewer = /^(openai|ai|@ai-sdk\/openai)(\/|$)/.test(id);
              return isNewer ? this.resolve(id, join(NEWER_PACKAGES, "package.json")) : null;
            },
          },
        ],
        test: { ...common, name: "node", include: SDK_TESTS, env: { AGENTPRDIFF_TEST_NEWER_PACKAGES: NEWER_PACKAGES } },
      },
    ],
  },
});
