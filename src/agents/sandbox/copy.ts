import {
  chmodSync,
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { codeOf, HarnessError } from "../../platform/errors.js";
import { isWithin } from "../../platform/paths.js";
import { realPath } from "./paths.js";

export interface CopyOptions {
  /** This says which links out of the folder are replaced by copies of their targets. The others stay links. */
  follow: "none" | "relative" | "all";
  skip?(name: string, path: string): boolean;
  signal?: AbortSignal;
}

/** Synchronous copies are several times faster, so we copy that way and yield to other trials after this long. */
const LONGEST_STRETCH_MS = 20;

/** Returns a function to call between steps. Now and then it gives a promise, which lets other trials run. */
export function pacer(signal: AbortSignal | undefined): () => Promise<void> | undefined {
  let lastYield = performance.now();
  const pause = async (): Promise<void> => {
    await yieldToEventLoop();
    signal?.throwIfAborted();
    lastYield = performance.now();
  };
  return () => (performance.now() - lastYield < LONGEST_STRETCH_MS ? undefined : pause());
}

/** Copies a file or folder to a new place. No link in the copy leads back into the original, and no file is read-only. */
export async function copyTree(source: string, target: string, options: CopyOptions): Promise<void> {
  const root = realpathSync.native(source);
  const pause = pacer(options.signal);

  const copyFolder = async (from: string, to: string, entered: readonly string[]): Promise<void> => {
    mkdirSync(to, { recursive: true });
    for (const entry of readdirSync(from, { withFileTypes: true })) {
      const [path, copy] = [from + sep + entry.name, to + sep + entry.name];
      if (options.skip?.(entry.name, path) || path === target) continue;
      if (entry.isFile()) copyFile(path, copy);
      else if (entry.isDirectory()) await copyFolder(path, copy, entered);
      else if (entry.isSymbolicLink()) await copyLink(path, copy, [...entered, from]);
      await pause();
    }
  };
  const copyLink = async (path: string, copy: string, entered: readonly string[]): Promise<void> => {
    const text = readlinkSync(path);
    const real = realPath(path);
    const named = resolve(dirname(path), text);
    const inner = [named, real].find((end) => end !== undefined && isWithin(root, end));
    const isFollowed = options.follow === "all" || (options.follow === "relative" && !isAbsolute(text));
    const link = (to: string): void => makeLink(to, copy, real !== undefined && statSync(real).isDirectory());
    if (inner !== undefined) link(relative(dirname(copy), join(target, relative(root, inner))) || ".");
    // A link to a parent folder is left out. A copy would never end, and the link would lead back to the original.
    else if (real !== undefined && entered.some((folder) => isWithin(real, folder))) return;
    else if (real !== undefined && isFollowed) await copyAny(real, copy, entered);
    else link(text);
  };
  const copyAny = async (from: string, to: string, entered: readonly string[]): Promise<void> => {
    const stats = statSync(from);
    if (stats.isDirectory()) await copyFolder(from, to, entered);
    else if (stats.isFile()) copyFile(from, to);
  };
  mkdirSync(dirname(target), { recursive: true });
  await copyAny(root, target, []);
}

/** Windows must be told a link's kind, as its target may not be copied yet. Only a junction needs no special right. */
export function makeLink(target: string, path: string, isFolder: boolean): void {
  try {
    symlinkSync(target, path, isFolder ? "dir" : "file");
  } catch (error) {
    if (!isFolder || codeOf(error) !== "EPERM") throw error;
    symlinkSync(target, path, "junction");
  }
}

function copyFile(from: string, to: string): void {
  // Without COPYFILE_EXCL the target is truncated first, and ext4 then flushes it on close, which triples the time.
  copyFileSync(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  const { mode, atimeMs, mtimeMs } = statSync(from);
  // The old times are kept, since git always rereads a file that changed in the second in which it was staged.
  utimesSync(to, atimeMs / 1000, mtimeMs / 1000);
  if ((mode & 0o200) === 0) chmodSync(to, mode | 0o200);
}

/** Resolves a path that is safe to write inside a folder. Any link on the way that leads outside is removed first. */
export function pathInside(folder: string, relativePath: string): string {
  const path = resolve(folder, relativePath);
  if (!isWithin(folder, path) || path === folder) {
    throw new HarnessError(`'${relativePath}' must be a path inside the workspace.`);
  }
  let reached = folder;
  for (const name of relative(folder, path).split(sep).slice(0, -1)) {
    reached = join(reached, name);
    const stats = lstatSync(reached, { throwIfNoEntry: false });
    if (stats?.isSymbolicLink() && !isWithin(folder, realPath(reached) ?? dirname(folder))) rmSync(reached);
  }
  return path;
}

/** Writes files into a folder, and never through a link to somewhere else. `null` deletes. */
export function writeFiles(folder: string, files: Readonly<Record<string, string | Uint8Array | null>>): void {
  for (const [name, content] of Object.entries(files)) {
    const path = pathInside(folder, name);
    const old = lstatSync(path, { throwIfNoEntry: false });
    if (content === null || !old?.isFile()) rmSync(path, { recursive: true, force: true });
    if (content === null) continue;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}
