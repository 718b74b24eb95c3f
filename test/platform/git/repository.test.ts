import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, expect, test, vi } from "vitest";
import { mergeBase, repositoryRoot, resolveCommit } from "../../../src/platform/git/repository.js";
import { readTree } from "../../../src/platform/git/tree.js";
import { posixTest } from "../../support/platforms.js";
import { project, scratchDir } from "../../support/project.js";

afterEach(() => vi.unstubAllEnvs());

/** `topic` is checked out, and `main` has moved on since it began. */
function branched() {
  const repo = project({ "sub/a.txt": "one" });
  const fork = repo.commit("Fork");
  repo.write({ "sub/a.txt": "main" });
  const main = repo.commit("Main");
  repo.git("checkout", "-q", "-b", "topic", fork);
  repo.write({ "b.txt": "topic" });
  repo.commit("Topic");
  return { repo, fork, main };
}

const texts = (files) => Object.fromEntries([...files].map(([path, bytes]) => [path, bytes.toString("latin1")]));

test("the merge base is that of the commit checked out, on a branch and on a detached merge", async () => {
  const { repo, fork, main } = branched();
  expect(await mergeBase("main", repo.path("sub"))).toBe(fork);
  repo.git("checkout", "-q", "--detach");
  repo.git("merge", "-q", "--no-edit", "main");
  expect(await mergeBase("main", repo.path("not/yet/made"))).toBe(main);
});

test("a subfolder of a linked worktree reads the same with a hook's variables inherited", async () => {
  const { repo, fork } = branched();
  const linked = join(scratchDir(), "linked");
  repo.git("worktree", "add", "-q", "--detach", linked);
  vi.stubEnv("GIT_DIR", repo.path(".git/worktrees/linked"));
  vi.stubEnv("GIT_INDEX_FILE", repo.path(".git/worktrees/linked/index"));
  vi.stubEnv("GIT_CONFIG_PARAMETERS", "'core.editor=true'");
  vi.stubEnv("GIT_EDITOR", ":");
  vi.stubEnv("PAGER", "less");
  expect(await repositoryRoot(join(linked, "sub"))).toBe(linked);
  expect(await mergeBase("main", join(linked, "sub"))).toBe(fork);
  expect(texts(await readTree(fork, join(linked, "sub")))).toEqual({ "a.txt": "one" });
});

test.each(["GIT_ICASE_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_TRACE"])("%s changes no answer", async (name) => {
  const { repo, fork } = branched();
  vi.stubEnv(name, "1");
  expect(texts(await readTree(fork, repo.path("sub")))).toEqual({ "a.txt": "one" });
  await expect(resolveCommit("mian", repo.dir)).rejects.toThrow("no commit 'mian'");
});

test("a commit can be named by its message", async () => {
  const { repo, fork } = branched();
  expect(await resolveCommit(":/Fork", repo.dir)).toBe(fork);
});

test("the advice for a shallow clone is a command that mends it", async () => {
  const { repo, fork } = branched();
  const clone = join(scratchDir(), "clone");
  repo.git("clone", "-q", "--depth=1", pathToFileURL(repo.dir).href, clone);
  const { message } = await mergeBase("origin/main", clone).catch((error) => error);
  expect(message).toContain("fetch-depth: 0");
  repo.git("-C", clone, ...message.match(/run 'git (.+?)'/)[1].split(" "));
  expect(await mergeBase("origin/main", clone)).toBe(fork);
  await expect(mergeBase("main", clone)).rejects.toThrow("Use 'origin/main'");

  const both = join(scratchDir(), "both");
  repo.git("clone", "-q", "--depth=1", "--no-single-branch", pathToFileURL(repo.dir).href, both);
  await expect(mergeBase("origin/main", both)).rejects.toThrow("too shallow to hold the merge base");
});

test("an unknown ref, an option for a ref, unrelated history and no repository each name their fix", async () => {
  const { repo } = branched();
  await expect(resolveCommit("mian", repo.dir)).rejects.toThrow(/no commit 'mian'.*git branch --all/);
  await expect(resolveCommit("--all", repo.dir)).rejects.toThrow("no commit '--all'");
  repo.git("checkout", "-q", "--orphan", "apart");
  await expect(mergeBase("main", repo.dir)).rejects.toThrow("no commit yet");
  repo.commit("Apart");
  await expect(mergeBase("main", repo.dir)).rejects.toThrow("share no history");
  await expect(mergeBase("main", scratchDir())).rejects.toThrow(/not in a git repository.*git init/);
});

posixTest("a tree is read byte for byte, whatever its names, also after its folder is deleted", async () => {
  const files = { 'a "b"\n\tc.json': "x\n", "語/-rf *.txt": "\0\xff\r\n", empty: "", "same-1": "s", "same-2": "s" };
  const entries = Object.entries(files).map(([path, text]) => [`:d[1]/${path}`, Buffer.from(text, "latin1")]);
  const repo = project({ ...Object.fromEntries(entries), ":d[1]-other/no.txt": "no", ":d1/no.txt": "no" });
  symlinkSync("empty", repo.path(":d[1]/link"));
  const commit = repo.commit();
  expect(texts(await readTree(commit, repo.path(":d[1]")))).toEqual(files);
  rmSync(repo.path(":d[1]"), { recursive: true });
  expect(texts(await readTree(commit, repo.path(":d[1]")))).toEqual(files);
  expect([...(await readTree(commit, repo.dir, (path) => path.endsWith("empty"))).keys()]).toEqual([":d[1]/empty"]);
  expect((await readTree(commit, repo.path("never"))).size).toBe(0);
});
