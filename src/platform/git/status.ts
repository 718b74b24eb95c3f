// These functions read the current state of the working tree.
import { join } from "node:path";
import { splitAtExisting } from "./folders.js";
import { repositoryRoot } from "./repository.js";
import { askGit } from "./run.js";

/** Returns the matching tracked files, relative to the top of the working tree. */
export async function trackedFiles(top: string, pathspecs: readonly string[]): Promise<string[]> {
  return (await askGit(top, ["ls-files", "-z", "--", ...pathspecs])).split("\0").filter(Boolean);
}

/** Returns the absolute paths under a folder that differ from the last commit. It doesn't write the index. */
export async function uncommittedFiles(folder: string): Promise<string[]> {
  const { existing, rest } = splitAtExisting(folder);
  const status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
  const [top, listing] = await Promise.all([
    repositoryRoot(existing),
    askGit(existing, ["--no-optional-locks", "--literal-pathspecs", ...status, "--", `./${rest}`]),
  ]);
  return listing.split("\0").flatMap((entry) => (entry ? join(top, entry.slice(3)) : []));
}

/** Returns the first rule that ignores one of the paths, as `file:line:pattern`. The paths need not exist. */
export async function ignoringRule(folder: string, paths: readonly string[]): Promise<string | undefined> {
  const { existing, rest } = splitAtExisting(folder);
  const within = paths.map((path) => (rest ? `./${rest}/${path}` : `./${path}`));
  const listing = await askGit(existing, ["check-ignore", "--verbose", "--no-index", "--", ...within]);
  const rules = listing.split("\n").map((line) => line.split("\t")[0] ?? "");
  // Git also lists a rule that starts with `!`, although it includes the file.
  return rules.find((rule) => rule !== "" && !/:\d+:!/.test(rule));
}
