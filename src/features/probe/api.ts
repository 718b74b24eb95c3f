import { withConfig } from "../../engine/config.js";
import { HarnessError } from "../../platform/errors.js";
import { checkOptions } from "./option-checks.js";
import type { ProbeOptions } from "./options.js";
import type { ProbeResult } from "./result.js";
import type { Score } from "./score.js";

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

/** `agentprdiff probe test`, as a function. It prints nothing, and rejects if no run could be scored. */
export async function probe(options: ProbeOptions): Promise<ProbeAnswer> {
  checkOptions(options);
  const [{ runProbes }, { probeRenderers }] = await Promise.all([import("./run.js"), import("./renderers.js")]);
  // The config's gate is for suites, as it is on the command line.
  const noGate = { bail: undefined, strict: undefined, alpha: undefined };
  const outcome = await withConfig(options, (settings) => runProbes({ ...settings, ...noGate }));
  const analysis = outcome.results[0] as ProbeResult;
  const { success, score, duration_ms: durationMs, cost_usd: costUsd } = analysis;
  if (score === null) {
    options.signal?.throwIfAborted();
    throw new HarnessError(
      `no run could be scored: ${analysis.runs[0]?.reason ?? outcome.problems[0] ?? analysis.problem}`,
    );
  }
  const text = probeRenderers(outcome, { color: false, width: 100 }).terminal();
  return { success, score, durationMs, costUsd, analysis, exitCode: outcome.exit_code, text };
}
