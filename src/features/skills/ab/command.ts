import { Command, Option } from "clipanion";
import { numberFlag } from "../../../cli/command.js";
import { FLAGS } from "../trial/command.js";
import { SingleSkillCommand } from "../trial/single-command.js";
import { runAb } from "./run.js";

export default class SkillsAbCommand extends SingleSkillCommand {
  static override paths = [["skills", "ab"]];
  static override usage = Command.Usage({
    category: "Skills",
    description: "Measure whether a skill or an instruction file helps a coding agent",
    details: `
      Runs each task without the skill, with it, and with a sham that has filler for a body. The verdict is HELPS, HURTS, PLACEBO, NOT_ACTIVATED, STOPPED_FIRING or INCONCLUSIVE. It shows the plan, and asks before any paid run.

      Exits 1 on HURTS or STOPPED_FIRING, and 2 if the run stopped early or no trial could be scored. \`--check\` runs the tasks with the skill alone, and exits 1 if they pass, or the skill fires, less often than \`--record\` found.
    `,
    examples: [
      [
        "Try a skill on ten tasks from the history",
        "$0 skills ab .claude/skills/migrations --tasks git:10 --budget 20",
      ],
      ["Try an edit against the committed text", "$0 skills ab .claude/skills/migrations --against HEAD"],
      ["Try an instruction file on Codex", "$0 skills ab --file AGENTS.md=drafts/short.md --agent codex"],
      ["Finish a run that was stopped", "$0 skills ab --resume"],
    ],
  });

  skill = Option.String({ name: "SKILL", required: false });
  file = Option.String("--file", { description: "Try a file instead of a skill: NAME=PATH, as in AGENTS.md=draft.md" });
  against = Option.String("--against", { description: "Make the text as of this commit the baseline" });
  tasks = Option.String("--tasks", {
    description: "git:N, a YAML file or an evals.json (default: the skill's evals, .agentprdiff/tasks.yaml, or git:10)",
  });
  testCmd = Option.String("--test-cmd", FLAGS.testCmd);
  setup = Option.String("--setup", FLAGS.setup);
  trials = Option.String("-n,--trials,--repeats", {
    description: "Trials for each task and arm (default: 3; 1 with --check)",
  });
  maxTurns = Option.String("--max-turns", { description: "The most model calls in a trial, which fails past them" });
  judge = Option.String("--judge", {
    description: "What grades expectations: provider:model, agent, or a coding agent's name",
  });
  delta = Option.String("--delta", { description: "The points of pass rate that count as no effect (default: 5)" });
  htmlOut = Option.String("--html-out", { description: "Also write the HTML report to this file" });

  async execute(): Promise<number> {
    const { skill, file, against, tasks, testCmd, setup, judge } = this;
    this.clearOutputs(this.htmlOut);
    const points = numberFlag("--delta", this.delta, { min: 1, max: 50 });
    const options = { skill, file, against, tasks, testCmd, setup, judge, delta: points && points / 100 };
    const outcome = await runAb({ ...this.experimentOptions(), ...options }, this.host(), this.htmlOut);
    return outcome ? this.present(outcome, this.htmlOut) : 0;
  }
}
