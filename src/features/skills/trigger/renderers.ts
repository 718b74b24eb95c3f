import { ownCommand } from "../../../platform/own-command.js";
import { percent, plural, shellQuote } from "../../../platform/text.js";
import {
  type Content,
  command,
  type ListItem,
  list,
  paragraph,
  section,
  type Text,
  table,
} from "../../../report/document.js";
import { type DocumentRenderers, documentRenderers } from "../../../report/document-renderers.js";
import type { RunView } from "../../../report/formats.js";
import type { TerminalStyle } from "../../../report/terminal/style.js";
import { exitCodeFor } from "../trial/run-facts.js";
import { describeAgent, describeRun, runNotices } from "../trial/run-wording.js";
import type { FiringRate } from "./rates.js";
import { type PromptResult, type TriggerReport, triggerReport } from "./report.js";

/** Returns the renderers for a run of `skills trigger`. */
export function triggerRenderers(report: TriggerReport, style: TerminalStyle): DocumentRenderers {
  const title = `Does ${report.skill.name} fire when it should?`;
  return documentRenderers({ title, content: triggerDocument(report), json: report }, style);
}

function triggerDocument(report: TriggerReport): Content {
  const { skill, rivals, prompts, run } = report;
  if (run.trials_scored === 0) return [runNotices(run), paragraph("No trial could be scored.")];
  const beside = rivals.length > 0 ? `, beside ${plural(rivals.length, "rival")}` : "";
  const wrong = (should: boolean): Content =>
    list(prompts.filter((one) => one.wrong && one.should_trigger === should).map((one) => wrongItem(one, skill.name)));
  const next = prompts.some((one) => one.wrong)
    ? [paragraph("Edit the description and run this again."), command("Prompts", report.prompts_file)]
    : command("To see whether it helps", `${ownCommand()} skills ab ${shellQuote(skill.path)}`);
  return [
    paragraph({ text: `Tried the skill ${skill.name} (${skill.path})${beside}`, strong: true }),
    paragraph(describeAgent(report.agent)),
    rivals.length > 0 && table({ head: ["Prompt", "Should", "Fired", "Taken by"], rows: prompts.map(promptRow) }),
    section("Did not fire when it should", wrong(true)),
    section("Fired when it should not", wrong(false)),
    table({
      head: ["", "Fired", "Rate", "95% interval"],
      rows: [
        rateRow("When it should", report.should_trigger),
        rateRow("When it should not", report.should_not_trigger),
      ],
    }),
    runNotices(run),
    paragraph(describeRun(run)),
    !run.stopped && next,
  ];
}

function promptRow({ prompt, should_trigger, fired, trials, wrong, taken_by }: PromptResult): Text[] {
  const loaded = taken_by.map((one) => (one.skill ?? "no skill") + (taken_by.length > 1 ? ` ×${one.trials}` : ""));
  const count: Text = { text: `${fired}/${trials}`, tone: wrong ? "bad" : "good" };
  return [prompt, should_trigger ? "yes" : "no", count, loaded.join(", ") || "-"];
}

function wrongItem({ prompt, fired, trials, taken_by }: PromptResult, name: string): ListItem {
  const rivals = taken_by.flatMap(({ skill }) => (skill === null || skill === name ? [] : [skill]));
  return {
    mark: { text: `✗ ${fired}/${trials}`, tone: "bad" },
    text: prompt,
    details: rivals.length > 0 ? [{ text: `taken by ${rivals.join(", ")}`, tone: "warn" }] : [],
  };
}

function rateRow(label: string, { fired, trials, rate, interval_95: interval }: FiringRate): Text[] {
  const range = interval ? `${percent(interval.low)} to ${percent(interval.high)}` : "-";
  return [label, `${fired}/${trials}`, { text: percent(rate), strong: true }, range];
}

/** This is how `report` shows a saved run of this kind. */
export const runView: RunView = (run, options) => {
  const report = triggerReport(run, options.folder);
  return { renderers: triggerRenderers(report, options), exitCode: exitCodeFor(report.run) ?? 0 };
};
