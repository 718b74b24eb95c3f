// Takes out of a workspace's copy what its agent must not find: baselines, suites and the model's key.
import { existsSync, lstatSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { tryGit } from "../../platform/git/run.js";
import { isWithin } from "../../platform/paths.js";
import { pathInside } from "./copy.js";
import { definesSuite } from "./own-files.js";
import { realPath } from "./paths.js";
import { withPlaceholders } from "./placeholder.js";

/** A folder of this name holds baselines, whichever package of a repository it belongs to. */
export const STORE_FOLDER = ".agentprdiff";

export const DEPENDENCIES: RegExp = /^(?:node_modules|\.?venv)$/;
const LARGEST_READ_FILE = 1024 * 1024;

/** Removes the copies of those `paths` that lie inside `original`. Returns where they are, or would be. */
export function removeWithheld(workspace: string, original: string | undefined, paths: readonly string[]): string[] {
  if (original === undefined) return [];
  const spellings = paths.flatMap((path) => [
    [original, path],
    [realPath(original) ?? original, realPath(path) ?? path],
  ]);
  const inside = spellings.flatMap(([folder = "", path = ""]) =>
    isWithin(folder, path) ? relative(folder, path) : [],
  );
  // A history is judged by what it holds, below.
  const withheld = [...new Set(inside)].filter((path) => path !== "" && basename(path) !== ".git");
  const copies = withheld.map((path) => pathInside(workspace, path));
  for (const copy of copies) rmSync(copy, { recursive: true, force: true });
  return copies;
}

/**
 * Removes every other store and suite, such as those that an old commit has elsewhere, and puts placeholders for `keys`.
 * A history that may hold any of those files goes too, and then this returns true.
 */
export async function sweepWorkspace(
  workspace: string,
  alreadyRemoved: readonly string[],
  keys: readonly string[],
): Promise<boolean> {
  const [removed, withKeys, histories] = [[...alreadyRemoved], [] as string[], [] as string[]];
  const remove = (path: string): void => {
    rmSync(path, { recursive: true, force: true });
    removed.push(path);
  };
  const sweepFile = (name: string, path: string): void => {
    // Latin-1 gives back every byte as it was.
    const text = readFileSync(path, "latin1");
    const cleaned = withPlaceholders(text, keys);
    if (definesSuite(name, text)) remove(path);
    else if (cleaned !== text) {
      writeFileSync(path, cleaned, "latin1");
      withKeys.push(path);
    }
  };
  const sweep = (folder: string): void => {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const [{ name }, path] = [entry, join(folder, entry.name)];
      if (name === STORE_FOLDER) remove(path);
      else if (entry.isFile() && lstatSync(path).size <= LARGEST_READ_FILE) sweepFile(name, path);
      else if (entry.isDirectory() && name === ".git") histories.push(path);
      else if (entry.isDirectory() && !DEPENDENCIES.test(name)) sweep(path);
    }
  };
  sweep(workspace);

  let hasDropped = false;
  for (const history of histories) {
    const isBesideOurs = removed.some((path) => isWithin(dirname(history), path));
    const mayTell =
      (await holdsAny(history, [...removed, ...withKeys])) || (isBesideOurs && (await hasLostObjects(history)));
    if (!mayTell) continue;
    rmSync(history, { recursive: true, force: true });
    hasDropped = true;
  }
  return hasDropped;
}

/** Tells whether a commit, a stash or the index has a store or one of the paths. Where git can't tell, it may. */
async function holdsAny(history: string, paths: readonly string[]): Promise<boolean> {
  const top = dirname(history);
  const own = paths.filter((path) => isWithin(top, path)).map((path) => relative(top, path).replaceAll("\\", "/"));
  // The histories of submodules are in here too, and git log doesn't look into them.
  if (own.some((path) => existsSync(join(history, "modules", path.split("/")[0] ?? "")))) return true;
  const pathspecs = ["--", `:(glob)**/${STORE_FOLDER}/**`, ...own.map((path) => `:(literal)${path}`)];
  const questions = [["rev-list", "--all", "--reflog", "--full-history", "--max-count=1"], ["ls-files"]];
  const answers = await Promise.all(
    questions.map((question) => tryGit(top, [`--git-dir=${history}`, `--work-tree=${top}`, ...question, ...pathspecs])),
  );
  return answers.some(({ exitCode, stdout }) => exitCode !== 0 || stdout !== "");
}

/** A file that was staged and then reset, or a dropped stash, stays in the history with no name to know it by. */
async function hasLostObjects(history: string): Promise<boolean> {
  const { exitCode, stdout } = await tryGit(dirname(history), [`--git-dir=${history}`, "fsck", "--connectivity-only"]);
  return exitCode !== 0 || stdout !== "";
}
