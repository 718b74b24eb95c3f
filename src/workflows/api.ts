import { ToolError } from "../core/errors.js";
import type { RunVerdict } from "../core/run.js";
import type { JsonReport } from "../reporters/json-types.js";
import type { CheckOptions, RecordOptions, TrialOptions } from "./run/options.js";

/** What a command found. A run that can't start, such as one in which no case matches, rejects instead. */
export interface RunResult {
  /** As the command's: 0 fine, 1 the agent got worse, 2 no verdict could be had, 130 interrupted. */
  exitCode: number;
  /** What `--json-out` would write. */
  report: JsonReport;
  /** What the command would print, without colour. */
  text: string;
}

/** `agentprdiff record`, as a function. It prints nothing. */
export async function record(options: RecordOptions = {}): Promise<RunResult> {
  checkAmounts(options);
  const { runRecord } = await import("./record.js");
  return resultOf(await runRecord(options), options.root);
}

/** `agentprdiff check`, as a function. It prints nothing. */
export async function check(options: CheckOptions = {}): Promise<RunResult> {
  checkAmounts(options);
  const { runCheck } = await import("./check.js");
  return resultOf(await runCheck("check", options), options.root);
}

function checkAmounts(options: TrialOptions & { alpha?: number }): void {
  for (const name of [
    "concurrency",
    "timeoutMs",
    "repeats",
    "budgetUsd",
    "runBudgetUsd",
    "maxRuns",
    "rpm",
    "keepRuns",
    "alpha",
  ] as const) {
    const value = options[name];
    if (value !== undefined && !(typeof value === "number" && value > 0))
      throw new ToolError(`${name} must be a number above 0, not ${value}`);
  }
}

async function resultOf(verdict: RunVerdict, root: string | undefined): Promise<RunResult> {
  const [{ jsonReport }, { renderTerminal }] = await Promise.all([
    import("../reporters/json.js"),
    import("../reporters/terminal/index.js"),
  ]);
  return {
    exitCode: verdict.exit_code,
    report: await jsonReport(verdict),
    text: await renderTerminal(verdict, { color: false, width: 100, root }),
  };
}
