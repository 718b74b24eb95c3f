import type { ProbeResult } from "../../analysis/probe-result.js";
import type { Score } from "../../analysis/probe-score.js";
import { MAX_TRIALS } from "../../core/baseline.js";
import { ToolError } from "../../core/errors.js";
import { BOOLEAN, checkFields, type Rule, TEXT, wholeNumber, within } from "../../core/field-rules.js";
import { probeTerminal } from "../../reporters/probe/terminal.js";
import { CONFIG_RULES, loadConfig, withDefaults } from "../config.js";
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

const { files: _files, bail: _bail, strict: _strict, alpha: _alpha, ...LOOP_RULES } = CONFIG_RULES;

const RULES: Record<keyof ProbeOptions, Rule> = {
  ...{ tool: TEXT, scenario: TEXT, runs: wholeNumber(1, MAX_TRIALS), workDir: TEXT },
  ...{ agent: TEXT, model: TEXT, sandbox: TEXT, oauthTokenFile: TEXT, judge: TEXT },
  ...{ record: BOOLEAN, check: BOOLEAN, force: BOOLEAN, yes: BOOLEAN },
  ...{ keepWorkspaces: BOOLEAN, allowUnsandboxed: BOOLEAN },
  ...LOOP_RULES,
  signal: [(value) => value instanceof AbortSignal, "an AbortSignal"],
};

export async function probeOnce(options: ProbeOptions): Promise<ProbeAnswer> {
  checkOptions(options);
  await loadConfig();
  // The config's gate is for suites, as it is on the command line.
  const settings = { ...withDefaults(options), bail: undefined, strict: undefined, alpha: undefined };
  const outcome = await runProbes([findScenario(options.tool, options.scenario)], settings);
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
  within("probe()", () => checkFields(options, RULES));
}
