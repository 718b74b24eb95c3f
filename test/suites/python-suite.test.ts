import { join } from "node:path";
import { expect, test } from "vitest";
import { findSuiteFiles } from "../../src/suites/discover.js";
import { project } from "../support/project.js";

test("a folder of the Python tool's suites is refused with how to bring them over", () => {
  const { dir } = project({ "suites/support.py": "", "notes/a.md": "" });
  expect(() => findSuiteFiles([join(dir, "suites")])).toThrow(/Write a Python suite again.*command\(/);
  expect(() => findSuiteFiles([join(dir, "notes")])).toThrow(/doesn't start with _\.$/);
});
