import { Command, Option } from "clipanion";
import { BaseCommand } from "../../cli/command.js";
import { transcriptOrRaw } from "./textconv.js";

export default class TextconvCommand extends BaseCommand {
  static override paths = [["textconv"]];
  static override usage = Command.Usage({
    category: "Git",
    description: "Print a baseline file as a transcript",
    details: "Git calls this after `init --git-diff`. A file that is no baseline is printed as it is.",
    examples: [["Read a baseline", "$0 textconv .agentprdiff/baselines/billing/refund.json"]],
  });

  file = Option.String({ name: "FILE" });
  /** Git runs this on every diff, so it runs none of the project's code. */
  override loadsConfig = false;

  async execute(): Promise<number> {
    this.context.stdout.write(transcriptOrRaw(this.file));
    return 0;
  }
}
