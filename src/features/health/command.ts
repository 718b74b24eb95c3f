import { Command, Option } from "clipanion";
import { ALPHA_RANGE, BaseCommand, numberFlag } from "../../cli/command.js";
import { printableJson } from "../../report/escape/json.js";
import { terminalDocument } from "../../report/terminal/document.js";
import { terminalStyle } from "../../report/terminal/style.js";
import { health } from "./health.js";
import { healthContent } from "./view.js";

export default class HealthCommand extends BaseCommand {
  static override paths = [["health"]];
  static override usage = Command.Usage({
    category: "Reports",
    description: "Show each case's pass rate, trend, cost and flakiness, and what the suite would miss",
    details: `
      It loads the suites, and reads their baselines and the history of live runs. It runs no case and needs no key.
      Exits 0 whatever it finds, or 2 if a suite, a baseline or the history can't be read.
    `,
    examples: [
      ["Which cases need a look?", "$0 health"],
      ["The tools that no case calls", "$0 health --json | jq .uncalled_tools"],
    ],
  });

  cases = Option.Array("--case", { description: "Only the cases that match: text, a glob, or suite:case" });
  skip = Option.Array("--skip", { description: "Leave out the cases that match" });
  tags = Option.Array("--tag", { description: "Only the cases with this tag; ~tag leaves them out" });
  alpha = Option.String("--alpha", { description: "The --alpha that your checks use, if they set one" });
  json = Option.Boolean("--json", { description: "Print JSON" });
  files = Option.Rest({ name: "FILES" });

  async execute(): Promise<number> {
    const { root, files, cases, skip, tags } = this;
    const { config } = this.context;
    const alpha = numberFlag("--alpha", this.alpha, ALPHA_RANGE) ?? config.alpha;
    const result = await health({ root, files, defaultFiles: config.files, cases, skip, tags, alpha });
    const content = healthContent(result, { root: this.rootFlag, files });
    this.print(this.json ? printableJson(result) : terminalDocument(content, terminalStyle(process.stdout)));
    return this.reportProblems(result.problems);
  }
}
