import { existsSync, realpathSync, statSync, symlinkSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { fileAction, listFolder, makeFolder } from "../../platform/files.js";
import { isWithin } from "../../platform/paths.js";

/** `top` is the user's working tree, and `worktree` is the temporary copy. */
export type Trees = { top: string; worktree: string };

/** Converts a path in the user's tree to the same path in the worktree. Returns undefined if it lies outside. */
export function pathInWorktree(path: string, { top, worktree }: Trees): string | undefined {
  return isWithin(top, path) ? join(worktree, relative(top, path)) : undefined;
}

/**
 * Fills a new node_modules with a link to each installed package. A workspace package is linked to the commit's own
 * copy, because with one link for the whole folder, every commit would run today's code.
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
    const target = (isInstalled ? undefined : pathInWorktree(real, trees)) ?? real;
    fileAction("create", link, () => symlinkSync(target, link, "junction"));
  }
}
