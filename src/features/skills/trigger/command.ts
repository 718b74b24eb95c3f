import { Command, Option } from "clipanion";
import { numberFlag } from "../../../cli/command.js";
import { HarnessError } from "../../../platform/errors.js";
import { SingleSkillCommand } from "../trial/single-command.js";
import { runTrigger } from "./run.js";

export default class SkillsTriggerCommand extends SingleSkillCommand {
  static override paths = [["skills", "trigger"]];
  static override usage = Command.Usage({
    category: "Skills",
    description: "Measure whether a skill fires when it should, and only then",
    details: `
      Gives a coding agent prompts that should fire the skill, and near misses that should not, and stops it as soon as the skill is loaded. It shows the plan, and asks before any paid run.

      Without \`--prompts\`, a model writes them. They are saved in \`.agentprdiff/triggers/\`, and reused.

      Exits 1 if a threshold is missed, or if \`--check\` finds the results worse than those of \`--record\`.
    `,
    examples: [
      ["Try a skill on generated prompts", "$0 skills trigger .claude/skills/migrations"],
      [
        "See which of its neighbours take its prompts",
        "$0 skills trigger .claude/skills/migrations --with .claude/skills",
      ],
      [
        "Record it, for checks of pull requests",
        "$0 skills trigger .claude/skills/migrations --record --min-fire-rate 80%",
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
  trials = Option.String("-n,--trials,--repeats", {
    description: "Trials for each prompt (default: 1; 3 with --record)",
  });
  maxTurns = Option.String("--max-turns", { description: "The model calls within which it must fire (default: 6)" });
  minFireRate = Option.String("--min-fire-rate", {
    description: "Exit 1 if it fires on less of the prompts that should fire it, such as 0.8 or 80%",
  });
  maxFalseFireRate = Option.String("--max-false-fire-rate", {
    description: "Exit 1 if it fires on more of the prompts that should not",
  });

  async execute(): Promise<number> {
    this.clearOutputs();
    // In `--with a b`, the parser gives the flag only the first.
    const [skill, ...more] = this.words;
    if (more.length > 0 && !this.rivals) throw new HarnessError("name one skill to try, and its rivals after --with.");
    const { prompts, workspace, promptModel, regenerate } = this;
    const count = numberFlag("--count", this.count, { min: 1, max: 100, whole: true });
    const options = { skill, prompts, rivals: this.rivals?.concat(more), workspace, count, promptModel, regenerate };
    const thresholds = {
      minFireRate: rateFlag("--min-fire-rate", this.minFireRate),
      maxFalseFireRate: rateFlag("--max-false-fire-rate", this.maxFalseFireRate),
    };
    const outcome = await runTrigger({ ...this.experimentOptions(), ...options, ...thresholds }, this.host());
    return outcome ? this.present(outcome) : 0;
  }
}

function rateFlag(flag: string, text: string | undefined): number | undefined {
  if (!text?.endsWith("%")) return numberFlag(flag, text, { min: 0, max: 1 });
  return (numberFlag(flag, text.slice(0, -1), { min: 0, max: 100 }) as number) / 100;
}
