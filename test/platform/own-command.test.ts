import { normalize } from "node:path";
import { expect, test } from "vitest";
import { ownCommand } from "../../src/platform/own-command.js";

test.each([
  ["/app/node_modules/.bin/agentprdiff", "/app", "npx agentprdiff"],
  ["/app/node_modules/agentprdiff/dist/bin.cjs", "/app/packages/bot", "npx agentprdiff"],
  ["/app/node_modules/.pnpm/agentprdiff@1.0.0/node_modules/agentprdiff/dist/bin.cjs", "/app", "npx agentprdiff"],
  ["/home/me/.npm/_npx/1a2b/node_modules/.bin/agentprdiff", "/app", "npx agentprdiff"],
  ["/clone/dist/bin.cjs", "/clone", "npx agentprdiff"],
  ["/usr/local/bin/agentprdiff", "/app", "agentprdiff"],
  ["/usr/lib/node_modules/agentprdiff/dist/bin.cjs", "/usr/library", "agentprdiff"],
  ["/app/node_modules/vitest/vitest.mjs", "/app", "agentprdiff"],
])("started as %s in %s, it suggests %s", (script, cwd, expected) => {
  expect(ownCommand(normalize(script), normalize(cwd))).toBe(expected);
});

test("called from a test runner, a project's install suggests npx too", () => {
  const paths = ["/app/node_modules/vitest/vitest.mjs", "/app", "/app/node_modules/agentprdiff/dist/index.js"];
  expect(ownCommand(...paths.map(normalize))).toBe("npx agentprdiff");
});

test("under Plug'n'Play it suggests yarn, since npx would not find the install", () => {
  const dist = "/app/.yarn/unplugged/agentprdiff-virtual-25/node_modules/agentprdiff/dist";
  expect(ownCommand(...[`${dist}/bin.cjs`, "/app", `${dist}/cli.cjs`].map(normalize))).toBe("yarn agentprdiff");
});
