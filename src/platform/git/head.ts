import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isHash } from "./hash.js";

/** What HEAD names where the refs are in a reftable, and not in files. */
const IN_REFTABLE = "refs/heads/.invalid";

/**
 * The checked-out commit, or null where there is none. Every run asks, and a process would be a twentieth of a short
 * run, so git itself is asked only where its files don't say it plainly.
 */
export async function headCommit(): Promise<string | null> {
  const gitDir = gitDirAbove(process.cwd());
  if (gitDir === undefined) return null;
  const head = textOf(join(gitDir, "HEAD")) ?? "";
  const branch = /^ref: (refs\/heads\/.+)$/.exec(head)?.[1];
  const tip = branch === undefined || branch === IN_REFTABLE ? head : tipOf(branch, gitDir);
  if (tip === undefined || isHash(tip)) return tip ?? null;
  const { askGit } = await import("./run.js");
  return (await askGit(".", ["rev-parse", "--verify", "--quiet", "HEAD"]).catch(() => "")) || null;
}

/** In a linked worktree or a submodule, `.git` is a file that names the folder. */
function gitDirAbove(folder: string): string | undefined {
  const entry = join(folder, ".git");
  if (existsSync(entry)) return resolve(folder, textOf(entry)?.replace(/^gitdir: /, "") ?? entry);
  return dirname(folder) === folder ? undefined : gitDirAbove(dirname(folder));
}

/** Undefined for a branch with no commit yet. */
function tipOf(branch: string, gitDir: string): string | undefined {
  const shared = resolve(gitDir, textOf(join(gitDir, "commondir")) ?? ".");
  const packed = (): string[] => textOf(join(shared, "packed-refs"))?.split("\n") ?? [];
  const isOurs = (line: string): boolean => line.endsWith(` ${branch}`);
  return textOf(join(shared, branch)) ?? packed().find(isOurs)?.split(" ")[0];
}

function textOf(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8").trim();
  } catch {
    return undefined;
  }
}
