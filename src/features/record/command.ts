import { Command, Option } from "clipanion";
import { SuiteCommand } from "../../cli/suite-command.js";
import { superviseProcess } from "../../cli/supervise.js";
import type { CaseVerdict } from "../../core/run.js";
import { recordSuites } from "../../engine/baselines/record.js";
import { displayOutcome } from "../../report/case-view.js";
import { clearReports } from "../../report/formats.js";
import { createProgress } from "../../report/progress.js";

export default class RecordCommand extends SuiteCommand {
  static override paths = [["record"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Run the suites and save what the agent did as baselines",
    details: `
      FILES are suite files, folders or globs; the default is \`suites/\`. A baseline is rewritten only when behaviour
      has changed, and never by a trial that crashed. Exits 0 also when assertions fail, and 1 if a case threw in
      every trial.
    `,
    examples: [
      ["Record everything under suites/", "$0 record"],
      ["Record a random agent five times, so that check knows its noise", "$0 record -n 5"],
      ["Record one case's change, and say why", "$0 record --case refund --reason 'Refunds now need an order id'"],
    ],
  });

  force = Option.Boolean("--force", {
    description: "Rewrite baselines even if nothing changed, or they can't be read",
  });
  missing = Option.Boolean("--missing", { description: "Only the cases that have no baseline" });
  reason = Option.String("--reason", {
    description: "Why the change is right. It covers a changed write or a failure only with --case",
  });
  override json = Option.Boolean("--json", { description: "Print the JSON report, and the rest on stderr" });
  jsonOut = Option.String("--json-out", { description: "Write the JSON report to this file" });

  async execute(): Promise<number> {
    const options = { ...this.runOptions(), force: this.force, missing: this.missing, reason: this.reason };
    if (this.list || this.dryRun) return this.preview("record", options);
    clearReports(this.jsonOut);
    const progress = createProgress(process.stderr);
    const caseEnded = (one: CaseVerdict): void =>
      progress.caseEnded({ ...one, outcome: displayOutcome(one, "record") });
    const verdict = await recordSuites({ ...options, ...superviseProcess(), observer: { ...progress, caseEnded } });
    if (verdict.cases.length === 0) this.show("Every case has a baseline already.");
    await this.present(verdict, { json: this.jsonOut });
    return verdict.exit_code;
  }
}
