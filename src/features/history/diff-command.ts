import { Command, Option } from "clipanion";
import { BaseCommand } from "../../cli/command.js";
import { HarnessError } from "../../platform/errors.js";
import { printableJson } from "../../report/escape/json.js";
import { terminalStyle } from "../../report/terminal/style.js";
import { diffAgainst } from "./diff-against.js";
import { baselinesDiffAsJson, renderBaselinesDiff } from "./diff-view.js";
import { showBaseline } from "./show-baseline.js";

export default class DiffCommand extends BaseCommand {
  static override paths = [["diff"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Print a baseline as JSON, or how the baselines differ from a git ref's",
    details: `
      With SUITE and CASE alone, it prints that baseline with every prompt in full, and nothing else. With
      \`--against\`, it shows what the agent does differently, and runs nothing. Exits 2 if there is no such baseline,
      or one can't be read.
    `,
    examples: [
      ["The tools that a case called", "$0 diff billing refund | jq '.tool_calls[].name'"],
      ["What this branch changed", "$0 diff --against main..."],
      ["One suite, between two releases", "$0 diff --against v1.0..v2.0 billing"],
    ],
  });

  against = Option.String("--against", {
    description: "A git ref to compare the working tree with; REF... for the merge base, A..B for two refs",
  });
  json = Option.Boolean("--json", { description: "Print the comparison as JSON" });
  suiteName = Option.String({ name: "SUITE", required: false });
  caseName = Option.String({ name: "CASE", required: false });

  async execute(): Promise<number> {
    if (this.against !== undefined) return this.compare(this.against);
    if (this.suiteName === undefined || this.caseName === undefined)
      throw new HarnessError(
        "diff takes SUITE and CASE, or --against REF. Run 'agentprdiff diff --help' for its usage.",
      );
    this.print(showBaseline(this.root, this.suiteName, this.caseName));
    return 0;
  }

  private async compare(range: string): Promise<number> {
    const diff = await diffAgainst(this.root, range, this.suiteName, this.caseName);
    this.print(
      this.json ? printableJson(baselinesDiffAsJson(diff)) : renderBaselinesDiff(diff, terminalStyle(process.stdout)),
    );
    return diff.cases.some(({ problem }) => problem !== undefined) ? 2 : 0;
  }
}
