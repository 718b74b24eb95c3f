import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";

/** Splits a path into its deepest existing folder, with links resolved, and the rest, with forward slashes. */
export function splitAtExisting(path: string): { existing: string; rest: string } {
  const missing: string[] = [];
  let existing = resolve(path);
  while (!(existsSync(existing) && statSync(existing).isDirectory()) && dirname(existing) !== existing) {
    missing.unshift(basename(existing));
    existing = dirname(existing);
  }
  return { existing: realpathSync.native(existing), rest: missing.join("/") };
}
