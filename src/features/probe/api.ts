import * as v from "valibot";
import { MAX_TRIALS } from "../../core/baseline.js";
import { withConfig } from "../../engine/config.js";
import { CONFIG_RULES } from "../../engine/option-checks.js";
import { HarnessError } from "../../platform/errors.js";
import { BOOLEAN, optionsOf, STRINGS, TEXT, validate, wholeNumber } from "../../platform/schema.js";
import type { ProbeOptions } from "./options.js";
import type { ProbeResult } from "./result.js";
import type { Score } from "./score.js";

const { files: _files, bail: _bail, strict: _strict, alpha: _alpha, ...LOOP_RULES } = CONFIG_RULES;

const RULES: Record<keyof ProbeOptions, v.GenericSchema> = {
  ...{ tool: TEXT, scenario: TEXT, runs: wholeNumber(1, MAX_TRIALS), workDir: TEXT },
  ...{ agent: TEXT, model: TEXT, sandbox: TEXT, readable: STRINGS, oauthTokenFile: TEXT, judge: TEXT },
  ...{ record: BOOLEAN, check: BOOLEAN, force: BOOLEAN, yes: BOOLEAN },
  ...{ keepWorkspaces: BOOLEAN, allowUnsandboxed: BOOLEAN },
  ...LOOP_RULES,
  signal: v.instance(AbortSignal, "an AbortSignal"),
};

export interface ProbeAnswer {
  /** Every scored run did the task. */
  success: boolean;
  score: Score;
  /** The agent's time and cost are summed over the runs. The cost is null if a price is unknown. */
  durationMs: number;
  costUsd: number | null;
  /** This is the scenario's entry in `probe report --format json`. */
  analysis: ProbeResult;
  /** The command would exit with this code. */
  exitCode: number;
  /** The command would print this text. It has no colour. */
  text: string;
}

/** Does what `agentprdiff probe test` does. It prints nothing, and rejects if no run could be scored. */
export async function probe(options: ProbeOptions): Promise<ProbeAnswer> {
  if (typeof options?.tool !== "string" || typeof options.scenario !== "string") {
    throw new HarnessError('probe() needs a tool and a scenario, as in probe({ tool: "git", scenario: "commit" }).');
  }
  validate(optionsOf(RULES), options, { place: "probe()" });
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
