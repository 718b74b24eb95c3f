import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { headCommit } from "../../../src/platform/git/repository.js";
import { project, scratchDir } from "../../support/project.js";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

function headIn(folder) {
  vi.spyOn(process, "cwd").mockReturnValue(folder);
  return headCommit();
}

test("the commit is known on a branch, packed, detached and in a linked worktree", async () => {
  const repo = project({ "sub/a.txt": "" });
  expect(await headIn(repo.dir)).toBeNull();
  repo.git("init", "-q");
  expect(await headIn(repo.dir)).toBeNull();
  const first = repo.commit();
  expect(await headIn(repo.path("sub"))).toBe(first);

  const linked = join(scratchDir(), "linked");
  repo.git("worktree", "add", "-q", "-b", "größe/x", linked);
  const second = repo.commit();
  repo.git("pack-refs", "--all");
  expect([await headIn(repo.dir), await headIn(join(linked, "sub"))]).toEqual([second, first]);
  const third = repo.commit();
  expect(await headIn(repo.dir)).toBe(third);
  repo.git("checkout", "-q", "--detach", second);
  expect(await headIn(repo.dir)).toBe(second);
});

test("the commit is known where a branch stands for another", async () => {
  const repo = project();
  const commit = repo.commit();
  repo.git("symbolic-ref", "refs/heads/trunk", "refs/heads/main");
  repo.write({ ".git/HEAD": "ref: refs/heads/trunk\n" });
  expect(await headIn(repo.dir)).toBe(commit);
});

test("the commit is known where the refs are in a reftable", async ({ skip }) => {
  const repo = project();
  try {
    repo.git("init", "-q", "--ref-format=reftable");
  } catch {
    skip("this git has no reftables");
  }
  const commit = repo.commit();
  expect(await headIn(repo.dir)).toBe(commit);
});

test("there is no commit where git is missing, or its files are damaged", async () => {
  const repo = project();
  repo.commit();
  vi.stubEnv("PATH", "");
  expect(await headIn(repo.dir)).toBeNull();
  vi.unstubAllEnvs();
  repo.write({ ".git/refs/heads/main": "not a hash\n" });
  expect(await headIn(repo.dir)).toBeNull();
});
