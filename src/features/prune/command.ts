import { Command, Option } from "clipanion";
import { BaseCommand } from "../../cli/command.js";
import { fullName } from "../../core/baseline.js";
import { cleanReason } from "../../engine/baselines/record.js";
import { plural } from "../../platform/text.js";
import { lostLines } from "../../report/blocking-changes.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { prune } from "./prune.js";

export default class PruneCommand extends BaseCommand {
  static override paths = [["prune"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Delete the baselines whose case is gone",
    details:
      "It looks at the suites that FILES export (default: `suites/`), and deletes nothing if a file doesn't load.",
    examples: [
      ["See what would be deleted", "$0 prune --dry-run"],
      ["After deleting a whole suite on a branch", "$0 prune --all-suites --reason 'The feature is gone'"],
    ],
  });

  dryRun = Option.Boolean("--dry-run", false, { description: "List them, and delete nothing" });
  allSuites = Option.Boolean("--all-suites", false, {
    description: "FILES hold every suite, so also delete the baselines of any other",
  });
  reason = Option.String("--reason", { description: "Why the cases are gone. check --base then lets them go" });
  base = Option.String("--base", {
    description: "The branch that this one is checked against (default: the main one)",
  });
  files = Option.Rest({ name: "FILES" });

  async execute(): Promise<number> {
    const { root, dryRun, allSuites, base } = this;
    const reason = cleanReason(this.reason);
    const files = this.files.length > 0 ? this.files : (this.context.config.files ?? []);
    const { deleted, unloaded, unported, accepted } = await prune({ root, files, dryRun, allSuites, reason, base });
    const verb = dryRun ? "would delete" : "deleted";
    for (const file of deleted) this.print(`${verb} ${escapeTerminal(file, { oneLine: true })}`);
    for (const removal of accepted) {
      const title = `${dryRun ? "would accept" : "accepted"} the removal of ${fullName(removal)}`;
      for (const line of [title, ...lostLines(removal).map((lost) => `  It ${lost}`)])
        this.print(escapeTerminal(line, { oneLine: true }));
    }
    this.print(
      deleted.length > 0
        ? `${plural(deleted.length, "baseline")} ${dryRun ? "would be deleted" : "deleted"}.`
        : `No baseline ${unported > 0 ? "was deleted" : "is obsolete"}.`,
    );
    if (unported > 0) {
      this.print(
        `Kept ${plural(unported, "baseline")} of the Python tool, whose cases may not be written yet. --reason or --all-suites deletes those too.`,
      );
    }
    if (unloaded.length > 0) {
      this.print(
        escapeTerminal(
          `These suites are not in the given files, so their baselines were kept: ${unloaded.join(", ")}. --all-suites deletes them too.`,
        ),
      );
    }
    return 0;
  }
}
