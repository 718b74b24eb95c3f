import { basename, join } from "node:path";
import { versionIn } from "../../agents/sandbox/sandbox.js";
import { messageOf } from "../../platform/errors.js";
import { findCommit, gitVersion, isShallow } from "../../platform/git/repository.js";
import { NoRepositoryError } from "../../platform/git/run.js";
import { ignoringRule, uncommittedFiles } from "../../platform/git/status.js";
import { displayPath } from "../../platform/paths.js";
import { findExecutable } from "../../platform/process/executable.js";
import { diskBaselines } from "../../store/baselines.js";
import { SHARED_FILE } from "../../store/names.js";
import type { GitHealth } from "./types.js";

export const NO_GIT: GitHealth = {
  version: null,
  repository: false,
  has_commit: false,
  shallow: false,
  ignored_by: null,
  runs_ignored: false,
  uncommitted_baselines: [],
  problem: null,
};

/** The paths share one command line, which Windows limits to 32,000 characters. */
const PATHS_TO_TRY = 40;

export async function checkGit(root: string): Promise<GitHealth> {
  if (!findExecutable("git")) return NO_GIT;
  const version = versionIn(await gitVersion());
  // Ignore rules mostly name a folder or an extension, so one baseline of each suite is enough.
  const bySuite = new Map(
    diskBaselines(root)
      .files()
      .map((file) => [file.split("/")[0], file]),
  );
  const samples = ["suite/case.json", "suite/@system-000000000000.txt", ...bySuite.values()].slice(0, PATHS_TO_TRY);
  const kept = [...samples.map((file) => `baselines/${file}`), "recordings/suite/case.json"];
  try {
    const [shallow, head, keptRule, runsRule, changed] = await Promise.all([
      isShallow(root),
      findCommit("HEAD", root),
      ignoringRule(root, kept),
      ignoringRule(root, ["runs/run/case.json"]),
      uncommittedFiles(join(root, "baselines")),
    ]);
    return {
      version,
      repository: true,
      has_commit: head !== undefined,
      shallow,
      ignored_by: keptRule ?? null,
      runs_ignored: runsRule !== undefined,
      uncommitted_baselines: changed
        .flatMap((path) => (path.endsWith(".json") || SHARED_FILE.test(basename(path)) ? displayPath(path) : []))
        .sort(),
      problem: null,
    };
  } catch (error) {
    return { ...NO_GIT, version, problem: error instanceof NoRepositoryError ? null : messageOf(error) };
  }
}
