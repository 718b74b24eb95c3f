import { join } from "node:path";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { headCommit } from "../../../src/platform/git/head.js";
import { rounds } from "../../support/damage.js";
import { garbled } from "../../support/garbled.js";
import { project, scratchDir } from "../../support/project.js";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

function headIn(folder) {
  vi.spyOn(process, "cwd").mockReturnValue(folder);
  return headCommit();
}

test("the commit is known with no git process: on a branch, packed, detached and in a linked worktree", async () => {
  const repo = project({ "sub/a.txt": "" });
  const withoutGit = async (folder) => {
    vi.stubEnv("PATH", "");
    return headIn(folder).finally(() => vi.unstubAllEnvs());
  };
  expect(await withoutGit(repo.dir)).toBeNull();
  repo.git("init", "-q");
  expect(await withoutGit(repo.dir)).toBeNull();
  const first = repo.commit();
  expect(await withoutGit(repo.path("sub"))).toBe(first);

  const linked = join(scratchDir(), "linked");
  repo.git("worktree", "add", "-q", "-b", "größe/x", linked);
  const second = repo.commit();
  repo.git("pack-refs", "--all");
  expect([await withoutGit(repo.dir), await withoutGit(join(linked, "sub"))]).toEqual([second, first]);
  const third = repo.commit();
  expect(await withoutGit(repo.dir)).toBe(third);
  repo.git("checkout", "-q", "--detach", second);
  expect(await withoutGit(repo.dir)).toBe(second);
});

test("git is asked where a branch stands for another", async () => {
  const repo = project();
  const commit = repo.commit();
  repo.git("symbolic-ref", "refs/heads/trunk", "refs/heads/main");
  repo.write({ ".git/HEAD": "ref: refs/heads/trunk\n" });
  expect(await headIn(repo.dir)).toBe(commit);
});

test("git is asked where the refs are in a reftable", async ({ skip }) => {
  const repo = project();
  try {
    repo.git("init", "-q", "--ref-format=reftable");
  } catch {
    skip("this git has no reftables");
  }
  const commit = repo.commit();
  expect(await headIn(repo.dir)).toBe(commit);
});

test("with one of git's files garbled, the answer is a commit that they name, or none", async () => {
  const [tip, other] = ["a".repeat(40), "b".repeat(40)];
  const files = {
    ".git": "gitdir: own\n",
    "own/HEAD": "ref: refs/heads/main\n",
    "own/commondir": "../common\n",
    "common/packed-refs": `# pack-refs with: peeled\n${other} refs/heads/old/main\n${tip} refs/heads/main\n^${other}\n`,
  };
  const repo = project(files);
  vi.stubEnv("PATH", "");
  expect(await headIn(repo.dir)).toBe(tip);
  const damage = fc.oneof(...Object.entries(files).map(([name, text]) => fc.record({ [name]: garbled(text) })));
  const property = fc.asyncProperty(damage, async (damaged) => {
    repo.write({ ...files, ...damaged });
    expect([tip, null]).toContain(await headIn(repo.dir));
  });
  await fc.assert(property, rounds(150));
});
