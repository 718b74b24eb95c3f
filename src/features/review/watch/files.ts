import { type Dirent, existsSync, readdirSync, type Stats } from "node:fs";
import { join, resolve, sep } from "node:path";
import { CONFIG_FILES } from "../../../engine/config.js";
import { ENV_FILES } from "../../../engine/environment.js";
import { HarnessError } from "../../../platform/errors.js";
import { jsonEqual } from "../../../platform/json.js";
import { statOf } from "../../../platform/stat.js";
import { findSuiteFiles, parseGlob } from "../../../suites/discover.js";
import type { WatchTargets } from "./job.js";

const SETTINGS = [...CONFIG_FILES, ...ENV_FILES, "package.json", "tsconfig.json"];
/** Matches hidden files, editors' backup and swap files, and generated files. */
const IGNORED_NAME = /^[.#]|~$|\.(sw[a-p]|tmp|bak|log|pyc)$|___jb_\w+___$|^(4913|node_modules|__pycache__)$/;
const ABSENT = "";

/**
 * Finds changed files by polling. Unlike the system's notifications, polling survives a save that replaces the file, a
 * folder that is deleted and made again, and a container or network mount.
 */
export class WatchedFiles {
  readonly #listers: (() => string[])[];
  readonly #stamps = new Map<string, string>();
  #targets: WatchTargets;

  /** `paths` are the `--watch-path`s. */
  constructor(targets: WatchTargets, paths: readonly string[]) {
    this.#targets = targets;
    this.#listers = paths.map(listerOf);
    this.add([...SETTINGS.map((name) => resolve(name)), ...this.#listed()], Number.POSITIVE_INFINITY);
  }

  get root(): string {
    return this.#targets.root;
  }

  /** Switches to the root and files that a run reported, and returns the files to add as a result. */
  follow(targets: WatchTargets | undefined): string[] {
    if (!targets || jsonEqual(targets, this.#targets)) return [];
    this.#targets = targets;
    for (const path of this.#stamps.keys()) if (this.#isRunOutput(path)) this.#stamps.delete(path);
    return this.#listed();
  }

  get paths(): Iterable<string> {
    return this.#stamps.keys();
  }

  /**
   * Watches the files that a run loaded. Returns those that changed after it began, as it may have read them before.
   */
  add(paths: readonly string[], startedAt: number): string[] {
    return paths.filter((path) => {
      if (this.#stamps.has(path) || this.#isRunOutput(path)) return false;
      const stats = fileStats(path);
      this.#stamps.set(path, stampOf(stats));
      return stats !== undefined && stats.ctimeMs > startedAt;
    });
  }

  /** Returns the files that were created, deleted or changed since the last call. */
  changes(): string[] {
    return [...new Set([...this.#stamps.keys(), ...this.#listed()])].filter((path) => {
      const [was = ABSENT, now] = [this.#stamps.get(path), stampOf(fileStats(path))];
      this.#stamps.set(path, now);
      return was !== now;
    });
  }

  #isRunOutput(path: string): boolean {
    return ["baselines", "recordings", "pending", "runs"].some((name) =>
      path.startsWith(resolve(this.root, name) + sep),
    );
  }

  #listed(): string[] {
    const patterns = this.#targets.files.map((pattern) => pattern.replace(/::.+$/s, ""));
    const suites = patterns.length === 0 ? suiteFiles([]) : patterns.flatMap((one) => suiteFiles([one]));
    return [...suites, ...this.#listers.flatMap((list) => list())].filter((path) => !this.#isRunOutput(path));
  }
}

function suiteFiles(patterns: string[]): string[] {
  try {
    return findSuiteFiles(patterns);
  } catch {
    // The run reports the missing file, which may still be created later.
    return [];
  }
}

function listerOf(given: string): () => string[] {
  if (existsSync(given)) return () => filesUnder(resolve(given));
  const glob = parseGlob(given);
  if (!glob) throw new HarnessError(`--watch-path ${given}: there is no such file or folder. Check the path.`);
  return () => filesUnder(glob.folder).filter(glob.matches);
}

function filesUnder(path: string): string[] {
  let entries: Dirent[];
  try {
    entries = readdirSync(path, { withFileTypes: true });
  } catch {
    return [path];
  }
  return entries
    .filter(({ name }) => !IGNORED_NAME.test(name))
    .flatMap((entry) => (entry.isDirectory() ? filesUnder(join(path, entry.name)) : join(path, entry.name)));
}

function fileStats(path: string): Stats | undefined {
  const stats = statOf(path);
  return stats?.isFile() ? stats : undefined;
}

function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : ABSENT;
}
