import { Command, Option } from "clipanion";
import { HarnessError } from "../../platform/errors.js";
import { ProbeCommand } from "./probe-command.js";

export default class ProbeBenchmarkCommand extends ProbeCommand {
  static override paths = [["probe", "benchmark"]];
  static override usage = Command.Usage({
    category: "Agent experience",
    description: "Probe every scenario of a tool, or of all tools",
    details: `
      It runs the project's scenarios under \`scenarios/\`, or the shipped ones if there are none. One that acts on a
      real account is skipped unless you agree. Exit codes are those of \`probe test\`.
    `,
    examples: [
      ["One tool", "$0 probe benchmark git"],
      ["Keep five runs of everything as baselines", "$0 probe benchmark --all --runs 5 --record"],
      ["In CI", "$0 probe benchmark --all --check"],
    ],
  });

  all = Option.Boolean("--all", { description: "Every tool that has scenarios" });
  tool = Option.String({ name: "TOOL", required: false });

  async execute(): Promise<number> {
    const { tool, all, resume } = this;
    if (tool === undefined ? !all && !resume : all) {
      throw new HarnessError("give either a tool or --all, as in 'agentprdiff probe benchmark git'.");
    }
    return this.probe({ tool, all, isBenchmark: true });
  }
}
