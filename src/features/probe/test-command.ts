import { Command, Option } from "clipanion";
import { HarnessError } from "../../platform/errors.js";
import { ProbeCommand } from "./probe-command.js";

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
  tool = Option.String({ name: "TOOL", required: false });

  async execute(): Promise<number> {
    const { tool, scenario, resume } = this;
    if (tool === undefined && !resume)
      throw new HarnessError("name the tool, as in 'agentprdiff probe test git --scenario commit'.");
    return this.probe({ tool, scenario });
  }
}
