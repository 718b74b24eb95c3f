import { Command, Option } from "clipanion";
import { KNOWN_AGENTS, titlesOf } from "../../../agents/coding/table.js";
import { BaseCommand, choiceFlag, numberFlag } from "../../../cli/command.js";
import { plural } from "../../../platform/text.js";
import { printableJson } from "../../../report/escape/json.js";
import { escapeTerminal } from "../../../report/escape/terminal.js";
import { clearReports } from "../../../report/formats.js";
import { terminalStyle } from "../../../report/terminal/style.js";
import { countAtOrAbove } from "./views/report.js";

export default class SkillsScanCommand extends BaseCommand {
  static override paths = [["skills", "scan"]];
  static override usage = Command.Usage({
    category: "Skills",
    description: "Report the token cost, collisions, lint and security flags of skills, plugins and instruction files",
    details: `
      With no path it scans what ${titlesOf(KNOWN_AGENTS)} can see from here, at user and project level: skills, plugins, instruction files, commands, subagents, hooks and MCP settings. It runs nothing and calls no model.

      To waive a finding, list it in \`.agentprdiff/skill-waivers.yaml\` as \`- { skill: FOLDER, rule: RULE, reason: WHY }\`. Add \`file\` or \`match\` to narrow it.
    `,
    examples: [
      ["Scan all that is installed", "$0 skills scan"],
      ["Vet a pack or a plugin before installing it", "$0 skills scan ~/Downloads/pack --fail-on high"],
      ["Gate what a branch adds", "$0 skills scan --base origin/main --fail-on high --sarif skills.sarif"],
    ],
  });

  skillPaths = Option.Rest({ name: "PATH" });
  all = Option.Boolean("--all", false, { description: "List every row and every note" });
  json = Option.Boolean("--json", false, { description: "Print the report as JSON" });
  jsonOut = Option.String("--json-out", { description: "Write the JSON report to this file" });
  svg = Option.String("--svg,--svg-out", {
    description: "Write a chart of the context tax to this file",
  });
  sarif = Option.String("--sarif,--sarif-out", {
    description: "Write the findings as SARIF to this file",
  });
  failOn = Option.String("--fail-on", {
    description: "Exit 2 on a finding at or above low, medium, high or critical",
  });
  base = Option.String("--base", {
    description: "Show, and fail on, only what was added since the merge base with this ref",
  });
  waivers = Option.String("--waivers", {
    description: "The waivers file (default: .agentprdiff/skill-waivers.yaml)",
  });
  threshold = Option.String("--threshold", {
    description: "The similarity from which two descriptions collide (default: 0.35)",
  });
  /** A scan may be of a stranger's repository, so it runs none of the project's code. */
  override loadsConfig = false;

  async execute(): Promise<number> {
    clearReports(this.jsonOut, this.svg, this.sarif);
    const failOn = choiceFlag("--fail-on", this.failOn, ["low", "medium", "high", "critical"]);
    const threshold = numberFlag("--threshold", this.threshold, { min: 0.05, max: 1 });
    const { scan, writeScanFiles } = await import("./run.js");
    const { renderTerminal } = await import("./views/terminal.js");
    const { skillPaths: paths, root, waivers, base } = this;
    const report = await scan({ paths, root, waivers, base, threshold });

    for (const warning of report.warnings) this.warn(`warning: ${escapeTerminal(warning, { oneLine: true })}`);
    this.print(
      this.json ? printableJson(report) : renderTerminal(report, { ...terminalStyle(process.stdout), all: this.all }),
    );
    await writeScanFiles(report, { svg: this.svg, sarif: this.sarif, json: this.jsonOut });
    const failing = failOn ? countAtOrAbove(report, failOn) : 0;
    if (failing === 0) return 0;
    this.warn(
      `--fail-on ${failOn}: ${plural(failing, base === undefined ? "finding" : "new finding")} at or above it.`,
    );
    return 2;
  }
}
