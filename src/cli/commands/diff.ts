import { showBaseline } from "../../workflows/show-baseline.js";
import { Command, Option } from "../clipanion.js";
import { ToolCommand } from "../command.js";

export default class DiffCommand extends ToolCommand {
  static override paths = [["diff"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Print a baseline as JSON",
    details: "Every prompt is printed in full, and nothing else is printed. Exits 2 if there is no such baseline.",
    examples: [["The tools that a case called", "$0 diff billing refund | jq '.tool_calls[].name'"]],
  });

  suiteName = Option.String({ name: "SUITE" });
  caseName = Option.String({ name: "CASE" });

  async execute(): Promise<number> {
    this.print(showBaseline(this.root, this.suiteName, this.caseName));
    return 0;
  }
}
