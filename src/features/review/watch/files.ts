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
/** Hidden files, what editors leave beside a file, and what tools make of it. */
const PASSED_OVER = /^[.#]|~$|\.(sw[a-p]|tmp|bak|log|pyc)$|___jb_\w+___$|^(4913|node_modules|__pycache__)$/;
const ABSENT = "";

/**
 * Tells which of a run's files have changed, by looking at each. Unlike the system's notifications, that survives a
 * save that replaces the file, a folder that is deleted and made again, and a container's or a network's mount.
 */
export class WatchedFiles {
  readonly #listers: (() => string[])[];
  readonly #stamps = new Map<string, string>();
  #scope: WatchTargets;

  /** `paths` are the `--watch-path`s. */
  constructor(scope: WatchTargets, paths: readonly string[]) {
    this.#scope = scope;
    this.#listers = paths.map(listerOf);
    this.adopt([...SETTINGS.map((name) => resolve(name)), ...this.#listed()], Number.POSITIVE_INFINITY);
  }

  get root(): string {
    return this.#scope.root;
  }

  /** Goes by a run's scope from now on, and returns the files to adopt because of it. */
  follow(scope: WatchTargets | undefined): string[] {
    if (!scope || jsonEqual(scope, this.#scope)) return [];
    this.#scope = scope;
    for (const path of this.#stamps.keys()) if (this.#isOurs(path)) this.#stamps.delete(path);
    return this.#listed();
  }

  get paths(): Iterable<string> {
    return this.#stamps.keys();
  }

  /** Adds what a run has loaded, and returns those that changed after it began, which it may have read too early. */
  adopt(paths: readonly string[], startedAt: number): string[] {
    return paths.filter((path) => {
      if (this.#stamps.has(path) || this.#isOurs(path)) return false;
      const stats = fileStats(path);
      this.#stamps.set(path, stampOf(stats));
      return stats !== undefined && stats.ctimeMs > startedAt;
    });
  }

  /** The files that came, went or changed since the last call. */
  changes(): string[] {
    return [...new Set([...this.#stamps.keys(), ...this.#listed()])].filter((path) => {
      const [was = ABSENT, now] = [this.#stamps.get(path), stampOf(fileStats(path))];
      this.#stamps.set(path, now);
      return was !== now;
    });
  }

  #isOurs(path: string): boolean {
    return ["baselines", "recordings", "runs"].some((name) => path.startsWith(resolve(this.root, name) + sep));
  }

  #listed(): string[] {
    const patterns = this.#scope.files.map((pattern) => pattern.replace(/::.+$/s, ""));
    const suites = patterns.length === 0 ? suiteFiles([]) : patterns.flatMap((one) => suiteFiles([one]));
    return [...suites, ...this.#listers.flatMap((list) => list())].filter((path) => !this.#isOurs(path));
  }
}

function suiteFiles(patterns: string[]): string[] {
  try {
    return findSuiteFiles(patterns);
  } catch {
    // The run says what is missing, and it may yet appear.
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
    .filter(({ name }) => !PASSED_OVER.test(name))
    .flatMap((entry) => (entry.isDirectory() ? filesUnder(join(path, entry.name)) : join(path, entry.name)));
}

function fileStats(path: string): Stats | undefined {
  const stats = statOf(path);
  return stats?.isFile() ? stats : undefined;
}

function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : ABSENT;
}
