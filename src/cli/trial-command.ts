import { Option } from "clipanion";
import { MAX_TRIALS } from "../core/baseline.js";
import { type AnyRunOptions, type TrialOptions, withFallback } from "../engine/options.js";
import { BaseCommand, numberFlag } from "./command.js";

const COUNT = { min: 1, whole: true };
const DOLLARS = { min: 0.000001 };

/** Every command that runs an agent shares these flags of the trial loop. */
export abstract class TrialCommand extends BaseCommand {
  concurrency = Option.String("--concurrency", { description: "The most trials at once (default: 8)" });
  timeout = Option.String("--timeout", {
    description: "Milliseconds for a trial whose case sets no timeoutMs (default: 5 minutes; 15 for a coding agent)",
  });
  model = Option.String("--model", { description: "Send the agent's requests to this model instead" });
  budget = Option.String("--budget", { description: "Dollars for the whole run, judges included" });
  runBudget = Option.String("--run-budget", { description: "Dollars for one trial" });
  maxRuns = Option.String("--max-runs", { description: "The most trials in all" });
  rpm = Option.String("--rpm", { description: "The most model requests a minute, judges included" });
  keepRuns = Option.String("--keep-runs", {
    description: "How many of this command's saved runs to keep (default: 20)",
  });
  passEnv = Option.Array("--pass-env", { description: "Hand this variable to a coding agent" });
  passHome = Option.Array("--pass-home", { description: "Copy this path from your HOME into a coding agent's" });
  keepWorkspaces = Option.Boolean("--keep-workspaces", { description: "Keep coding agents' workspaces" });
  allowUnsandboxed = Option.Boolean("--allow-unsandboxed", {
    description: "Let a coding agent run with no isolation where no sandbox works",
  });

  protected trialOptions(): TrialOptions & Pick<AnyRunOptions, "defaultFiles"> {
    const flags = {
      concurrency: numberFlag("--concurrency", this.concurrency, COUNT),
      timeoutMs: numberFlag("--timeout", this.timeout, { min: 1 }),
      model: this.model,
      budgetUsd: numberFlag("--budget", this.budget?.replace(/^\$/, ""), DOLLARS),
      runBudgetUsd: numberFlag("--run-budget", this.runBudget?.replace(/^\$/, ""), DOLLARS),
      maxRuns: numberFlag("--max-runs", this.maxRuns, COUNT),
      rpm: numberFlag("--rpm", this.rpm, { min: 0.01 }),
      keepRuns: numberFlag("--keep-runs", this.keepRuns, COUNT),
      passEnv: this.passEnv,
      passHome: this.passHome,
      keepWorkspaces: this.keepWorkspaces,
      allowUnsandboxed: this.allowUnsandboxed,
    };
    // The rest of the config is for `check`, `record` and `review`, which read it themselves.
    const { root: _root, bail: _bail, strict: _strict, alpha: _alpha, files, ...defaults } = this.context.config;
    return withFallback(flags, { ...defaults, defaultFiles: files });
  }
}

export function repeatsFlag(flag: string, text: string | undefined): number | undefined {
  return numberFlag(flag, text, { ...COUNT, max: MAX_TRIALS });
}
