import { Command, Option } from "clipanion";
import { ProbeCommand } from "./probe-command.js";
import { findScenario } from "./scenarios.js";

export default class ProbeTestCommand extends ProbeCommand {
  static override paths = [["probe", "test"]];
  static override usage = Command.Usage({
    category: "Agent experience",
    description: "Score how a coding agent copes with a command-line tool",
    details: `
      The task is \`scenarios/TOOL/NAME.txt\`, or else the shipped scenario of that name. Exits 0 whatever the score,
      1 if \`--check\` finds it worse than its baseline, and 2 if a run could not be scored.
    `,
    examples: [
      ["Try a shipped scenario", "$0 probe test git --scenario commit"],
      ["See what recurs in five runs", "$0 probe test mycli --scenario deploy --runs 5 --work-dir fixtures/app"],
      ["In CI, after a --record", "$0 probe test mycli --scenario deploy --check"],
    ],
  });

  scenario = Option.String("-s,--scenario", { description: "The scenario's name; leave it out to have them listed" });
  tool = Option.String({ name: "TOOL" });

  async execute(): Promise<number> {
    return this.probe([findScenario(this.tool, this.scenario)]);
  }
}
