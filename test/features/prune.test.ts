import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "../support/project.js";

test("prune keeps a baseline of the Python tool whose case is not written yet, until it gets a reason", async () => {
  const file = ".agentprdiff/baselines/s/later.json";
  const p = project({
    "suites/s.js": `import { suite } from "agentprdiff";
      export const s = suite({ name: "s", agent: () => "Hi", cases: [{ name: "first", input: "a" }] });`,
    [file]: JSON.stringify({
      suite_name: "s",
      case_name: "later",
      input: "b",
      output: "Hi",
      llm_calls: [],
      tool_calls: [],
    }),
  });
  const { stdout } = await p.run("prune");
  expect(stdout).toMatch(/^No baseline was deleted\.\nKept 1 baseline of the Python tool[^\n]*\n$/);
  expect(existsSync(p.path(file))).toBe(true);
  await p.run("prune --reason Gone");
  expect(existsSync(p.path(file))).toBe(false);
});
