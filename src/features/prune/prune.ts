import { join } from "node:path";
import { findClaims, scopeOf } from "../../engine/baselines/renamed-cases.js";
import { withContext } from "../../engine/context.js";
import { loadSuites } from "../../engine/load.js";
import { definedCases } from "../../engine/select.js";
import { HarnessError } from "../../platform/errors.js";
import { displayPath } from "../../platform/paths.js";
import { deleteBaselines, diskBaselines, obsoleteFiles, unclaimedFiles } from "../../store/baselines.js";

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
  const { loaded, credentials } = await withContext({ root, callsNoModel: true }, async (context) => ({
    loaded: await loadSuites({ root, files }, context),
    credentials: context.credentials(),
  }));
  if (loaded.problems.length > 0) {
    throw new HarnessError(
      `${loaded.problems.join("\nerror: ")}\nNothing was deleted, since that file's cases are unknown.`,
    );
  }
  const disk = diskBaselines(root);
  const defined = definedCases(loaded);
  const scope = scopeOf(root, loaded, { files: allSuites ? [] : files });
  const cases = [...defined, ...findClaims(defined, scope, credentials).renamed.values()];
  const unclaimed = unclaimedFiles(disk, cases);
  const obsolete = new Set(allSuites ? unclaimed : obsoleteFiles(disk, cases, scope));
  if (!dryRun) deleteBaselines(root, [...obsolete]);
  const unloaded = unclaimed.filter((file) => !obsolete.has(file)).map((file) => file.split("/")[0] as string);
  return {
    deleted: [...obsolete].map((file) => displayPath(join(root, "baselines", file))),
    unloaded: [...new Set(unloaded)],
  };
}
