import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { writeFiles } from "../../../src/agents/sandbox/copy.js";
import { makeScratch } from "../../../src/agents/sandbox/scratch.js";
import { fillWorkspace, watchWorkspace } from "../../../src/agents/sandbox/workspace.js";
import { folderOf, scrubOwnEnv } from "../../support/coding-trial.js";
import { posixTest } from "../../support/platforms.js";
import { project } from "../../support/project.js";

beforeEach(() => void scrubOwnEnv());

async function prepare(source, setupCommand?) {
  const scratch = makeScratch();
  onTestFinished(() => scratch.remove());
  const path = scratch.folders.workspace;
  const env = { ...process.env, GIT_DIR: undefined, GIT_INDEX_FILE: undefined };
  const sh = (text) => execFileSync("sh", ["-ec", text], { cwd: path, env, encoding: "utf8", stdio: "pipe" });
  const origins = await fillWorkspace(scratch, { source, baseDir: "/", signal: new AbortController().signal });
  if (setupCommand) sh(setupCommand);
  const prepared = await watchWorkspace(scratch);
  const summary = async () => (await prepared.changes()).map(({ status, path }) => `${status} ${path}`);
  return { ...prepared, origins, path, sh, summary };
}

const LONG = Array.from({ length: 20 }, (_, line) => `line ${line}\n`).join("");

posixTest("the diff has new, changed, deleted, renamed and binary files, also when the agent commits", async () => {
  const source = folderOf({
    "a.txt": "one\n",
    "gone.txt": "bye\n",
    "old name.txt": LONG,
    kind: "file\n",
    "z.sh": "x\n",
  });
  const { sh, changes } = await prepare(source);
  expect(await changes()).toEqual([]);
  sh(`echo two > a.txt; rm gone.txt kind; ln -s a.txt kind; mv "old name.txt" "né.txt"; git add -A; git commit -qm x
      printf 'a\\0b' > image.png; printf 'diff --git a b\\r\\n' > new.txt; chmod +x z.sh`);
  expect(await changes()).toEqual([
    { path: "a.txt", status: "modified", patch: "@@ -1 +1 @@\n-one\n+two\n" },
    { path: "gone.txt", status: "deleted", patch: "@@ -1 +0,0 @@\n-bye\n" },
    { path: "image.png", status: "added", binary: true, patch: "" },
    { path: "kind", status: "modified", patch: expect.stringMatching(/-file\n.*\+a\.txt/s) },
    { path: "new.txt", status: "added", patch: "@@ -0,0 +1 @@\n+diff --git a b\r\n" },
    { path: "né.txt", status: "renamed", old_path: "old name.txt", patch: "" },
    { path: "z.sh", status: "modified", patch: "" },
  ]);
  expect(readdirSync(source).sort()).toEqual(["a.txt", "gone.txt", "kind", "old name.txt", "z.sh"]);
});

posixTest("an edit of the same size, made at once to a file that is old or new, is seen", async () => {
  const source = folderOf({ "new.txt": "one\n", "old.txt": "one\n" });
  utimesSync(join(source, "old.txt"), 1e9, 1e9);
  const { path, summary } = await prepare(source);
  writeFiles(path, { "new.txt": "two\n", "old.txt": "two\n" });
  expect(await summary()).toEqual(["modified new.txt", "modified old.txt"]);
});

posixTest("any names and contents come back as the lines that were added", async () => {
  const name = fc.string({
    unit: fc.constantFrom("a", " ", '"', "\n", "\t", "é", "\\", "-"),
    minLength: 1,
    maxLength: 5,
  });
  const line = fc.constantFrom("diff --git a/x b/x", "@@ -1 +1 @@", "Binary files a and b differ", "", "x\ry", "+");
  const { path, changes } = await prepare(undefined);
  const files = fc.sample(fc.tuple(name, fc.array(line, { minLength: 1 })), { seed: 6, numRuns: 60 });
  const written = Object.fromEntries(files.map(([file, lines]) => [file, `${lines.join("\n")}\n`]));
  writeFiles(path, written);
  const read = (await changes()).map((change) => [
    change.path,
    change.patch.replace(/^.*\n/, "").replace(/(^|\n)\+/g, "$1"),
  ]);
  expect(Object.fromEntries(read)).toEqual(written);
});

posixTest("a folder becomes a clean repository of one commit, the same each time", async () => {
  const source = folderOf({ "a.txt": "one\n", ".gitignore": ".env\n", ".env": "A=1\n" });
  const [first, second] = [await prepare(source), await prepare(source)];
  expect(first.sh("git status --porcelain; git fsck --no-progress; git ls-files")).toBe(".gitignore\na.txt\n");
  expect(first.sh("git log --oneline")).toBe(second.sh("git log --oneline"));
  expect(existsSync(join((await prepare(undefined)).path, ".git"))).toBe(false);
});

posixTest(
  "what setup did, ignored new files and by-products are no change, but an ignored file that was there is",
  async () => {
    const source = folderOf({ ".gitignore": ".env\n*.log\nbuild/\n", ".env": "A=1\n", "a.txt": "one\n" });
    const { sh, summary, ignoredChanges } = await prepare(
      source,
      "echo set > a.txt; mkdir build; echo 1 > build/x; echo 1 > ready",
    );
    expect(await summary()).toEqual([]);
    sh("echo A=2 > .env; echo x > run.log; echo 22 > build/x; mkdir __pycache__; echo x > __pycache__/a.pyc");
    expect(await summary()).toEqual(["modified .env"]);
    const log = { path: "run.log", files: ["run.log"] };
    expect(await ignoredChanges()).toEqual([{ path: "build", files: ["build/x"] }, log]);
    sh("rm -r build");
    expect(await ignoredChanges()).toEqual([{ path: "build", files: ["build/x"] }, log]);
  },
);

posixTest("the workspace's own git settings neither hide a change nor run anything", async () => {
  const { sh, changes, path } = await prepare(folderOf({ "a.txt": "one\n", ".gitattributes": "*.txt -diff text\n" }));
  sh(`git config core.fsmonitor "touch ran"; echo '*' > .git/info/exclude; printf 'one\\r\\n' > a.txt
      git init -q inner; git -C inner config core.fsmonitor "touch ../ran"; echo x > inner/b.txt
      git init -q inner/deeper; echo y > inner/deeper/c.txt`);
  expect(await changes()).toMatchObject([
    { path: "a.txt", patch: "@@ -1 +1 @@\n-one\n+one\r\n" },
    { path: "inner/b.txt", status: "added" },
    { path: "inner/deeper/c.txt", status: "added" },
  ]);
  expect(existsSync(join(path, "ran"))).toBe(false);
  sh("rm -rf .git");
  expect(await changes()).toHaveLength(3);
});

posixTest("a ref's workspace has its files and no way to a later commit, also from inside a git hook", async () => {
  const repo = project({ "lib/a.txt": "before\n", ".gitattributes": "lib export-ignore\n", "kept.log": "x\n" });
  repo.commit("Parent");
  repo.write({ ".gitignore": "*.log\n" });
  const parent = repo.commit("Ignore logs");
  repo.write({ "lib/a.txt": "the answer\n" });
  const answer = repo.commit("Answer");
  repo.write({ "lib/a.txt": "not committed\n" });
  Object.assign(process.env, { GIT_DIR: repo.path(".git"), GIT_INDEX_FILE: repo.path(".git/index") });
  const index = readFileSync(repo.path(".git/index"));

  const { sh, path, origins, summary } = await prepare({ ref: "HEAD~1", repo: repo.path("lib") });
  expect(sh("cat lib/a.txt; git log --all --format=%s; git remote; git ls-files '*.log'")).toBe(
    "before\nInitial commit\nkept.log\n",
  );
  for (const commit of [parent, answer]) expect(() => sh(`git cat-file -e ${commit}`)).toThrow();
  expect(sh("git cat-file --batch-all-objects --batch")).not.toContain("the answer");
  expect(spawnSync("grep", ["-r", repo.dir, path]).status).toBe(1);
  expect(origins).toContain(repo.dir);
  expect(await summary()).toEqual([]);
  expect(readFileSync(repo.path(".git/index"))).toEqual(index);
  expect((await prepare({ ref: "HEAD:lib", repo: repo.dir })).sh("ls; cat a.txt")).toBe("a.txt\nthe answer\n");
});

test("a ref's text files have LF line ends, whatever this machine's own are", async () => {
  const repo = project({ "a.txt": "one\n", ".gitattributes": "* text=auto\n" });
  repo.commit();
  repo.git("config", "core.eol", "crlf");
  const { path } = await prepare({ ref: "HEAD", repo: repo.dir });
  expect(readFileSync(join(path, "a.txt"), "utf8")).toBe("one\n");
});

posixTest("a folder's own history comes along, but a linked worktree's stays with the user", async () => {
  const repo = project({ "a.txt": "one\n" });
  repo.commit("Own history");
  const linked = join(folderOf({}), "linked");
  repo.git("worktree", "add", "-q", linked);
  expect((await prepare(repo.dir)).sh("git log --format=%s; git worktree list | wc -l")).toMatch(
    /^Own history\n *1\n$/,
  );
  (await prepare(linked)).sh("echo two > a.txt; git commit -qam 'By the agent'");
  expect(repo.git("log", "--all", "--format=%s")).toBe("Own history\n");
});

posixTest("no link in the copy leads back to the user's files, and a read-only file can be edited", async () => {
  const around = folderOf({ "fixture/a.txt": "one\n", "shared/b.txt": "shared\n" });
  const source = join(around, "fixture");
  const links = { absolute: join(source, "a.txt"), outside: "../shared", loop: "..", self: ".", dangling: "absent" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(source, name));
  chmodSync(join(source, "a.txt"), 0o444);
  const { sh, summary } = await prepare(source);
  expect(sh("ls -l a.txt; readlink self dangling")).toMatch(/^-rw.*\n\.\nabsent\n$/);
  sh("echo two > absolute; echo changed > outside/b.txt");
  expect(await summary()).toEqual(["modified a.txt", "modified outside/b.txt"]);
  expect(["fixture/a.txt", "shared/b.txt"].map((file) => readFileSync(join(around, file), "utf8"))).toEqual([
    "one\n",
    "shared\n",
  ]);
});

posixTest("our own writes never follow a link out of the workspace", async () => {
  const outside = folderOf({ "test.js": "the user's\n" });
  const { sh, path } = await prepare(undefined);
  sh(`ln -s ${outside} tests; ln -s ${outside}/test.js direct.js`);
  writeFiles(path, { "tests/test.js": "restored\n", "direct.js": "restored\n" });
  expect(sh(`cat tests/test.js direct.js ${outside}/test.js`)).toBe("restored\nrestored\nthe user's\n");
  expect(() => writeFiles(path, { "../x": "" })).toThrow("'../x' must be a path inside the workspace");
});

test("a source that is not there is named", async () => {
  const repo = project();
  repo.commit();
  await expect(prepare("/no/such/fixture")).rejects.toThrow("the workspace /no/such/fixture is not a folder");
  for (const ref of ["absent", "--output=x"]) {
    await expect(prepare({ ref, repo: repo.dir })).rejects.toThrow(
      `cannot make a workspace of '${ref}' in ${repo.dir}`,
    );
  }
});
