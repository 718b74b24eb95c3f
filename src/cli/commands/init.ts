import { init } from "../../workflows/init.js";
import { Command } from "../clipanion.js";
import { ToolCommand } from "../command.js";

export default class InitCommand extends ToolCommand {
  static override paths = [["init"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Make the folder that holds baselines and runs",
    details: "`record` does this too. A second call changes nothing.",
    examples: [["Make .agentprdiff/", "$0 init"]],
  });

  async execute(): Promise<number> {
    const root = init(this.root);
    this.print(`initialized ${root}/`);
    this.print(`  ${root}/baselines/  commit this: it is what check compares with`);
    this.print(`  ${root}/runs/       do not commit: git ignores it, and it is safe to delete`);
    return 0;
  }
}
