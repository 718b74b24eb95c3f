import { Option } from "clipanion";
import { AGENT_FLAG_HELP } from "../../../agents/coding/table.js";
import { choiceFlag, numberFlag } from "../../../cli/command.js";
import { confirm } from "../../../cli/confirm.js";
import { superviseProcess } from "../../../cli/supervise.js";
import { repeatsFlag, TrialCommand } from "../../../cli/trial-command.js";
import { spentOn, type Trial } from "../../../core/run.js";
import { writeOutput } from "../../../platform/files.js";
import { formatDuration, formatUsd, plural } from "../../../platform/text.js";
import { printableJson } from "../../../report/escape/json.js";
import { escapeTerminal } from "../../../report/escape/terminal.js";
import { terminalStyle } from "../../../report/terminal/style.js";
import type { Listener } from "../tasks/run.js";
import type { ExperimentHost, ExperimentOptions } from "./experiment.js";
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

/** `skills trigger` and `skills ab` extend this class, which has the agent's flags, the plan and the outputs. */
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
  resume = Option.Boolean("--resume", { description: "Finish the last run, paying for no finished trial again" });
  allowFlagged = Option.Boolean("--allow-flagged", { description: "Run a skill that is flagged high or critical" });
  json = Option.Boolean("--json", { description: "Print the report as JSON" });
  jsonOut = Option.String("--json-out", { description: "Write the JSON report to this file" });
  abstract trials: string | undefined;
  abstract maxTurns: string | undefined;

  protected experimentOptions(): ExperimentOptions {
    const { root, agent, baseUrl, apiKeyEnv, sandbox, image, readable, resume, allowFlagged } = this;
    return {
      ...this.trialOptions(),
      ...{ root, agent, baseUrl, apiKeyEnv, sandbox, image, readable, resume, allowFlagged },
      network: choiceFlag("--network", this.network, ["open", "model"]),
      trials: repeatsFlag("--trials", this.trials),
      maxTurns: numberFlag("--max-turns", this.maxTurns, { min: 1, whole: true }),
      seed: numberFlag("--seed", this.seed, { min: 0, max: Number.MAX_SAFE_INTEGER, whole: true }),
      ...superviseProcess(),
    };
  }

  /** `outcomeOf` gives the word for a finished trial. */
  protected host(outcomeOf: (trial: Trial) => string): ExperimentHost {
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
      trialEnded: (name, trial, { done, total }) => {
        const figures = `${formatDuration(trial.trace.total_latency_ms)}, ${formatUsd(spentOn(trial))}`;
        const line = `[${done}/${total}] ${outcomeOf(trial)} ${name} #${trial.index + 1} (${figures})`;
        listener.say(escapeTerminal(line, { oneLine: true }) + (done === total ? "\n" : ""));
      },
    };
  }

  /** Prints first, so that the results are not lost if a file can't be written. */
  protected present(report: object, forTerminal: () => string): void {
    this.print(this.json ? printableJson(report) : forTerminal());
    if (this.jsonOut !== undefined) writeOutput(this.jsonOut, printableJson(report));
  }
}
