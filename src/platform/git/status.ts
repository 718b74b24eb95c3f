// The working tree as it is now.
import { join } from "node:path";
import { splitAtExisting } from "./folders.js";
import { repositoryRoot } from "./repository.js";
import { askGit } from "./run.js";

/** The tracked files that match, from the top of the working tree. */
export async function trackedFiles(top: string, pathspecs: readonly string[]): Promise<string[]> {
  return (await askGit(top, ["ls-files", "-z", "--", ...pathspecs])).split("\0").filter(Boolean);
}

/** The absolute paths under a folder that are new, changed or deleted since the last commit. The index is left alone. */
export async function uncommittedFiles(folder: string): Promise<string[]> {
  const { existing, rest } = splitAtExisting(folder);
  const status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
  const [top, listing] = await Promise.all([
    repositoryRoot(existing),
    askGit(existing, ["--no-optional-locks", "--literal-pathspecs", ...status, "--", `./${rest}`]),
  ]);
  return listing.split("\0").flatMap((entry) => (entry ? join(top, entry.slice(3)) : []));
}

/** The first rule, as `file:line:pattern`, by which git ignores any of some paths under a folder. None need exist. */
export async function ignoringRule(folder: string, paths: readonly string[]): Promise<string | undefined> {
  const { existing, rest } = splitAtExisting(folder);
  const within = paths.map((path) => (rest ? `./${rest}/${path}` : `./${path}`));
  const listing = await askGit(existing, ["check-ignore", "--verbose", "--no-index", "--", ...within]);
  const rules = listing.split("\n").map((line) => line.split("\t")[0] ?? "");
  // A rule that starts with `!` is listed too, and lets the file in.
  return rules.find((rule) => rule !== "" && !/:\d+:!/.test(rule));
}
