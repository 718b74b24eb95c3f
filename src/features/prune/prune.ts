import { join } from "node:path";
import { inspectSuites } from "../../engine/load.js";
import { definedCases } from "../../engine/select.js";
import { HarnessError } from "../../platform/errors.js";
import { displayPath } from "../../platform/paths.js";
import { deleteBaseline, diskBaselines, obsoleteFiles, unclaimedFiles } from "../../store/baselines.js";

export interface PruneOptions {
  root: string;
  files: readonly string[];
  dryRun: boolean;
  /** `files` hold every suite, so the baselines of any other suite are deleted too. */
  allSuites: boolean;
}

/** Deletes the baselines and recordings whose case is gone. `unloaded` names the suites that were left alone. */
export async function prune({
  root,
  files,
  dryRun,
  allSuites,
}: PruneOptions): Promise<{ deleted: string[]; unloaded: string[] }> {
  const loaded = await inspectSuites({ root, files });
  if (loaded.problems.length > 0) {
    throw new HarnessError(
      `${loaded.problems.join("\nerror: ")}\nNothing was deleted, since that file's cases are unknown.`,
    );
  }
  const disk = diskBaselines(root);
  const cases = definedCases(loaded);
  const unclaimed = unclaimedFiles(disk, cases);
  const obsolete = new Set(allSuites ? unclaimed : obsoleteFiles(disk, cases));
  if (!dryRun) for (const file of obsolete) deleteBaseline(root, file);
  const unloaded = unclaimed.filter((file) => !obsolete.has(file)).map((file) => file.split("/")[0] as string);
  return {
    deleted: [...obsolete].map((file) => displayPath(join(root, "baselines", file))),
    unloaded: [...new Set(unloaded)],
  };
}
