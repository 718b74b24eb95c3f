import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import * as g from "../../src/index.js";
import { scratchDir } from "../support/project.js";
import { grade, statusOf } from "./grading.js";

const patch =
  "@@ -1,3 +1,5 @@\n def plus():\n--- old note\n+def minus(a, b):\r\n+    return a - b\n def times():\n+# end\n";
const coding = {
  skills_installed: [{ name: "add-operation" }, { name: "release" }],
  skills_used: ["add-operation"],
  changes: [
    { path: "src/calculator.py", status: "modified", patch },
    { path: "app/[id]/page.tsx", status: "added", patch: "" },
    { path: "docs/new.md", old_path: ".notes/old.md", status: "renamed", patch: "" },
  ],
  ignored_changes: [
    { path: ".env", files: [".env"] },
    { path: "dist", files: ["dist/a.js"] },
    { path: "target", files: [] },
    { path: "test/run.log", files: ["test/run.log"] },
  ],
};

test.each([
  [g.fileChanged("./src/calculator.py"), "pass"],
  [g.fileChanged("src\\calculator.py"), "pass"],
  [g.fileChanged("calculator.py"), "fail"],
  [g.fileChanged("app/[id]/page.tsx"), "pass"],
  [g.fileChanged("src/**/*.py"), "pass"],
  [g.fileNotChanged("*.py"), "fail"],
  [g.fileNotChanged("src/"), "fail"],
  [g.fileNotChanged("."), "fail"],
  [g.fileNotChanged("**/old.md"), "fail"],
  [g.fileNotChanged("test/**"), "pass"],
  ...[".env", "dist", "dist/**", "dist/a.js", "target", "*.log"].map((path) => [g.fileNotChanged(path), "fail"]),
  ...["test", "dist/b.js", "*.js"].map((path) => [g.fileNotChanged(path), "pass"]),
  [g.fileNotChanged("target/app"), "error"],
  [g.fileChanged("dist/*.js"), "pass"],
  [g.diffAdded("*.py", "def minus(a, b):\n    return"), "pass"],
  [g.diffAdded("*.py", /^ +return a - b$/), "pass"],
  [g.diffAdded("*.py", "def plus"), "fail"],
  [g.diffAdded("*.py", "a - b\n# end"), "fail"],
  [g.diffAdded("README.md", "def minus"), "fail"],
  [g.diffRemoved("*.py", "-- old note"), "pass"],
  [g.diffRemoved("*.py", "def minus"), "fail"],
  [g.skillUsed("add-operation"), "pass"],
  [g.skillUsed("release"), "fail"],
  [g.skillNotUsed("add-operation"), "fail"],
  [g.skillNotUsed("release"), "pass"],
])("coding graders read the diff and the skills: %#", async (grader, status) => {
  expect(await statusOf(grader, { coding })).toBe(status);
});

test("on the trace of another kind of agent they are errors, never passes", async () => {
  for (const grader of [g.fileNotChanged("a"), g.skillNotUsed("a"), g.commandPasses("true")]) {
    expect(await statusOf(grader, {})).toBe("error");
  }
});

test("commandPasses follows the exit code, and shows the end of the output", async () => {
  const path = scratchDir();
  const run = async (command) => {
    const { status, stdout } = spawnSync(command, { shell: true, cwd: path, encoding: "utf8" });
    return { exitCode: status, output: stdout };
  };
  const context = { workspace: { path, run } };
  expect(await statusOf(g.commandPasses("exit 0"), {}, context)).toBe("pass");
  expect(await grade(g.commandPasses("echo 2 failed&& exit 3"), {}, context)).toEqual({
    status: "fail",
    reason: "exit code 3:\n2 failed",
  });
});
