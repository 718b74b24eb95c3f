import { type ProcessResult, runProcessForBytes } from "../process/run.js";
import { gitEnvironment } from "./environment.js";
import { gitError } from "./repository.js";

/** Settings under which a command neither starts the user's programs nor reaches into submodules. */
const QUIET = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "submodule.recurse=false", "core.longpaths=true"];

/** Runs git out of reach of the terminal's Ctrl-C, so that it never stops halfway. Any exit code is an answer. */
export function tryGit(folder: string, args: readonly string[], input?: string): Promise<ProcessResult<Buffer>> {
  const argv = ["git", ...QUIET.flatMap((setting) => ["-c", setting]), ...args];
  const env = { ...gitEnvironment(), LC_ALL: "C" };
  return runProcessForBytes(argv, { cwd: folder, env, input, maxOutputBytes: Number.POSITIVE_INFINITY });
}

/** What a git command prints. It must succeed. */
export async function runGit(folder: string, args: readonly string[], input?: string): Promise<Buffer> {
  const { exitCode, stdout, stderr } = await tryGit(folder, args, input);
  if (exitCode !== 0) throw gitError(folder, stderr);
  return stdout;
}
