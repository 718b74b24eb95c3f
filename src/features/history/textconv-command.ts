import { readFileSync } from "node:fs";
import { Command, Option } from "clipanion";
import { BaseCommand } from "../../cli/command.js";
import { ignoreHarnessError } from "../../platform/errors.js";
import { fileAction } from "../../platform/files.js";
import { decodeText } from "../../platform/text.js";
import { renderTranscript } from "../../report/transcript.js";
import { parseBaseline } from "../../store/baseline-format.js";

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
    const bytes = fileAction("read", this.file, () => readFileSync(this.file));
    // A file that is no baseline is printed as it is, since a failure would end the whole `git log`.
    const transcript = ignoreHarnessError(() => renderTranscript(parseBaseline(decodeText(bytes), this.file)));
    this.context.stdout.write(transcript ?? bytes);
    return 0;
  }
}
