import { Command, Option } from "clipanion";
import { BaseCommand, choiceFlag } from "../../cli/command.js";
import { verdictOfSaved } from "../../engine/saved-runs.js";
import { checkRenderers, FORMATS, formatOfPath, saveReport } from "../../report/formats.js";
import { reportToActions } from "../../report/github-actions.js";
import { terminalStyle } from "../../report/terminal/style.js";

export default class ReportCommand extends BaseCommand {
  static override paths = [["report"]];
  static override usage = Command.Usage({
    category: "Reports",
    description: "Report on a saved run, or merge the runs of several shards",
    details: `
      RUN is a run's id or folder, or a folder that holds runs; the default is the last run. It exits as \`check\`
      would have, and with 2 if a shard is missing, doubled or from another commit.
    `,
    examples: [
      ["Open the last run in a browser", "$0 report --output report.html"],
      ["Merge the shards that CI downloaded", "$0 report shards/"],
    ],
  });

  format = Option.String("--format", {
    description: "terminal, json, markdown, junit or html (default: by the extension of --output, else terminal)",
  });
  output = Option.String("-o,--output", { description: "Write to this file instead of stdout" });
  failOn = Option.Boolean("--fail-on", true, { description: "Exit 1 on a regression; --no-fail-on exits 0" });
  runs = Option.Rest({ name: "RUN" });

  async execute(): Promise<number> {
    const implied = formatOfPath(this.output ?? "");
    const format = choiceFlag("--format", this.format, FORMATS) ?? implied ?? "terminal";
    const verdict = verdictOfSaved(this.root, this.runs);
    const style = this.output === undefined ? terminalStyle(process.stdout) : { color: false, width: 100 };
    const text = await checkRenderers(verdict, { ...style, root: this.root })[format]();
    if (this.output === undefined) this.print(text);
    else saveReport(this.output, text);
    // The merge stands in for the check that one machine would have made.
    if (this.runs.length > 0 && (format === "terminal" || this.output !== undefined))
      this.context.stdout.write(await reportToActions(verdict, this.root));
    const code = verdict.exit_code === 130 ? 2 : verdict.exit_code;
    return code === 1 && !this.failOn ? 0 : code;
  }
}
