// Finds the files that a branch changed, and that may change what its agent sends.
import { locate } from "../../platform/git/repository.js";
import { askGit } from "../../platform/git/run.js";

/** An upgrade of agentprdiff touches these, and none of them is the agent's code. */
const NO_CODE =
  /(?:^|\/)(?:\.github\/|\.agentprdiff\/|(?:\.git(?:ignore|attributes)|package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lockb?)$)|\.md$/;

/** Lists tracked files only: CI leaves reports in the working tree, and a new file matters only once another uses it. */
export async function codeChangedSince(commit: string, root: string): Promise<string[]> {
  const { top, path } = await locate(root);
  const diff = (...args: string[]): Promise<string> =>
    askGit(top, ["diff", "--no-color", "--no-ext-diff", "--no-renames", commit, ...args]);
  const changed = (await diff("--name-only", "-z", "--")).split("\0");
  const code: string[] = [];
  for (const file of changed.filter((one) => one && !one.startsWith(`${path}/`) && !NO_CODE.test(one))) {
    const isManifest = /(?:^|\/)package\.json$/.test(file);
    if (!isManifest || /^[+-](?![+-]{2} |.*agentprdiff)/m.test(await diff("-U0", "--", file))) code.push(file);
  }
  return code;
}
