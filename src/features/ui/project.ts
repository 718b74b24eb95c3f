import { HarnessError } from "../../platform/errors.js";
import { tryParseJson } from "../../platform/json.js";
import { type ProcessOptions, type ProcessResult, runProcess } from "../../platform/process/run.js";
import type { RunView } from "../../report/formats.js";

/** What the routes work on. */
export interface Project {
  root: string;
  /** These draw the runs of other commands than `check`, `record` and `review`. */
  runViews: Record<string, () => Promise<{ runView: RunView }>>;
  /** Runs a command of ours in a new process, with this root. */
  cli(words: readonly string[], options?: Pick<ProcessOptions, "input" | "signal">): Promise<ProcessResult>;
}

/** `self` are the words that start the command line. */
export function cliOf(
  self: readonly string[],
  root: string,
  options: Pick<ProcessOptions, "cwd" | "env">,
): Project["cli"] {
  return ([command = "", ...words], more) =>
    runProcess([...self, command, `--root=${root}`, ...words], { ...options, ...more });
}

/** Returns the JSON that a command printed, or throws the error that it printed instead. */
export function printedJson<Value>({ stdout, stderr }: ProcessResult): Value {
  const printed = tryParseJson(stdout);
  if (printed !== undefined) return printed as Value;
  throw new HarnessError(stderr.trim().replace(/^error: /, "") || "the command ended without an answer.");
}
