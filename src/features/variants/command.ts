import { join } from "node:path";
import { Command, Option } from "clipanion";
import { superviseProcess } from "../../cli/supervise.js";
import { repeatsFlag, TrialCommand } from "../../cli/trial-command.js";
import { fullName } from "../../core/baseline.js";
import type { Run } from "../../core/run.js";
import { writeOutput } from "../../platform/files.js";
import { plural } from "../../platform/text.js";
import { printableJson } from "../../report/escape/json.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { clearReports } from "../../report/formats.js";
import { plannedJson } from "../../report/planned.js";
import { createProgress } from "../../report/progress.js";
import { terminalStyle } from "../../report/terminal/style.js";
import { variantsRenderers } from "./renderers.js";
import { compareVariants } from "./run.js";
import { summarizeVariants } from "./summary.js";

export default class CompareCommand extends TrialCommand {
  static override paths = [["compare"]];
  static override usage = Command.Usage({
    category: "Reports",
    description: "Run the suites' variants, and show pass rate, cost and time side by side",
    details: `
      A suite lists its \`variants\`, each another agent or model. FILES are suite files, folders or globs; the default
      is \`suites/\`. It never writes a baseline. Exits 0 whichever variant wins, and 2 if some trial has no verdict.
    `,
    examples: [
      ["Ten trials of each case in each variant", "$0 compare suites/billing.ts -n 10"],
      ["Two of the variants, within two dollars", "$0 compare --variant haiku,sonnet --budget 2"],
      ["The totals, for a script", "$0 compare --json | jq '.suites[].totals'"],
    ],
  });

  cases = Option.Array("--case", { description: "Run the cases that match: text, a glob, or suite:case" });
  skip = Option.Array("--skip", { description: "Leave out the cases that match" });
  tags = Option.Array("--tag", { description: "Run the cases with this tag; ~tag leaves them out" });
  variants = Option.Array("--variant", { description: "Run the variants with these names" });
  repeats = Option.String("-n,--repeats", { description: "Trials for each case in each variant" });
  resume = Option.Boolean("--resume", { description: "Finish the last compare, paying for no finished trial again" });
  dryRun = Option.Boolean("--dry-run", { description: "Print the trials, and run nothing" });
  json = Option.Boolean("--json", { description: "Print the figures as JSON" });
  jsonOut = Option.String("--json-out", { description: "Write the figures as JSON to this file" });
  files = Option.Rest({ name: "FILES" });

  async execute(): Promise<number> {
    const { files, root, cases, skip, tags, variants, resume, dryRun } = this;
    const repeats = repeatsFlag("--repeats", this.repeats);
    const options = { ...this.trialOptions(), files, root, cases, skip, tags, variants, resume, dryRun, repeats };
    if (!dryRun) clearReports(this.jsonOut);
    const observer = createProgress(process.stderr);
    const run = await compareVariants({ ...options, ...superviseProcess(() => 2), observer });
    if (dryRun) return this.preview(run);
    const report = summarizeVariants(run);
    const folder = join(root, "runs", report.run_id);
    this.print(
      this.json
        ? printableJson(report)
        : variantsRenderers(report, { ...terminalStyle(process.stdout), folder }).terminal(),
    );
    if (this.jsonOut !== undefined) writeOutput(this.jsonOut, printableJson(report));
    return report.exit_code;
  }

  private preview({ cases, problems }: Run): number {
    const planned = cases.map((one) => ({ ...one, trials: Math.max(0, one.rules.repeats - one.trials.length) }));
    const total = planned.reduce((sum, { trials }) => sum + trials, 0);
    const lines = planned.map((one) =>
      escapeTerminal(`${fullName(one)}  ${plural(one.trials, "trial")}`, { oneLine: true }),
    );
    this.print(
      this.json
        ? plannedJson(planned)
        : [...lines, "", `${plural(total, "trial")} in all. Nothing was run.`].join("\n"),
    );
    return this.reportProblems(problems);
  }
}
