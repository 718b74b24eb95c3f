import { Command, Option } from "clipanion";
import { plural } from "../../../platform/text.js";
import { SkillTrialCommand } from "../trial/command.js";
import { checkSkills } from "./run.js";
import { skillsCheckOutcome } from "./view.js";

export default class SkillsCheckCommand extends SkillTrialCommand {
  static override paths = [["skills", "check"]];
  static override usage = Command.Usage({
    category: "Skills",
    description: "Check the recorded skills that a branch changed",
    details: `
      Runs \`skills trigger --check\` or \`skills ab --check\` for each record in \`.agentprdiff/skills/\`, with the settings that it holds. With \`--base\`, it runs only those whose skill, rivals or cases the branch changed, and needs no key or agent if there are none. \`--agent\` picks that agent's records.

      Exits 1 if a check fails, and 2 if one could not be made, as for a changed skill that has no record.
    `,
    examples: [
      ["Gate a pull request", "$0 skills check --base origin/main --yes --budget 5 --markdown-out skills.md"],
      ["See whether a new model still loads the skills", "$0 skills check --model sonnet"],
    ],
  });

  trials = Option.String("-n,--trials,--repeats", { description: "The least trials for each case (default: 1)" });

  allowUnrecorded = Option.Array("--allow-unrecorded", [], {
    description: "Let a changed skill in this folder pass with no record",
  });

  async execute(): Promise<number> {
    this.clearOutputs();
    const check = await checkSkills(this.experimentOptions(), this.host());
    if (!this.dryRun) return this.present(skillsCheckOutcome(check, this.allowUnrecorded));
    if (check.unchanged.length > 0) this.warn(`${plural(check.unchanged.length, "record")} would need no run.`);
    return this.reportProblems(check.errors.map(({ record, message }) => `${record}: ${message}`));
  }
}
