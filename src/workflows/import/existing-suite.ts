import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { isToolError, ToolError } from "../../core/errors.js";
import type { Suite } from "../../core/suite.js";
import { displayPath, readText } from "../../store/files.js";
import { safeName } from "../../store/names.js";
import { findSuiteFiles } from "../../suites/discover.js";

/** Where the imported cases belong. */
export interface Home {
  file: string;
  /** The suite of that name, if there is one already. Its masks must hold for what is imported. */
  suite: Suite | undefined;
}

/** Only the files that mention the name are loaded, since loading runs the user's code. */
export async function findHome(name: string, output: string | undefined): Promise<Home> {
  if (output !== undefined && !/(^|[\\/])[^_\\/][^\\/]*\.[cm]?ts$/i.test(output)) {
    throw new ToolError(`--output takes a TypeScript file whose name doesn't start with _, not '${output}'.`);
  }
  const target = output ?? join("suites", `${safeName(name).replace(/^[._]+/, "") || "imported"}.ts`);
  const others = output === undefined ? suiteFiles().filter((file) => readText(file)?.includes(name)) : [];
  const files = [...(existsSync(target) ? [resolve(target)] : []), ...others];
  if (files.length === 0) return { file: displayPath(resolve(target)), suite: undefined };

  const { loadSuites } = await import("../run/load.js");
  const { withoutKeys } = await import("../run/session.js");
  const { suites, problems } = await withoutKeys(() => loadSuites({ files })).catch((error: unknown) => {
    if (!isToolError(error)) throw error;
    return { suites: [], problems: [error.message] };
  });
  const found = suites.find(({ suite }) => suite.name === name);
  if (found?.file) return { file: displayPath(found.file), suite: found.suite };
  if (problems.length > 0) {
    const advice = "That file may hold the suite and its masks, so nothing was imported. Mend it, or give --output.";
    throw new ToolError(`${problems.join("\n")}\n${advice}`);
  }
  return { file: displayPath(resolve(target)), suite: undefined };
}

function suiteFiles(): string[] {
  try {
    return findSuiteFiles([]);
  } catch (error) {
    if (isToolError(error)) return [];
    throw error;
  }
}
