import { type Dirent, existsSync, readdirSync, type Stats, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative, resolve, sep } from "node:path";
import picomatch from "picomatch";
import { ToolError } from "../../core/errors.js";
import { findSuiteFiles } from "../../suites/discover.js";

const SETTINGS = [".env", ".env.local", "package.json", "tsconfig.json"];
/** Hidden files, what editors leave beside a file, and what tools make of it. */
const PASSED_OVER = /^[.#]|~$|\.(sw[a-p]|tmp|bak|log|pyc)$|___jb_\w+___$|^(4913|node_modules|__pycache__)$/;
const ABSENT = "";

/**
 * Tells which of a run's files have changed, by looking at each. Unlike the system's notifications, that survives a
 * save that replaces the file, a folder that is deleted and made again, and a container's or a network's mount.
 */
export class WatchedFiles {
  readonly #suites: readonly string[];
  readonly #listers: (() => string[])[];
  readonly #isOurs: (path: string) => boolean;
  readonly #stamps = new Map<string, string>();

  /** `suites` are the FILES, and `paths` the `--watch-path`s. What we write under `root` never counts. */
  constructor(suites: readonly string[], paths: readonly string[], root: string) {
    this.#suites = suites.map((pattern) => pattern.replace(/::.+$/s, ""));
    this.#listers = paths.map(listerOf);
    this.#isOurs = (path) =>
      ["baselines", "recordings", "runs"].some((name) => path.startsWith(resolve(root, name) + sep));
    for (const path of [...SETTINGS.map((name) => resolve(name)), ...this.#listed()])
      this.#stamps.set(path, stampOf(statOf(path)));
  }

  get paths(): Iterable<string> {
    return this.#stamps.keys();
  }

  /** Adds what a run has loaded, and returns those that changed after it began, which it may have read too early. */
  adopt(paths: readonly string[], startedAt: number): string[] {
    return paths.filter((path) => {
      if (this.#stamps.has(path) || this.#isOurs(path) || isTemporary(path)) return false;
      const stats = statOf(path);
      this.#stamps.set(path, stampOf(stats));
      return stats !== undefined && stats.ctimeMs > startedAt;
    });
  }

  /** The files that came, went or changed since the last call. */
  changes(): string[] {
    return [...new Set([...this.#stamps.keys(), ...this.#listed()])].filter((path) => {
      const [was = ABSENT, now] = [this.#stamps.get(path), stampOf(statOf(path))];
      this.#stamps.set(path, now);
      return was !== now;
    });
  }

  #listed(): string[] {
    const suites = this.#suites.length === 0 ? suiteFiles([]) : this.#suites.flatMap((one) => suiteFiles([one]));
    return [...suites, ...this.#listers.flatMap((list) => list())].filter((path) => !this.#isOurs(path));
  }
}

function isTemporary(path: string): boolean {
  return path.startsWith(tmpdir() + sep) && !process.cwd().startsWith(tmpdir() + sep);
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
  const { base, glob, isGlob } = picomatch.scan(process.platform === "win32" ? given.replaceAll("\\", "/") : given);
  if (!isGlob) throw new ToolError(`--watch-path ${given}: there is no such file or folder. Check the path.`);
  const [folder, matches] = [resolve(base), picomatch(glob)];
  return () => filesUnder(folder).filter((path) => matches(relative(folder, path).replaceAll("\\", "/")));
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

function statOf(path: string): Stats | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() ? stats : undefined;
  } catch {
    return undefined;
  }
}

function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : ABSENT;
}
