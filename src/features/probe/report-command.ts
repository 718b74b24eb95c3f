import { Command, Option } from "clipanion";
import { BaseCommand, choiceFlag } from "../../cli/command.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { PROBE_FORMATS, renderProbeReport, writeProbeReport } from "./report.js";
import { savedProbes } from "./saved-results.js";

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
    const implied = PROBE_FORMATS.find((name) => output?.toLowerCase().endsWith(`.${name}`));
    const format = choiceFlag("--format", this.format, PROBE_FORMATS) ?? implied ?? "markdown";
    const { results, problems } = savedProbes(this.root);
    if (output === undefined) this.print(renderProbeReport(results, format));
    else {
      writeProbeReport(results, format, output);
      this.warn(`wrote ${escapeTerminal(output, { oneLine: true })}`);
    }
    for (const problem of problems) this.warn(`error: ${escapeTerminal(problem)}`);
    return problems.length > 0 ? 2 : 0;
  }
}
