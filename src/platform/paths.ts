import { existsSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

/** A folder counts as being within itself. */
export function isWithin(folder: string, path: string): boolean {
  const inside = relative(folder, path);
  return inside !== ".." && !inside.startsWith(`..${sep}`) && !isAbsolute(inside);
}

/** Returns an absolute folder and all the folders above it, the outermost first. */
export function ancestorsOf(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [...ancestorsOf(dirname(folder)), folder];
}

/** Returns the nearest folder, from `start` upwards, that holds `entry`. */
export function folderHolding(entry: string, start: string): string | undefined {
  return ancestorsOf(resolve(start)).findLast((folder) => existsSync(join(folder, entry)));
}

/** Formats a path for a message, with forward slashes, and relative to the working folder if it is inside. */
export function displayPath(path: string): string {
  const folder = process.cwd();
  return (isWithin(folder, path) ? relative(folder, path) || "." : path).replaceAll("\\", "/");
}
