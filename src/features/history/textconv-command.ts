import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command, Option } from "clipanion";
import { BaseCommand } from "../../cli/command.js";
import { ignoreHarnessError } from "../../platform/errors.js";
import { fileAction, readText } from "../../platform/files.js";
import { decodeText } from "../../platform/text.js";
import { renderTranscript } from "../../report/transcript.js";
import { parseBaseline } from "../../store/baseline-format.js";
import { checkedFile, type SharedFiles, sharedNamesIn } from "../../store/shared-files.js";
import { sharedInGit } from "../../store/shared-in-git.js";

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
    const text = decodeText(bytes);
    const beside: SharedFiles = (name) =>
      checkedFile(
        name,
        ignoreHarnessError(() => readText(join(dirname(this.file), name))),
      );
    // Git hands over an old version as a temporary file, with nothing beside it.
    const shared = await sharedInGit(process.cwd(), sharedNamesIn(text), [beside]);
    // A file that is no baseline is printed as it is, since a failure would end the whole `git log`.
    const transcript = ignoreHarnessError(() => renderTranscript(parseBaseline(text, this.file, shared)));
    this.context.stdout.write(transcript ?? bytes);
    return 0;
  }
}
