import { existsSync, realpathSync, statSync, symlinkSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { fileError, listFolder, makeFolder } from "../../platform/files.js";
import { isWithin } from "../../platform/paths.js";

/** The user's working tree, and the temporary one that stands for it. */
export type Trees = { top: string; worktree: string };

/** A path of the user's tree as it is in the worktree. Undefined if it lies outside. */
export function counterpart(path: string, { top, worktree }: Trees): string | undefined {
  return isWithin(top, path) ? join(worktree, relative(top, path)) : undefined;
}

/** A folder and all above it, the outermost first. */
export function ancestorsOf(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [...ancestorsOf(dirname(folder)), folder];
}

/**
 * Fills a new node_modules with a link for each package of an installed one. A workspace package links back into the
 * repository, and must then be the commit's copy: through one link for the whole folder, every commit would run
 * today's code.
 */
export function linkPackages(from: string, to: string, trees: Trees): void {
  makeFolder(to);
  for (const name of listFolder(from)) {
    const [source, link] = [join(from, name), join(to, name)];
    if (!existsSync(source) || (name.startsWith(".") && name !== ".bin")) continue;
    const real = realpathSync.native(source);
    const isFolder = statSync(real).isDirectory();
    // On Windows only a folder can be linked without privileges.
    if (!isFolder && process.platform === "win32") continue;
    if (isFolder && (name.startsWith("@") || (name === ".bin" && process.platform !== "win32"))) {
      linkPackages(source, link, trees);
      continue;
    }
    const isInstalled = relative(trees.top, real).split(sep).includes("node_modules");
    try {
      symlinkSync((isInstalled ? undefined : counterpart(real, trees)) ?? real, link, "junction");
    } catch (error) {
      throw fileError("create", link, error);
    }
  }
}
