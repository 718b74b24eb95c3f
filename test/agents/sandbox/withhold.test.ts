import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished } from "vitest";
import { withRelatedFiles } from "../../../src/agents/sandbox/own-files.js";
import { makeScratch } from "../../../src/agents/sandbox/scratch.js";
import { fillWorkspace, watchWorkspace } from "../../../src/agents/sandbox/workspace.js";
import { folderOf, scrubOwnEnv } from "../../support/coding-trial.js";
import { posixTest } from "../../support/platforms.js";
import { project } from "../../support/project.js";

beforeEach(() => void scrubOwnEnv());

const suiteOf = (more = "") => `import { suite } from "agentprdiff";\n${more}\nexport default suite({ ANSWER });\n`;
const APP = {
  "app/tools.ts": 'import { instrumentTools } from "agentprdiff";\n',
  "app/unit.test.ts": 'import { suite } from "node:test";\nsuite("a", () => {});\n',
  "app/suites/_check.mjs": "// commandPasses runs this.\n",
};
const OURS = {
  "app/suites/a.ts": 'import make from "./_lib/make.js";\nimport "../tools.js";\nexport default make("ANSWER");\n',
  "app/suites/_lib/make.ts": 'import cases from "../_cases.json";\n// ANSWER\n',
  "app/suites/_cases.json": '["ANSWER"]\n',
  "app/suites/not-selected.ts": suiteOf(),
  "app/cases.csv": "ANSWER\n",
  "app/snapshots/baselines/s/c.json": "ANSWER\n",
  "other/.agentprdiff/recordings/s/c.json": "ANSWER\n",
  "other/evals/b.mjs": suiteOf(),
};

async function prepare(repo, source, keys = []) {
  const [scratch, notes] = [makeScratch(), []];
  onTestFinished(() => scratch.remove());
  const withheld = withRelatedFiles(["app/snapshots", "app/suites/a.ts", "app/cases.csv"].map(repo.path));
  const plan = { source, baseDir: repo.path("app"), withheld, keys, note: (text) => notes.push(text) };
  await fillWorkspace(scratch, { ...plan, signal: new AbortController().signal });
  const { changes } = await watchWorkspace(scratch);
  const { workspace } = scratch.folders;
  const sh = (text) => execFileSync("sh", ["-c", text], { cwd: workspace, encoding: "utf8" });
  const answers = () => sh("grep -rl ANSWER .; git cat-file --batch-all-objects --batch | grep -a ANSWER; :");
  return { workspace, sh, answers, notes, changes };
}

posixTest("no workspace has our files or their history, and each keeps the project's own", async () => {
  const repo = project({ ...APP, ...OURS, "app/suites/old-name.ts": suiteOf() });
  repo.commit();
  repo.git("mv", "app/suites/old-name.ts", "app/suites/new-name.ts");
  repo.commit();
  for (const [source, top] of [
    [{ ref: "HEAD" }, "app"],
    [{ ref: "HEAD~1" }, "app"],
    [{ ref: "HEAD:app" }, "."],
    [{ ref: "HEAD:./suites" }, ".."],
    ["..", "app"],
    [".", "."],
  ]) {
    const { answers, sh, changes } = await prepare(repo, source);
    expect(answers(), JSON.stringify(source)).toBe("");
    const kept = top === ".." ? "_check.mjs\n" : "suites/_check.mjs\ntools.ts\nunit.test.ts\n";
    expect(sh(`git status --short; cd ${top === ".." ? "." : top}; git ls-files`)).toBe(kept);
    expect(await changes()).toEqual([]);
  }
  expect(repo.git("status", "--short")).toBe("");
});

posixTest("a copied history stays unless the index, a stash or a dropped one has one of our files", async () => {
  const repo = project(APP);
  repo.commit("Own history");
  repo.write(OURS);
  const untracked = await prepare(repo, "..");
  expect([untracked.answers(), untracked.sh("git log --format=%s"), untracked.notes]).toEqual([
    "",
    "Own history\n",
    [],
  ]);
  for (const step of [
    ["add", "app/cases.csv"],
    ["stash", "-q"],
    ["stash", "drop", "-q"],
  ]) {
    repo.git(...step);
    const { answers, sh, notes } = await prepare(repo, "..");
    expect([answers(), sh("git log --format=%s")]).toEqual(["", "Initial commit\n"]);
    expect(notes).toEqual([expect.stringContaining("a repository of one commit")]);
  }
});

posixTest("a file that holds the model's key gets the placeholder, and no other byte changes", async () => {
  const key = "a-made-up-key-0123456789";
  const source = folderOf({ ".env": `NAME=é\nKEY=${key}\n`, ".claude/settings.local.json": `"${key}"` });
  const { workspace, sh } = await prepare(project(), source, [key]);
  expect(sh(`grep -rl ${key} .; git cat-file --batch-all-objects --batch | grep -a ${key}; :`)).toBe("");
  expect(readFileSync(join(workspace, ".env"), "utf8")).toBe("NAME=é\nKEY=placeholder-for-the-key\n");
  expect(readFileSync(join(source, ".env"), "utf8")).toContain(key);
  expect(existsSync(join(workspace, ".claude/settings.local.json"))).toBe(true);
});

posixTest("a history stays beside an ignored file with the key, and goes once that is committed", async () => {
  const key = "a-made-up-key-0123456789";
  const repo = project({ ".gitignore": ".env\n", ".env": `KEY=${key}\n` });
  const logOf = async () => (await prepare(project(), repo.dir, [key])).sh("git log --format=%s");
  repo.commit("Own history");
  expect(await logOf()).toBe("Own history\n");
  repo.git("add", "--force", ".env");
  repo.commit();
  expect(await logOf()).toBe("Initial commit\n");
});
