import { ownCommand } from "../../../platform/own-command.js";
import { percent } from "../../../platform/percent.js";
import { plural, shellQuote } from "../../../platform/text.js";
import { type Cell, terminalTable } from "../../../report/tables.js";
import { finish, indent, labelled, narrower, paragraphs, titled, wrap } from "../../../report/terminal/layout.js";
import { paint, type TerminalStyle } from "../../../report/terminal/style.js";
import { describeAgent, describeRun, troubleLines } from "../trial/run-wording.js";
import type { FiringRate } from "./rates.js";
import type { PromptResult, TriggerReport } from "./report.js";

function rateRow(label: string, { fired, trials, rate, interval_95: interval }: FiringRate): Cell[] {
  const range = interval ? `${percent(interval.low)} to ${percent(interval.high)}` : "-";
  return [label, `${fired}/${trials}`, { text: percent(rate), ink: "bold" }, range];
}

function describeTakers({ taken_by }: PromptResult): string {
  const named = taken_by.map(({ skill, trials }) => (skill ?? "no skill") + (taken_by.length > 1 ? ` ×${trials}` : ""));
  return named.join(", ") || "-";
}

function wrongLines(report: TriggerReport, should: boolean, style: TerminalStyle): string[] {
  return report.prompts
    .filter((one) => one.wrong && one.should_trigger === should)
    .flatMap((one) => {
      const rivals = one.taken_by.flatMap(({ skill }) =>
        skill === null || skill === report.skill.name ? [] : [skill],
      );
      const taken = rivals.length > 0 ? wrap(`taken by ${rivals.join(", ")}`, style.width - 12) : [];
      return [
        ...labelled(narrower(style, 2), `✗ ${one.fired}/${one.trials}`, "red", one.prompt),
        ...indent(taken, 6).map((row) => paint(style, row, "yellow")),
      ];
    });
}

export function renderTrigger(report: TriggerReport, style: TerminalStyle): string {
  const { skill, rivals, prompts, run } = report;
  if (run.trials_scored === 0) return finish(style, [...troubleLines(run, style), "No trial could be scored."]);
  const beside = rivals.length > 0 ? `, beside ${plural(rivals.length, "rival")}` : "";
  const title = wrap(`Tried the skill ${skill.name} (${skill.path})${beside}`, style.width);
  const everyPrompt = prompts.map((one): Cell[] => [
    one.prompt,
    one.should_trigger ? "yes" : "no",
    { text: `${one.fired}/${one.trials}`, ink: one.wrong ? "red" : "green" },
    describeTakers(one),
  ]);
  const rates = [
    rateRow("When it should", report.should_trigger),
    rateRow("When it should not", report.should_not_trigger),
  ];
  const next = prompts.some(({ wrong }) => wrong)
    ? `Edit the description and run this again: the prompts are in ${report.prompts_file}.`
    : `To see whether it helps: ${ownCommand()} skills ab ${shellQuote(skill.path)}`;
  return finish(
    style,
    paragraphs([
      [...title.map((row) => paint(style, row, "bold")), ...wrap(describeAgent(report.agent), style.width)],
      rivals.length > 0 ? terminalTable(style, [["Prompt", "Should", "Fired", "Taken by"], ...everyPrompt]) : [],
      titled(style, "Did not fire when it should", wrongLines(report, true, style)),
      titled(style, "Fired when it should not", wrongLines(report, false, style)),
      terminalTable(style, [["", "Fired", "Rate", "95% interval"], ...rates]),
      troubleLines(run, style),
      [describeRun(run), ...(run.stopped ? [] : wrap(next, 1000))],
    ]),
  );
}
