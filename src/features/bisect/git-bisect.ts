import { HarnessError } from "../../platform/errors.js";
import { shortHash } from "../../platform/git/commit.js";
import { resolveCommit } from "../../platform/git/repository.js";
import { gitError, tryGit } from "../../platform/git/run.js";

/** A step gives the next commit to test, or the answer, which is several commits if skips hide the first bad one. */
export type BisectStep = { next: string } | { suspects: string[] };

/** Git only picks the commits. Checking them out is left to us, since a setup command may have changed files. */
export function startBisect(worktree: string, ends: { good: string; bad: string }): Promise<BisectStep> {
  return step(worktree, ["start", "--no-checkout", ends.bad, ends.good, "--"]);
}

export function markCommit(worktree: string, commit: string, mark: "good" | "bad" | "skip"): Promise<BisectStep> {
  return step(worktree, [mark, commit]);
}

async function step(worktree: string, args: string[]): Promise<BisectStep> {
  const { exitCode, stdout, stderr } = await tryGit(worktree, ["bisect", ...args]);
  const said = `${stdout}\n${stderr}`;
  const [, first] = /^([0-9a-f]{40,64}) is the first '?bad'? commit/m.exec(said) ?? [];
  if (first) return { suspects: [first] };
  const [, several] = /^The first '?bad'? commit could be any of:\n((?:[0-9a-f]{40,64}\n)+)/m.exec(said) ?? [];
  if (several) return { suspects: several.trim().split("\n") };
  const [, base] = /^The merge base ([0-9a-f]+) is '?bad/m.exec(said) ?? [];
  if (base) {
    throw new HarnessError(
      `the case already fails at ${shortHash(base)}, the merge base of the two ends, and was fixed on the way to --good. Merge that fix, or give an older --good.`,
    );
  }
  if (exitCode !== 0) throw gitError(worktree, said);
  return { next: await resolveCommit("BISECT_HEAD", worktree) };
}
