// Ignored files are in no diff, since a build makes thousands. Their paths are noted, for assertions that name one.
import { lstatSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import type { IgnoredChange } from "../../core/trace.js";

/** If more files changed in one ignored folder, none is listed. */
const MOST_LISTED = 20;

/** For each ignored file or folder, this holds the size and time of each file at or under it. */
export type Stamps = Map<string, Map<string, string>>;

/** `entries` are paths as git lists them, and `skipped` are names, or paths that start with `/`. A folder ends in `/`. */
export function stampsOf(workspace: string, entries: readonly string[], skipped: readonly string[]): Stamps {
  function* under(path: string): Generator<[string, string]> {
    const name = basename(path);
    if ([name, `${name}/`, `/${path}`].some((one) => skipped.includes(one))) return;
    try {
      const stats = lstatSync(join(workspace, path));
      if (!stats.isDirectory()) return yield [path, `${stats.size} ${stats.mtimeMs} ${stats.mode}`];
      for (const child of readdirSync(join(workspace, path))) yield* under(`${path}/${child}`);
    } catch {
      yield [path, "unreadable"];
    }
  }
  return new Map(entries.map((entry) => [entry, new Map(under(entry.replace(/\/$/, "")))]));
}

/** Lists each ignored file or folder in which something was added, changed or deleted. */
export function changedBetween(before: Stamps, after: Stamps): IgnoredChange[] {
  const [was, is] = [before, after].map((stamps) => new Map([...stamps.values()].flatMap((files) => [...files])));
  return [...new Set([...before.keys(), ...after.keys()])].sort().flatMap((entry) => {
    const paths = new Set([before, after].flatMap((stamps) => [...(stamps.get(entry)?.keys() ?? [])]));
    const files = [...paths].filter((path) => was?.get(path) !== is?.get(path)).sort();
    return files.length === 0 ? [] : { path: entry.replace(/\/$/, ""), files: files.length > MOST_LISTED ? [] : files };
  });
}
