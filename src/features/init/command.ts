import { Command, Option } from "clipanion";
import { BaseCommand } from "../../cli/command.js";
import { BIN } from "../../cli/self.js";
import { ownCommand } from "../../platform/own-command.js";
import { displayPath } from "../../platform/paths.js";
import { initRoot } from "../../store/root.js";
import { setUpGitDiff } from "./git-diff-driver.js";

export default class InitCommand extends BaseCommand {
  static override paths = [["init"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Make the folder that holds baselines and runs",
    details: "`record` does this too. A second call changes nothing.",
    examples: [
      ["Make .agentprdiff/", "$0 init"],
      ["Read baselines as transcripts in git diff and git log -p", "$0 init --git-diff"],
    ],
  });

  gitDiff = Option.Boolean("--git-diff", { description: "Make git show baselines as transcripts, in this clone" });

  async execute(): Promise<number> {
    initRoot(this.root);
    const root = displayPath(this.root);
    this.print(`initialized ${root}/`);
    this.print(`  ${root}/baselines/  commit this: it is what check compares with`);
    this.print(`  ${root}/runs/       do not commit: git ignores it, and it is safe to delete`);
    if (!this.gitDiff) return 0;
    const { attributes, isNew } = await setUpGitDiff(this.root, BIN);
    this.print(
      `git diff and git log -p ${isNew ? "now" : "already"} show baselines as transcripts (--no-textconv shows the JSON)`,
    );
    this.print(`  ${attributes}  commit this; each other clone runs '${ownCommand()} init --git-diff' once`);
    return 0;
  }
}
