import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Mask } from "../../core/mask.js";
import type { Suite } from "../../core/suite.js";
import { HarnessError, ignoreHarnessError, isHarnessError } from "../../platform/errors.js";
import { readText } from "../../platform/files.js";
import { displayPath } from "../../platform/paths.js";
import { isFolder } from "../../platform/stat.js";
import { safeName } from "../../store/names.js";
import { findSuiteFiles } from "../../suites/discover.js";

/** The imported cases belong in this file. */
export interface SuiteFile {
  file: string;
  /** This is set if the file already has the suite. */
  suite: Suite | undefined;
  /** These are the masks of the suite of that name, even in another file, since the baselines go into its folder. */
  masks: readonly Mask[];
}

/** Only the files that mention the name are loaded, since loading runs the user's code. */
export async function findSuiteFile(
  name: string,
  output: string | undefined,
  configured: readonly string[],
): Promise<SuiteFile> {
  if (output !== undefined && !/(^|[\\/])[^_\\/][^\\/]*\.[cm]?ts$/i.test(output)) {
    throw new HarnessError(`--output takes a TypeScript file whose name doesn't start with _, not '${output}'.`);
  }
  // A plain `check` will find a new suite there.
  const folder = configured.find(isFolder) ?? "suites";
  const target = resolve(output ?? join(folder, `${safeName(name).replace(/^[._]+/, "") || "imported"}.ts`));
  const newFile = { file: displayPath(target), suite: undefined, masks: [] };
  const others = suiteFiles(configured).filter((file) => readText(file)?.includes(name));
  const files = [...(existsSync(target) ? [target] : []), ...others];
  if (files.length === 0) return newFile;

  const { inspectSuites } = await import("../../engine/load.js");
  const { suites, problems } = await inspectSuites({ files }).catch((error: unknown) => {
    if (!isHarnessError(error)) throw error;
    return { suites: [], problems: [error.message] };
  });
  const found = suites.find(({ suite }) => suite.name === name);
  if (found?.file) {
    const masks = found.suite.mask ?? [];
    const isThere = output === undefined || (existsSync(target) && realpathSync(target) === found.file);
    return isThere ? { file: displayPath(found.file), suite: found.suite, masks } : { ...newFile, masks };
  }
  if (problems.length === 0) return newFile;
  const advice =
    "That file may hold the suite and its masks, so nothing was imported. Fix it, or give another --suite.";
  throw new HarnessError(`${problems.join("\n")}\n${advice}`);
}

/** Lists the suite files under `suites/` and those that the config's `files` name. */
function suiteFiles(configured: readonly string[]): string[] {
  const patterns = ["suites", ...configured].map((pattern) => pattern.replace(/::.+$/s, ""));
  return patterns.flatMap((pattern) => ignoreHarnessError(() => findSuiteFiles([pattern])) ?? []);
}
