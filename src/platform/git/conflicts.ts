import { isHarnessError } from "../errors.js";
import { decodeText } from "../text.js";
import { readObjects } from "./objects.js";
import { askGit } from "./run.js";

/** Conflict markers are found without git, so a missing git or repository only means that it knows no more. */
function orNothing(error: unknown): never[] {
  if (!isHarnessError(error)) throw error;
  return [];
}

/** Lists the files under a folder that git holds as unmerged, relative to it. */
export function unmergedFiles(folder: string): Promise<string[]> {
  const paths = (text: string): string[] => text.split("\0").flatMap((entry) => /\t(.+)/s.exec(entry)?.[1] ?? []);
  return askGit(folder, ["ls-files", "--unmerged", "-z"]).then((text) => [...new Set(paths(text))], orNothing);
}

/** Maps a path to its text on one side of a merge. */
export type MergeSide = (path: string) => string | undefined;

/**
 * Reads files as they are on the sides of a merge. `unmerged` are the two sides in git's index, with the user's own
 * branch first. Once files are staged, only `commits` has them: those being merged, and the last merge's parents.
 */
export async function readMergeSides(
  folder: string,
  paths: readonly string[],
): Promise<{ unmerged: MergeSide[]; commits: MergeSide[] }> {
  const lastMerge = askGit(folder, ["rev-list", "--merges", "--max-count=1", "HEAD", "--"]);
  const parents = await lastMerge.then((hash) => (hash ? [`${hash}^1`, `${hash}^2`] : []), orNothing);
  const commits = ["REBASE_HEAD", "HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "ORIG_HEAD", "HEAD^", ...parents];
  const names = [":2", ":3", ...commits].flatMap((side) => paths.map((path) => `${side}:./${path}`));
  const objects = await readObjects(folder, names).catch(orNothing);
  const found = new Map(names.map((name, at) => [name, objects[at]]));
  const textAt = (side: string, path: string): string | undefined => {
    const object = found.get(`${side}:./${path}`);
    return object?.type === "blob" ? decodeText(object.content) : undefined;
  };
  const isRebase = paths.some((path) => textAt(":3", path) && textAt(":3", path) === textAt("REBASE_HEAD", path));
  return {
    unmerged: (isRebase ? [":3", ":2"] : [":2", ":3"]).map((stage) => (path) => textAt(stage, path)),
    commits: commits.map((commit) => (path) => textAt(commit, path)),
  };
}

/**
 * Returns the two sides of a text with conflict markers, in the merge, diff3 or zdiff3 style. Each also has those of
 * the other side's changes that git could merge, so it may be a text that nobody wrote.
 */
export function splitConflict(text: string): [string, string] {
  const sides: [string[], string[]] = [[], []];
  let within = sides as string[][];
  for (const line of text.split(/(?<=\n)/)) {
    const marker = /^([<|=>])\1{6,}(?:\s|$)/.exec(line)?.[1];
    if (marker === undefined) for (const side of within) side.push(line);
    else within = { "<": [sides[0]], "|": [], "=": [sides[1]] }[marker] ?? sides;
  }
  return [sides[0].join(""), sides[1].join("")];
}
