import { isToolError } from "../../core/errors.js";
import { escapeTerminal } from "../../reporters/escape-terminal.js";
import { createProgress } from "../../reporters/progress.js";
import { runCheck } from "../../workflows/check.js";
import { superviseProcess } from "../../workflows/run/supervise.js";
import { Command } from "../clipanion.js";
import { ComparingCommand } from "../comparing-command.js";

export default class ReviewCommand extends ComparingCommand {
  static override paths = [["review"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "As check, with a full panel for each case; always exits 0",
    details: `
      For the edit loop. It runs one trial of each case unless \`-n\` says more, and shows an error in place of
      failing, so that a watcher goes on.
    `,
    examples: [["Look at one case", "$0 review --case refund"]],
  });

  async execute(): Promise<number> {
    const options = this.checkOptions();
    try {
      if (this.list || this.dryRun) {
        await this.preview("review", options);
        return 0;
      }
      const verdict = await runCheck(
        "review",
        { ...options, signal: superviseProcess(() => 0) },
        createProgress(process.stderr),
      );
      await this.present(verdict);
      return verdict.exit_code === 130 ? 130 : 0;
    } catch (error) {
      if (!isToolError(error)) throw error;
      this.warn(`error: ${escapeTerminal(error.message)}`);
      return 0;
    }
  }
}
