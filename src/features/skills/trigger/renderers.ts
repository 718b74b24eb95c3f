import type { Run } from "../../../core/run.js";
import { ownCommand } from "../../../platform/own-command.js";
import { percent, plural, shellQuote } from "../../../platform/text.js";
import {
  type Content,
  command,
  type ListItem,
  list,
  notice,
  paragraph,
  section,
  type Text,
  table,
} from "../../../report/document.js";
import type { RunView } from "../../../report/formats.js";
import { checkReport } from "../gate/report.js";
import { checkOutcome } from "../gate/view.js";
import { aboutOf } from "../trial/about.js";
import { type Outcome, viewOf } from "../trial/outcome.js";
import { exitCodeFor } from "../trial/run-facts.js";
import { describeAgent, describeRun, runNotices } from "../trial/run-wording.js";
import type { FiringRate } from "./rates.js";
import { type PromptResult, type TriggerReport, triggerReport, triggerSampler } from "./report.js";

export function triggerOutcome(run: Run, folder: string): Outcome {
  const report = triggerReport(run, folder);
  const { standard, thresholds = {} } = aboutOf(run);
  const { skill, should_trigger, should_not_trigger, missed_thresholds: missed } = report;
  if (standard) {
    const checked = checkReport(run, { folder, standard, sampler: triggerSampler(skill.name) }, missed);
    const outcome = checkOutcome(checked, rates(report));
    return { ...outcome, json: { ...checked, should_trigger, should_not_trigger } };
  }
  const hasThresholds = Object.values(thresholds).some((threshold) => threshold !== undefined);
  // A rate that leaves prompts out can't show that a threshold was met.
  const isUnknown = hasThresholds && report.prompts.some(({ trials }) => trials === 0);
  const exitCode = exitCodeFor(report.run) ?? (isUnknown ? 2 : missed.length > 0 ? 1 : 0);
  return {
    title: `Does ${skill.name} fire when it should?`,
    headline: `${skill.name} fires on ${percent(should_trigger.rate)} of its prompts, and ${percent(should_not_trigger.rate)} of the near misses`,
    exitCode,
    tone: exitCode === 0 && !hasThresholds ? "info" : undefined,
    content: [
      triggerDocument(report),
      isUnknown &&
        notice(
          "error:",
          "fault",
          "Some prompts have no scored trial, so the thresholds can't be judged. --resume runs them.",
        ),
    ],
    json: report,
    costUsd: report.run.cost_usd,
  };
}

function rates(report: TriggerReport): Content {
  const rows = [
    rateRow("When it should", report.should_trigger),
    rateRow("When it should not", report.should_not_trigger),
  ];
  return [
    table({ head: ["", "Fired", "Rate", "95% interval"], rows }),
    report.missed_thresholds.map((text) => notice("Missed:", "bad", text)),
  ];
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
    rates(report),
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
export const runView: RunView = (run, options) => viewOf(triggerOutcome(run, options.folder), options);
