import { isAbsolute, relative, sep } from "node:path";

/** Whether a path is a folder, or lies in it. */
export function isWithin(folder: string, path: string): boolean {
  const inside = relative(folder, path);
  return inside !== ".." && !inside.startsWith(`..${sep}`) && !isAbsolute(inside);
}

/** A path as messages show it: relative to the working folder where it lies within, with forward slashes. */
export function displayPath(path: string): string {
  const folder = process.cwd();
  return (isWithin(folder, path) ? relative(folder, path) || "." : path).replaceAll("\\", "/");
}
