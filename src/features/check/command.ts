import { Command, Option } from "clipanion";
import { choiceFlag } from "../../cli/command.js";
import { ComparingCommand } from "../../cli/comparing-command.js";
import { superviseProcess } from "../../cli/supervise.js";
import { STRICTNESS } from "../../core/config.js";
import { checkSuites } from "../../engine/baselines/check.js";
import type { CheckOptions } from "../../engine/options.js";
import { clearReports } from "../../report/formats.js";
import { reportToActions } from "../../report/github-actions.js";
import { createProgress } from "../../report/progress.js";

export default class CheckCommand extends ComparingCommand {
  static override paths = [["check"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Run the suites and compare them with their baselines",
    details: `
      FILES are suite files, folders or globs; the default is \`suites/\`. It never writes a baseline. Exits 0 if
      nothing got worse, 1 on a regression, and 2 if no verdict could be had.
    `,
    examples: [
      ["Check everything under suites/", "$0 check"],
      ["On a pull request, with no key", "$0 check --replay --base origin/main"],
      ["Try a cheaper model", "$0 check --model gpt-4o-mini"],
    ],
  });

  strict = Option.String("--strict", {
    tolerateBoolean: true,
    description: "Also fail on new and changed cases, or on one kind: --strict=new",
  });
  failOn = Option.Boolean("--fail-on", true, { description: "Exit 1 on a regression; --no-fail-on exits 0" });
  shard = Option.String("--shard", { description: "Run one part of the cases, such as 2/4; report merges the parts" });
  override json = Option.Boolean("--json", { description: "Print the JSON report, and the rest on stderr" });
  jsonOut = Option.String("--json-out", { description: "Write the JSON report to this file" });
  junitOut = Option.String("--junit-out", { description: "Write JUnit XML to this file" });
  markdownOut = Option.String("--markdown-out", { description: "Write the pull request comment to this file" });
  htmlOut = Option.String("--html-out", { description: "Write the HTML report to this file" });

  async execute(): Promise<number> {
    const strict = this.strictness() ?? this.context.config.strict;
    const options = { ...this.checkOptions(), strict, shard: this.shard };
    if (this.list || this.dryRun) return this.preview("check", options);
    const outputs = { json: this.jsonOut, junit: this.junitOut, markdown: this.markdownOut, html: this.htmlOut };
    clearReports(...Object.values(outputs));
    const observer = createProgress(process.stderr);
    const verdict = await checkSuites("check", { ...options, ...superviseProcess(), observer });
    await this.present(verdict, outputs);
    this.context.stdout.write(await reportToActions(verdict, this.rootFlag));
    return verdict.exit_code === 1 && !this.failOn ? 0 : verdict.exit_code;
  }

  private strictness(): CheckOptions["strict"] {
    if (typeof this.strict !== "string") return this.strict;
    return this.strict.split(",").flatMap((word) => choiceFlag("--strict", word.trim(), STRICTNESS) ?? []);
  }
}
