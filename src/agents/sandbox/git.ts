import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { HarnessError } from "../../platform/errors.js";
import { foldersOfRepository } from "../../platform/git/copies.js";
import { configured, gitEnvironment, tryGit } from "../../platform/git/run.js";
import type { ProcessOptions } from "../../platform/process/run.js";

/** A larger file is reported as binary, with no patch. */
const LARGEST_PATCHED_FILE = "4m";

/** Git would wait for ever on a pipe that stands in place of a .gitignore. */
const SNAPSHOT_TIMEOUT_MS = 5 * 60_000;

/** The author and date are fixed, so that the same files always make the same commit. */
const FIXED_COMMIT = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "agentprdiff"],
    [`GIT_${role}_EMAIL`, "agentprdiff@example.com"],
    [`GIT_${role}_DATE`, "2000-01-01T00:00:00Z"],
  ]),
);

async function git(folder: string, args: readonly string[], options: ProcessOptions, failure: string): Promise<string> {
  const { exitCode, stdout, stderr, truncated } = await tryGit(folder, args, options);
  if (truncated)
    throw new HarnessError(`${failure}: git's answer is over 64 MiB. List generated files in a .gitignore.`);
  if (exitCode !== 0) throw new HarnessError(`${failure}: ${stderr.trim() || "git did not finish."}`);
  return stdout;
}

/**
 * Writes the files of a ref into a folder, and nothing of its history. `index` is a path for a temporary file.
 * Returns the folders that hold the repository and its objects.
 */
export async function exportRef(repo: string, ref: string, folder: string, index: string): Promise<string[]> {
  const failure = `cannot make a workspace of '${ref}' in ${repo}`;
  const ask = (...args: string[]): Promise<string> => git(repo, args, {}, failure);
  if (ref.startsWith("-")) throw new HarnessError(`${failure}: give a branch, a tag or a commit's hash.`);
  const [gitDir, tree] = await Promise.all([ask("rev-parse", "--absolute-git-dir"), ask("rev-parse", "--verify", ref)]);
  const settings = configured(
    ...["bare", "sparseCheckout", "splitIndex", "autocrlf"].map((name) => `core.${name}=false`),
    // With autocrlf off, a `text` attribute still gives Windows its own line ends.
    "core.eol=lf",
  );
  const env = { ...gitEnvironment(), GIT_DIR: gitDir.trim(), GIT_WORK_TREE: folder, GIT_INDEX_FILE: index };
  await git(folder, [...settings, "read-tree", "--reset", "-u", tree.trim()], { env }, failure);
  return [...(await foldersOfRepository(repo)), resolve(repo)];
}

/**
 * Tracks a workspace's changes in a repository of our own. The agent can change the workspace's `.git`, so we never
 * read it: its settings could hide a change, or make git run a program outside the sandbox.
 */
export class Snapshots {
  readonly #gitDir: string;
  readonly #workspace: string;
  readonly #ignored: string;
  readonly #options: ProcessOptions;

  constructor(gitDir: string, workspace: string, ignored: readonly string[]) {
    this.#gitDir = gitDir;
    this.#workspace = workspace;
    this.#ignored = ignored.map((pattern) => `${pattern}\n`).join("");
    const inherited = Object.entries(gitEnvironment()).filter(([name]) => !name.startsWith("GIT_"));
    const own = { GIT_DIR: gitDir, GIT_WORK_TREE: workspace, HOME: gitDir, XDG_CONFIG_HOME: gitDir };
    const env = { ...Object.fromEntries(inherited), ...own, ...FIXED_COMMIT, GIT_CONFIG_NOSYSTEM: "1" };
    this.#options = { env, timeoutMs: SNAPSHOT_TIMEOUT_MS };
    if (existsSync(gitDir)) return;
    this.#initRepository(gitDir);
    // Bytes are compared as they are, whatever the workspace's .gitattributes say.
    writeFileSync(join(gitDir, "info/attributes"), "* -text -filter -ident !eol !working-tree-encoding !diff\n");
  }

  /** Gives the workspace a repository whose one commit holds its files. */
  async startRepository({ withIgnored }: { withIgnored: boolean }): Promise<void> {
    await this.#stage(withIgnored ? ["--force"] : []);
    const tree = await this.#git(["write-tree"]);
    const commit = await this.#git(["commit-tree", "-m", "Initial commit", tree.trim()]);
    const own = join(this.#workspace, ".git");
    this.#initRepository(own);
    for (const name of ["objects", "index"]) {
      const path = join(this.#gitDir, name);
      if (existsSync(path)) cpSync(path, join(own, name), { recursive: true, preserveTimestamps: true });
    }
    writeFileSync(join(own, "refs/heads/main"), commit);
  }

  /** Takes the snapshot to compare with. It includes single ignored files, such as `.env`, but no ignored folders. */
  async takeFirst(): Promise<{ tree: string; ignoredFolders: string[] }> {
    await this.#stage();
    const entries = await this.ignored();
    const ignored = entries.filter((path) => !path.endsWith("/"));
    if (ignored.length > 0) await this.#git(["update-index", "--add", "-z", "--stdin"], `${ignored.join("\0")}\0`);
    const tree = (await this.#git(["write-tree"])).trim();
    return { tree, ignoredFolders: entries.filter((path) => path.endsWith("/")) };
  }

  /** Takes a later snapshot. It adds no ignored file, since that would then show in the diff since the first. */
  async takeNext(): Promise<string> {
    await this.#stage();
    return (await this.#git(["write-tree"])).trim();
  }

  /** Lists the ignored files and folders that no snapshot holds. A folder ends in `/`. */
  ignored(): Promise<string[]> {
    return this.#untracked("--ignored", "--directory");
  }

  /** Returns the changed files and their patches, as `git diff-index --raw --patch -z` prints them. */
  async diffSince(tree: string): Promise<string> {
    await this.#stage();
    const limit = configured(`core.bigFileThreshold=${LARGEST_PATCHED_FILE}`);
    return this.#git([...limit, "diff-index", "--cached", "--find-renames", "--raw", "--patch", "-z", tree]);
  }

  async #stage(flags: readonly string[] = []): Promise<void> {
    // Git takes a folder that has a repository of its own for a submodule, unless the index has a path in it.
    for (let nested: string[]; (nested = (await this.#untracked()).filter((path) => path.endsWith("/"))).length > 0; ) {
      const entries = nested.map((folder) => `100644 ${"1".repeat(40)}\t${folder}.agentprdiff-absent\0`);
      await this.#git(["update-index", "--replace", "-z", "--index-info"], entries.join(""));
    }
    // With this threshold all files stream into one pack, which is far quicker than an object file for each.
    await this.#git([...configured("core.bigFileThreshold=1", "core.compression=0"), "add", "--all", ...flags]);
  }

  async #untracked(...flags: string[]): Promise<string[]> {
    const paths = await this.#git(["ls-files", "-z", "--others", "--exclude-standard", ...flags]);
    return paths.split("\0").filter(Boolean);
  }

  #git(args: readonly string[], input?: string): Promise<string> {
    const options = { ...this.#options, input };
    return git(this.#workspace, [...configured("core.fsync=none"), ...args], options, "cannot read the workspace");
  }

  /** Writes what `git init` would, which saves starting a process. */
  #initRepository(gitDir: string): void {
    for (const name of ["objects", "refs/heads", "info"]) mkdirSync(join(gitDir, name), { recursive: true });
    const hasModes = process.platform !== "win32";
    // Without `longpaths`, Git for Windows can't open a path of over 260 characters.
    const core = ["repositoryformatversion = 0", `filemode = ${hasModes}`, "longpaths = true"];
    writeFileSync(join(gitDir, "HEAD"), "ref: refs/heads/main\n");
    writeFileSync(join(gitDir, "config"), `[core]\n${core.map((setting) => `\t${setting}\n`).join("")}`);
    writeFileSync(join(gitDir, "info/exclude"), this.#ignored);
  }
}
