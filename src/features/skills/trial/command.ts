import { Option } from "clipanion";
import { AGENT_FLAG_HELP } from "../../../agents/coding/table.js";
import { choiceFlag, numberFlag } from "../../../cli/command.js";
import { confirm } from "../../../cli/confirm.js";
import { superviseProcess } from "../../../cli/supervise.js";
import { repeatsFlag, TrialCommand } from "../../../cli/trial-command.js";
import { spentOn } from "../../../core/run.js";
import { writeOutput } from "../../../platform/files.js";
import { formatDuration, formatUsd, plural } from "../../../platform/text.js";
import { printableJson } from "../../../report/escape/json.js";
import { escapeTerminal } from "../../../report/escape/terminal.js";
import { clearReports } from "../../../report/formats.js";
import { terminalStyle } from "../../../report/terminal/style.js";
import type { Listener } from "../tasks/run.js";
import type { ExperimentHost, ExperimentOptions } from "./experiment.js";
import { type Outcome, viewOf } from "./outcome.js";
import { proposalLines } from "./proposal.js";

/** `skills tasks`, `skills trigger` and `skills ab` share the descriptions of these flags. */
export const FLAGS = {
  sandbox: { description: "docker, podman, bubblewrap or local (default: the strongest that suits)" },
  image: { description: "The container image to run in; it must have the agent and the project's tools" },
  readable: { description: "Under bubblewrap, show this hidden path read-only, such as node_modules or ~/.rustup" },
  testCmd: { description: "The command that runs a task's tests; {files} stands for them (default: detected)" },
  setup: { description: "The command that prepares a checkout, such as an install (default: detected)" },
};

/** Progress goes to stderr. The stream's own `write` is kept, since a run diverts it to the trials' logs. */
export function stderrListener(): Listener {
  const write = process.stderr.write.bind(process.stderr);
  const say = (text: string): void => void write(`${escapeTerminal(text)}\n`);
  return { say, warn: (text) => say(`warning: ${text}`) };
}

/** Every command that runs skill trials extends this class, which has the agent's flags, the plan and the outputs. */
export abstract class SkillTrialCommand extends TrialCommand {
  agent = Option.String("--agent", { description: AGENT_FLAG_HELP });
  baseUrl = Option.String("--base-url", { description: "Another endpoint for the agent's model than the vendor's" });
  apiKeyEnv = Option.String("--api-key-env", { description: "The variable that holds the agent's key" });
  sandbox = Option.String("--sandbox", FLAGS.sandbox);
  image = Option.String("--image", FLAGS.image);
  readable = Option.Array("--readable", FLAGS.readable);
  network = Option.String("--network", {
    description: "open, or model to close all but the way to the model (default: model for a flagged skill, else open)",
  });
  seed = Option.String("--seed", { description: "Sets the order of the trials, and the resampling (default: 1)" });
  yes = Option.Boolean("-y,--yes", { description: "Start the paid runs without asking" });
  dryRun = Option.Boolean("--dry-run", { description: "Print the plan, and call no model" });
  base = Option.String("--base", { description: "Hold a check to the record at the merge base with this git ref" });
  alpha = Option.String("--alpha", { description: "The false-alarm rate that a check aims at (default: 0.05)" });
  allowFlagged = Option.Boolean("--allow-flagged", { description: "Run a skill that is flagged high or critical" });
  json = Option.Boolean("--json", { description: "Print the report as JSON" });
  jsonOut = Option.String("--json-out", { description: "Write the JSON report to this file" });
  markdownOut = Option.String("--markdown-out", { description: "Write the pull request comment to this file" });
  abstract trials: string | undefined;

  protected experimentOptions(): ExperimentOptions {
    const { root, agent, baseUrl, apiKeyEnv, sandbox, image, readable, base, allowFlagged } = this;
    return {
      ...this.trialOptions(),
      ...{ root, agent, baseUrl, apiKeyEnv, sandbox, image, readable, base, allowFlagged },
      network: choiceFlag("--network", this.network, ["open", "model"]),
      trials: repeatsFlag("--trials", this.trials),
      alpha: numberFlag("--alpha", this.alpha, { min: 0.0001, max: 0.5 }) ?? this.context.config.alpha,
      seed: numberFlag("--seed", this.seed, { min: 0, max: Number.MAX_SAFE_INTEGER, whole: true }),
      ...superviseProcess(),
    };
  }

  protected host(): ExperimentHost {
    const listener = stderrListener();
    return {
      ...listener,
      approve: async (plan) => {
        const stream = this.dryRun && !this.json ? process.stdout : process.stderr;
        stream.write(`${proposalLines(plan, terminalStyle(stream)).join("\n")}\n\n`);
        if (this.dryRun) {
          const { agent, trials, cautions } = plan;
          this.print(
            this.json
              ? printableJson({ format_version: 1, dry_run: true, agent, trials, cautions })
              : "Nothing was run.",
          );
          return false;
        }
        const trials = Math.min(plan.trials, plan.limits.maxRuns ?? plan.trials);
        if (trials > 0) await confirm(`Start ${plural(trials, "paid run")} of ${plan.agent.title}?`, { yes: this.yes });
        return true;
      },
      trialEnded: (name, trial, { word, done, total }) => {
        const figures = `${formatDuration(trial.trace.total_latency_ms)}, ${formatUsd(spentOn(trial))}`;
        const line = `[${done}/${total}] ${word} ${name} #${trial.index + 1} (${figures})`;
        listener.say(escapeTerminal(line, { oneLine: true }) + (done === total ? "\n" : ""));
      },
    };
  }

  protected clearOutputs(...more: (string | undefined)[]): void {
    if (!this.dryRun) clearReports(this.jsonOut, this.markdownOut, ...more);
  }

  /** Prints first, so that the results are not lost if a file can't be written. Returns the exit code. */
  protected present(outcome: Outcome, htmlOut?: string): number {
    const { renderers, exitCode } = viewOf(outcome, terminalStyle(process.stdout));
    this.print(this.json ? renderers.json() : renderers.terminal());
    if (this.jsonOut !== undefined) writeOutput(this.jsonOut, renderers.json());
    if (this.markdownOut !== undefined) writeOutput(this.markdownOut, renderers.markdown());
    if (htmlOut !== undefined) writeOutput(htmlOut, renderers.html());
    const { GITHUB_ACTIONS, GITHUB_STEP_SUMMARY } = process.env;
    if (GITHUB_ACTIONS === "true" && GITHUB_STEP_SUMMARY)
      writeOutput(GITHUB_STEP_SUMMARY, renderers.markdown(), { append: true });
    return exitCode;
  }
}
