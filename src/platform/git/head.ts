import { findCommit } from "./repository.js";

/** Returns the checked-out commit, or null without git, outside a repository, or before the first commit. */
export async function headCommit(): Promise<string | null> {
  return (await findCommit("HEAD", ".").catch(() => null)) ?? null;
}
