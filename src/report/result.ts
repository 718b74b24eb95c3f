import type { RunVerdict } from "../core/run.js";
import { checkRenderers } from "./formats.js";
import type { JsonReport } from "./json-types.js";

/** What a command found. A run that can't start, such as one in which no case matches, rejects instead. */
export interface RunResult {
  /** The command's exit code: 0 if all is well, 1 if the agent got worse, 2 if there is no verdict, 130 if interrupted. */
  exitCode: 0 | 1 | 2 | 130;
  /** What `--json-out` would write. */
  report: JsonReport;
  /** What the command would print, without colour. */
  text: string;
}

export async function resultOf(verdict: RunVerdict, root: string | undefined): Promise<RunResult> {
  const { json, terminal } = checkRenderers(verdict, { color: false, width: 100, root });
  return { exitCode: verdict.exit_code, report: JSON.parse(await json()), text: await terminal() };
}
