import { runProcess } from "../process/run.js";
import { gitEnvironment } from "./environment.js";

/** The checked-out commit, or null outside a repository. Every run asks, so this doesn't wait for simple-git to load. */
export async function headCommit(): Promise<string | null> {
  const result = await runProcess(["git", "rev-parse", "--verify", "--quiet", "HEAD"], { env: gitEnvironment() }).catch(
    () => undefined,
  );
  return result?.exitCode === 0 ? result.stdout.trim() : null;
}
