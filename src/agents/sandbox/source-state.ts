import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { WorkspaceSource } from "../../core/agent.js";
import { tryGit } from "../../platform/git/run.js";
import { isFolder, statOf } from "../../platform/stat.js";
import { userPath } from "./paths.js";
import { DEPENDENCIES, STORE_FOLDER } from "./withhold.js";

/**
 * Returns a text that changes when a workspace's source does, as when a `beforeEach` hook writes a fixture. Of a folder
 * of dependencies, only the top is looked at. A source that is missing is reported when it is copied.
 */
export async function stateOf(
  source: WorkspaceSource | undefined,
  baseDir: string,
  withheld: readonly string[],
): Promise<string> {
  if (source === undefined) return "";
  const path = userPath(baseDir, typeof source === "string" ? source : (source.repo ?? "."));
  if (!isFolder(path)) return "";
  if (typeof source !== "string") {
    return (await tryGit(path, ["rev-parse", "--verify", "--end-of-options", source.ref])).stdout;
  }
  const [hash, skipped] = [createHash("sha256"), new Set(withheld)];
  const visit = (folder: string): void => {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const child = join(folder, entry.name);
      if (entry.name === STORE_FOLDER || skipped.has(child)) continue;
      const isEntered = entry.isDirectory() && !DEPENDENCIES.test(entry.name);
      const stats = isEntered ? undefined : statOf(child);
      hash.update(`${child}\0${stats?.size} ${stats?.mtimeMs} ${stats?.ctimeMs}\0`);
      if (isEntered) visit(child);
    }
  };
  visit(path);
  return hash.digest("hex");
}
