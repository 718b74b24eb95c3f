import { basename } from "node:path";
import { Command, Option } from "clipanion";
import { BaseCommand, choiceFlag } from "../../cli/command.js";
import { gateOf } from "../../compare/case-gate.js";
import { mergeShards } from "../../compare/shards.js";
import { computeVerdict, testSuite } from "../../compare/verdict.js";
import type { Run } from "../../core/run.js";
import { SUITE_KINDS, savedRun, savedRuns } from "../../engine/saved-runs.js";
import { HarnessError, isHarnessError } from "../../platform/errors.js";
import { writeOutput } from "../../platform/files.js";
import { ownCommand } from "../../platform/own-command.js";
import { displayPath } from "../../platform/paths.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { checkRenderers, FORMATS, formatOfPath, type RunView } from "../../report/formats.js";
import { reportToActions } from "../../report/github-actions.js";
import { terminalStyle } from "../../report/terminal/style.js";
import { isRunFolder, kindOfRun, listRuns, runFolder } from "../../store/runs.js";

export default class ReportCommand extends BaseCommand {
  static override paths = [["report"]];
  static override usage = Command.Usage({
    category: "Reports",
    description: "Report on a saved run, or merge the runs of several shards",
    details: `
      RUN is a run's id or folder, a folder that holds runs, or the last run of a kind: \`compare\`, \`probe\`, \`ab\` or
      \`trigger\`. The default is the last check, review or record, or else the last run of any kind. It exits as that
      run's command would have, and with 2 if a shard is missing, doubled or from another commit.
    `,
    examples: [
      ["Open the last run in a browser", "$0 report --output report.html"],
      ["The last comparison of variants, as Markdown", "$0 report compare --format markdown"],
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
    const { root, output } = this;
    const format = choiceFlag("--format", this.format, FORMATS) ?? formatOfPath(output ?? "") ?? "terminal";
    const named = savedRuns(root, this.runs);
    const run = named.length > 0 ? mergeShards(named) : this.defaultRun();
    const view = (await this.context.runViews[run.kind]?.())?.runView;
    const style = output === undefined ? terminalStyle(process.stdout) : { color: false, width: 100 };
    const folder = displayPath(runFolder(root, run.id));
    const { renderers, exitCode } = (view ?? checkView)(run, { ...style, root, folder });
    const render = renderers[format];
    if (!render) {
      const formats = Object.keys(renderers).join(", ");
      throw new HarnessError(`a run of ${run.kind} has no ${format} report. Choose from: ${formats}.`);
    }
    if (output === undefined) this.print(await render());
    else writeOutput(output, await render());
    // A merge of shards replaces the check that one machine would have made, so it reports to GitHub Actions too.
    if (!view && this.runs.length > 0 && (format === "terminal" || output !== undefined))
      this.context.stdout.write(await reportToActions(computeVerdict(run), root));
    if (run.history?.added && named.some(({ settings }) => settings.shard)) await this.setApartIfRed(run, named);
    return exitCode === 130 ? 2 : exitCode === 1 && !this.failOn ? 0 : exitCode;
  }

  private async setApartIfRed(merged: Run, shards: readonly Run[]): Promise<void> {
    if (!testSuite(merged, gateOf(merged))?.regressed) return;
    const { setShardsApart } = await import("../../engine/history/add.js");
    try {
      await setShardsApart(shards, this.root);
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      this.warn(`warning: the history could not be told that this run was red: ${escapeTerminal(error.message)}`);
    }
  }

  private defaultRun(): Run {
    const folders = listRuns(this.root, [...SUITE_KINDS, ...Object.keys(this.context.runViews)]).filter(isRunFolder);
    const [newest, ...older] = folders.map((folder) => kindOfRun(basename(folder)));
    if (newest === undefined || SUITE_KINDS.includes(newest)) return savedRun(this.root, ["last"]);
    if (!older.some((kind) => SUITE_KINDS.includes(kind))) return savedRun(this.root, [newest]);
    this.warn(`note: there is a newer run of ${newest}. To see it, run '${ownCommand()} report ${newest}'.`);
    return savedRun(this.root, ["last"]);
  }
}

const checkView: RunView = (run, options) => {
  const verdict = computeVerdict(run);
  return { renderers: checkRenderers(verdict, options), exitCode: verdict.exit_code };
};
