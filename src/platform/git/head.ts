import { findCommit } from "./repository.js";

/** The checked-out commit. It is null without git, outside a repository, and before the first commit. */
export async function headCommit(): Promise<string | null> {
  return (await findCommit("HEAD", ".").catch(() => null)) ?? null;
}
