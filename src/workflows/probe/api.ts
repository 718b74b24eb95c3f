import type { ProbeResult } from "../../analysis/probe-result.js";
import type { Score } from "../../analysis/probe-score.js";
import { MAX_TRIALS } from "../../core/baseline.js";
import { ToolError } from "../../core/errors.js";
import { probeTerminal } from "../../reporters/probe/terminal.js";
import type { ProbeSettings } from "./options.js";
import { runProbes } from "./run.js";
import { findScenario } from "./scenarios.js";

export interface ProbeOptions extends ProbeSettings {
  tool: string;
  scenario: string;
}

export interface ProbeAnswer {
  /** Every scored run did the task. */
  success: boolean;
  score: Score;
  /** The agent's time and cost, summed over the runs. The cost is null if a price is unknown. */
  durationMs: number;
  costUsd: number | null;
  /** All that `probe report --format json` has of it. */
  analysis: ProbeResult;
  /** As the command's. */
  exitCode: number;
  /** What the command would print, without colour. */
  text: string;
}

const AMOUNTS = ["concurrency", "timeoutMs", "budgetUsd", "runBudgetUsd", "maxRuns", "rpm", "keepRuns"] as const;

export async function probeOnce(options: ProbeOptions): Promise<ProbeAnswer> {
  checkOptions(options);
  const outcome = await runProbes([findScenario(options.tool, options.scenario)], options);
  const analysis = outcome.results[0] as ProbeResult;
  const { success, score, duration_ms: durationMs, cost_usd: costUsd } = analysis;
  if (score === null) {
    options.signal?.throwIfAborted();
    throw new ToolError(
      `no run could be scored: ${analysis.runs[0]?.reason ?? outcome.problems[0] ?? analysis.problem}`,
    );
  }
  const text = probeTerminal(outcome, { color: false, width: 100 });
  return { success, score, durationMs, costUsd, analysis, exitCode: outcome.exit_code, text };
}

function checkOptions(options: ProbeOptions): void {
  if (typeof options?.tool !== "string" || typeof options.scenario !== "string") {
    throw new ToolError('probe() needs a tool and a scenario, as in probe({ tool: "git", scenario: "commit" }).');
  }
  const { runs = 1 } = options;
  if (!Number.isInteger(runs) || runs < 1 || runs > MAX_TRIALS) {
    throw new ToolError(`runs must be a whole number from 1 to ${MAX_TRIALS}, not ${runs}`);
  }
  const wrong = AMOUNTS.find((name) => options[name] !== undefined && !(options[name] > 0));
  if (wrong) throw new ToolError(`${wrong} must be a number above 0, not ${options[wrong]}`);
}
