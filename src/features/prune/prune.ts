import { join } from "node:path";
import type { Removal } from "../../core/run.js";
import { findBase } from "../../engine/baselines/base-files.js";
import { pairWithBase, removedCase } from "../../engine/baselines/base-pairs.js";
import { findClaims, scopeOf } from "../../engine/baselines/renamed-cases.js";
import { withContext } from "../../engine/context.js";
import { loadSuites } from "../../engine/load.js";
import { definedCases } from "../../engine/select.js";
import { HarnessError } from "../../platform/errors.js";
import { isObject, tryParseJson } from "../../platform/json.js";
import { displayPath } from "../../platform/paths.js";
import { isFile, isFolder } from "../../platform/stat.js";
import { deleteBaselines, diskBaselines, obsoleteFiles, unclaimedFiles } from "../../store/baselines.js";
import { writeRemoval } from "../../store/removals.js";
import { obsoleteInTests, testBaselines } from "./test-baselines.js";

export interface PruneOptions {
  root: string;
  files: readonly string[];
  dryRun: boolean;
  /** `files` hold every suite, so the baselines of any other suite are deleted too. */
  allSuites: boolean;
  /** It is saved for each case that is gone, also for those whose baselines the branch has deleted before. */
  reason?: string;
  base?: string;
}

/** Deletes the baselines and recordings whose case is gone. `unloaded` names the suites that were left alone. */
export async function prune({
  root,
  files,
  dryRun,
  allSuites,
  reason,
  base: ref,
}: PruneOptions): Promise<{ deleted: string[]; unloaded: string[]; unported: number; accepted: Removal[] }> {
  const disk = diskBaselines(root);
  const ofTests = testBaselines(root, disk);
  const hasOnlyTests = ofTests.size > 0 && files.length === 0 && !isFolder("suites");
  const { loaded, credentials } = await withContext({ root, callsNoModel: true }, async (context) => ({
    loaded: await loadSuites({ root, files, ...(hasOnlyTests && { suites: [] }) }, context),
    credentials: context.credentials(),
  }));
  if (loaded.problems.length > 0) {
    throw new HarnessError(
      `${loaded.problems.join("\nerror: ")}\nNothing was deleted, since that file's cases are unknown.`,
    );
  }
  const defined = definedCases(loaded);
  const scope = scopeOf(root, loaded, { files: allSuites ? [] : files });
  const { renamed } = findClaims(defined, scope, credentials);
  const cases = [...defined, ...renamed.values()];
  const unclaimed = unclaimedFiles(disk, cases);
  const lacksTest = (file: string): boolean => !isFile(ofTests.get(file) ?? "");
  const obsolete = new Set([
    ...(allSuites ? unclaimed.filter(lacksTest) : []),
    ...obsoleteFiles(disk, cases, scope),
    ...obsoleteInTests(root, ofTests).filter((file) => unclaimed.includes(file)),
  ]);
  // A team that comes from the Python tool writes its cases again one by one, so these may only be waiting for theirs.
  const isUnported = (file: string): boolean => {
    const stored = tryParseJson(disk.text(file) ?? "");
    return isObject(stored) && "llm_calls" in stored && !("format_version" in stored);
  };
  const unported = new Set(allSuites || reason !== undefined ? [] : [...obsolete].filter(isUnported));
  for (const file of unported) obsolete.delete(file);
  const base = reason === undefined ? undefined : await findBase(ref, root);
  const hiding = { masks: [...new Set(defined.flatMap(({ suite }) => suite.mask ?? []))], credentials };
  const gone = new Map([...obsolete].map((file) => [file, removedCase(disk, file, hiding)]));
  if (base) {
    for (const file of pairWithBase(base, { defined, renamed, scope }).removed)
      if (gone.has(file) || disk.text(file) === undefined) gone.set(file, removedCase(base.source, file, hiding));
  }
  const removals = reason === undefined ? [] : [...gone.values()];
  if (!dryRun) {
    for (const name of removals) writeRemoval(root, name, reason as string);
    deleteBaselines(root, [...obsolete]);
  }
  const unloaded = unclaimed
    .filter((file) => !obsolete.has(file) && !unported.has(file) && lacksTest(file))
    .map((file) => file.split("/")[0] as string);
  return {
    deleted: [...obsolete].map((file) => displayPath(join(root, "baselines", file))),
    unloaded: [...new Set(unloaded)],
    unported: unported.size,
    accepted: removals,
  };
}
