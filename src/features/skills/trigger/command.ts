import { Command, Option } from "clipanion";
import { numberFlag } from "../../../cli/command.js";
import { HarnessError } from "../../../platform/errors.js";
import { clearReports } from "../../../report/formats.js";
import { terminalStyle } from "../../../report/terminal/style.js";
import { SkillTrialCommand } from "../trial/command.js";
import { exitCodeFor } from "../trial/run-facts.js";
import { triggerRenderers } from "./renderers.js";
import { isScorable } from "./report.js";
import { runTrigger } from "./run.js";

export default class SkillsTriggerCommand extends SkillTrialCommand {
  static override paths = [["skills", "trigger"]];
  static override usage = Command.Usage({
    category: "Skills",
    description: "Measure whether a skill fires when it should, and only then",
    details: `
      Gives a coding agent prompts that should fire the skill, and near misses that should not, and stops it as soon as the skill is loaded. It shows the plan, and asks before any paid run.

      Without \`--prompts\`, a model writes them. They are saved in \`.agentprdiff/triggers/\`, and reused.
    `,
    examples: [
      ["Try a skill on generated prompts", "$0 skills trigger .claude/skills/migrations"],
      [
        "See which of its neighbours take its prompts",
        "$0 skills trigger .claude/skills/migrations --with .claude/skills",
      ],
      ["Use your own prompts on Codex", "$0 skills trigger ./migrations --prompts prompts.yaml --agent codex --yes"],
    ],
  });

  words = Option.Rest({ name: "SKILL" });
  prompts = Option.String("--prompts", { description: "A YAML file that lists should_trigger and should_not_trigger" });
  rivals = Option.Array("--with", { description: "Install these skills, or folders of skills, as rivals" });
  workspace = Option.String("--work-dir,--workspace", {
    description: "Start from a copy of this folder (default: an empty one)",
  });
  count = Option.String("--count", { description: "How many prompts of each kind to generate (default: 10)" });
  promptModel = Option.String("--prompt-model", {
    description: "What writes them: provider:model, agent, or a coding agent's name",
  });
  regenerate = Option.Boolean("--regenerate", { description: "Replace the saved prompts with new ones" });
  trials = Option.String("-n,--trials,--repeats", { description: "Trials for each prompt (default: 1)" });
  maxTurns = Option.String("--max-turns", { description: "The model calls within which it must fire (default: 6)" });

  async execute(): Promise<number> {
    if (!this.dryRun) clearReports(this.jsonOut);
    // In `--with a b`, the parser gives the flag only the first.
    const [skill, ...more] = this.words;
    if (more.length > 0 && !this.rivals) throw new HarnessError("name one skill to try, and its rivals after --with.");
    const { prompts, workspace, promptModel, regenerate } = this;
    const count = numberFlag("--count", this.count, { min: 1, max: 100, whole: true });
    const options = { skill, prompts, rivals: this.rivals?.concat(more), workspace, count, promptModel, regenerate };
    const host = this.host((trial) => {
      if (!isScorable(trial)) return "error";
      if (trial.fault) return "cut off";
      return trial.grades.every(({ status }) => status === "pass") ? "right" : "wrong";
    });
    const report = await runTrigger({ ...this.experimentOptions(), ...options }, host);
    if (!report) return 0;
    this.present(report, triggerRenderers(report, terminalStyle(process.stdout)).terminal);
    return exitCodeFor(report.run) ?? 0;
  }
}
