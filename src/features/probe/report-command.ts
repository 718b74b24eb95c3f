import { Command, Option } from "clipanion";
import { BaseCommand, choiceFlag } from "../../cli/command.js";
import { writeOutput } from "../../platform/files.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { formatOfPath } from "../../report/formats.js";
import { probeRenderers } from "./renderers.js";
import { savedProbes } from "./saved-results.js";

const FORMATS = ["markdown", "json", "html"] as const;

export default class ProbeReportCommand extends BaseCommand {
  static override paths = [["probe", "report"]];
  static override usage = Command.Usage({
    category: "Agent experience",
    description: "Report the newest result of every probed scenario",
    details: "It runs no agent. Exits 2 if there is no result, or one can't be read.",
    examples: [
      ["Markdown, on stdout", "$0 probe report"],
      ["One page that needs no network", "$0 probe report --format html --output ax.html"],
    ],
  });

  format = Option.String("--format", {
    description: "markdown, json or html (default: by the extension of --output, else markdown)",
  });
  output = Option.String("-o,--output", { description: "Write to this file in place of stdout" });

  async execute(): Promise<number> {
    const { output } = this;
    const implied = FORMATS.find((name) => name === formatOfPath(output ?? ""));
    const format = choiceFlag("--format", this.format, FORMATS) ?? implied ?? "markdown";
    const { results, problems } = savedProbes(this.root);
    const text = probeRenderers({ results }, { color: false, width: 100 })[format]();
    if (output === undefined) this.print(text);
    else {
      writeOutput(output, text);
      this.warn(`wrote ${escapeTerminal(output, { oneLine: true })}`);
    }
    return this.reportProblems(problems);
  }
}
