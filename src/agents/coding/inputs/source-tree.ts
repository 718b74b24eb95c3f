import { readdirSync } from "node:fs";
import { join, sep } from "node:path";
import { tryGit } from "../../../platform/git/run.js";
import { isWithin } from "../../../platform/paths.js";
import { isFolder } from "../../../platform/stat.js";

/** Tools leave these behind, and they differ from one machine to the next. */
const BY_PRODUCT = /^(?:\.git|\.agentprdiff|node_modules|__pycache__|\.?venv|\.DS_Store|\.(?:pytest|mypy|ruff)_cache)$/;

/** Lists the files and links of some folders as a fresh checkout would have them, but for those not yet committed. */
export class SourceTree {
  readonly #listed: ReadonlySet<string>;
  /** These are the names in each folder that holds a listed file, at any depth. */
  readonly #names = new Map<string, Set<string>>();

  /** No list of git's stands behind the tree, so a file that is added later counts too. */
  readonly #isOfDisk: boolean;

  private constructor(listed: readonly string[], isOfDisk = false) {
    this.#isOfDisk = isOfDisk;
    this.#listed = new Set(listed);
    for (const path of listed) this.#index(path);
  }

  /** `folders` are real paths. */
  static async of(folders: readonly string[]): Promise<SourceTree> {
    const outermost = folders.filter((one) => !folders.some((other) => other !== one && isWithin(other, one)));
    const lists = [...new Set(outermost)].filter(isFolder).map(async (folder) => {
      const { exitCode, stdout } = await tryGit(folder, [
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
      ]);
      const paths = exitCode === 0 ? stdout.split("\0").filter(Boolean) : [];
      // A path that ends in a slash is another checkout, such as a worktree that an agent made.
      const own = paths.filter((path) => !path.endsWith("/") && !path.split("/").some((name) => BY_PRODUCT.test(name)));
      return paths.length > 0 ? own.map((path) => join(folder, path)) : walk(folder);
    });
    return new SourceTree((await Promise.all(lists)).flat());
  }

  static onDisk(folder: string): SourceTree {
    return new SourceTree(walk(folder), true);
  }

  has(path: string): boolean {
    return this.#listed.has(path);
  }

  listedIn(folder: string): string[] {
    return [...(this.#names.get(folder) ?? [])].flatMap((name) => {
      const path = folder + sep + name;
      return this.#listed.has(path) ? path : this.listedIn(path);
    });
  }

  /** The names in a folder. One that git ignores as a whole, as where a tool installs skills, is read from the disk. */
  namesIn(folder: string, { withIgnored = false } = {}): string[] {
    const listed = [...(this.#names.get(folder) ?? [])];
    const onDisk =
      listed.length === 0 || withIgnored || this.#isOfDisk ? entriesOf(folder).map(({ name }) => name) : [];
    return [...new Set([...listed, ...onDisk])].sort();
  }

  #index(path: string): void {
    const at = path.lastIndexOf(sep);
    if (at < 0) return;
    const folder = path.slice(0, at);
    const names = this.#names.get(folder);
    this.#names.set(folder, (names ?? new Set<string>()).add(path.slice(at + 1)));
    if (!names) this.#index(folder);
  }
}

function entriesOf(folder: string): { name: string; isDirectory(): boolean }[] {
  return readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !BY_PRODUCT.test(name));
}

function walk(folder: string): string[] {
  return entriesOf(folder).flatMap((entry) =>
    entry.isDirectory() ? walk(join(folder, entry.name)) : join(folder, entry.name),
  );
}
