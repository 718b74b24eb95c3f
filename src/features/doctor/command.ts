import { Command, Option } from "clipanion";
import { BaseCommand, numberFlag } from "../../cli/command.js";
import { printableJson } from "../../report/escape/json.js";
import { terminalStyle } from "../../report/terminal/style.js";
import { doctor } from "./index.js";
import { renderDoctor } from "./view.js";

export default class DoctorCommand extends BaseCommand {
  static override paths = [["doctor"]];
  static override usage = Command.Usage({
    category: "Reports",
    description: "Show which agents, sandboxes and credentials are here, and the state of git and the root",
    details: `
      It writes nothing, calls no model, and never shows a credential's value. Exits 0 whatever it finds; the JSON
      report's \`ok\` is false if a finding is an error.
    `,
    examples: [
      ["Check this machine and project", "$0 doctor"],
      ["Fail a script on an error", "$0 doctor --json | jq -e .ok"],
    ],
  });

  json = Option.Boolean("--json", { description: "Print the report as JSON" });
  timeout = Option.String("--timeout", {
    description: "Milliseconds that each program has to answer (default: 10000)",
  });

  async execute(): Promise<number> {
    const report = await doctor(this.root, numberFlag("--timeout", this.timeout, { min: 1, max: 600_000 }));
    this.print(this.json ? printableJson(report) : renderDoctor(report, terminalStyle(process.stdout)));
    return 0;
  }
}
