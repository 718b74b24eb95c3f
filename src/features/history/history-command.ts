import { Command, Option } from "clipanion";
import { BaseCommand, numberFlag } from "../../cli/command.js";
import { printableJson } from "../../report/escape/json.js";
import { terminalStyle } from "../../report/terminal/style.js";
import { baselineHistory } from "./history.js";
import { historyAsJson, renderHistory } from "./history-view.js";

/** How many of one commit's cases a suite's history describes, unless it is asked for all. */
const BRIEF_CASES = 5;

export default class HistoryCommand extends BaseCommand {
  static override paths = [["history"]];
  static override usage = Command.Usage({
    category: "Git",
    description: "List the commits that changed a baseline, with the trend of cost, tokens and steps",
    details: "Without CASE, it shows the suite's totals. It runs no agent. Exits 2 if no commit holds such a baseline.",
    examples: [
      ["When did this start?", "$0 history billing refund"],
      ["The last three changes, in full", "$0 history billing refund --patch --limit 3"],
      ["A suite's cost over time", "$0 history billing --json | jq .trend.cost_usd"],
    ],
  });

  json = Option.Boolean("--json", { description: "Print JSON" });
  patch = Option.Boolean("-p,--patch", { description: "Show every difference of each case in full" });
  limit = Option.String("--limit", { description: "Show only this many commits, the newest" });
  suiteName = Option.String({ name: "SUITE" });
  caseName = Option.String({ name: "CASE", required: false });

  async execute(): Promise<number> {
    const commits = numberFlag("--limit", this.limit, { min: 1, whole: true });
    const cases = this.json || this.patch ? undefined : BRIEF_CASES;
    const history = await baselineHistory(this.root, this.suiteName, this.caseName, { commits, cases });
    const style = { ...terminalStyle(process.stdout), patch: this.patch };
    this.print(this.json ? printableJson(historyAsJson(history)) : renderHistory(history, style));
    return 0;
  }
}
