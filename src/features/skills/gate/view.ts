import { ownCommand } from "../../../platform/own-command.js";
import { plural, shellQuote, truncate } from "../../../platform/text.js";
import { type Content, command, type ListItem, list, notice, paragraph, section } from "../../../report/document.js";
import type { Outcome } from "../trial/outcome.js";
import { describeAgent, describeRun, runNotices } from "../trial/run-wording.js";
import type { Measure } from "./decide.js";
import { type CheckedCase, type CheckReport, checkExitCode } from "./report.js";
import type { Saved } from "./save.js";

const MOST_CASES_SHOWN = 20;

/** `figures` are the command's own, such as the rates of firing. */
export function checkOutcome(report: CheckReport, figures?: Content): Outcome {
  const { subject, cases, run, verdict, edit } = report;
  const headline = headlineOf(report);
  const exitCode = checkExitCode(report);
  const withOutcome = (outcome: CheckedCase["outcome"]): ListItem[] =>
    cases.filter((one) => one.outcome === outcome).map((one) => caseItem(one, report));
  const source = report.base === undefined ? report.file : `${report.file} as of ${report.base}`;
  const content = [
    paragraph({ text: `Checked ${subject.path} against ${source}`, strong: true }),
    paragraph(describeAgent(report.agent)),
    report.overrides.map((text) => notice("note:", "plain", `${text}.`)),
    section("Got worse", [firstOf(withOutcome("regression")), overallLosses(report)]),
    section(
      verdict === "none" ? "Not decided" : "Looked worse, and was not tried further",
      firstOf(withOutcome("undecided")),
    ),
    section("Changed with no reason given", firstOf(report.unaccepted)),
    section("Edit", edit && { kind: "diff", text: edit }),
    figures,
    report.reason !== undefined && notice("Accepted:", "info", report.reason),
    report.cautions.map((text) => notice("warning:", "warn", text)),
    runNotices(run),
    paragraph(describeRun(run)),
    { kind: "verdict", label: LABELS[verdict], tone: TONES[verdict], text: `${headline}.` } as const,
    exitCode === 1 &&
      command(
        `If this is intended, record it${report.missed_thresholds.length > 0 ? " with a new threshold" : ""}`,
        acceptCommand(report),
      ),
  ];
  const title = `${subject.name}: skills ${report.kind} on ${report.agent.title}`;
  return { title, headline, exitCode, content, json: report, costUsd: run.cost_usd };
}

const LABELS = { pass: "PASS ", regression: "FAIL ", unaccepted: "FAIL ", none: "NO VERDICT " };
const TONES = { pass: "good", regression: "bad", unaccepted: "bad", none: "fault" } as const;

function headlineOf({ verdict, subject: { name }, cases, kind, overall, missed_thresholds }: CheckReport): string {
  const all = plural(cases.length, kind === "ab" ? "task" : "prompt");
  if (verdict === "pass") return `${name} did no worse on ${all}`;
  if (verdict === "none") return `The check of ${name} lacks trials`;
  if (verdict === "unaccepted") return `The branch changed how ${name} is checked`;
  const isWorse = overall.some(({ regressed }) => regressed) || cases.some(({ worse }) => worse.length > 0);
  if (!isWorse) return `${name} missed ${plural(missed_thresholds.length, "threshold")}`;
  const lost = [
    ...cases.flatMap(({ worse }) => worse),
    ...overall.flatMap((test) => (test.regressed ? test.measure : [])),
  ];
  if (kind === "trigger") return `${name} gets more of its prompts wrong`;
  return lost.includes("fired") ? `${name} fires less often on its tasks` : `Fewer tasks pass with ${name}`;
}

function verbOf(measure: Measure, kind: string): string {
  return measure === "passed" && kind === "trigger" ? "was right in" : measure;
}

function caseItem({ name, outcome, recorded, now }: CheckedCase, { kind }: CheckReport): ListItem {
  const measures: Measure[] = recorded.fired === undefined ? ["passed"] : ["passed", "fired"];
  const counts = measures.map(
    (measure) => `${verbOf(measure, kind)} ${recorded[measure]}/${recorded.trials}, now ${now[measure]}/${now.trials}`,
  );
  const mark =
    outcome === "regression" ? ({ text: "✗", tone: "bad" } as const) : ({ text: "?", tone: "warn" } as const);
  return { mark, text: truncate(name, 300), details: [counts.join("; ")] };
}

function overallLosses({ overall, kind }: CheckReport): Content {
  return overall
    .filter(({ regressed }) => regressed)
    .map(({ measure, passed, expected, cases, p_value }) =>
      paragraph(
        `Over all ${cases} cases it ${verbOf(measure, kind)} ${plural(passed, "trial")}, where the record leads one to expect ` +
          `${Math.round(expected * 10) / 10} (p = ${p_value.toPrecision(2)}).`,
      ),
    );
}

function firstOf(items: readonly (string | ListItem)[]): Content {
  const more = items.length - MOST_CASES_SHOWN;
  return [list(items.slice(0, MOST_CASES_SHOWN)), more > 0 && paragraph(`… and ${more} more, which --json lists.`)];
}

function acceptCommand({ kind, subject, agent }: CheckReport): string {
  const named =
    subject.kind === "file" ? `--file ${shellQuote(`${subject.name}=${subject.path}`)}` : shellQuote(subject.path);
  return `${ownCommand()} skills ${kind} ${named} --agent ${agent.name} --record --reason "WHY"`;
}

const SAVED_TEXTS: Record<Saved["written"], string> = {
  created: "was written. Commit it.",
  updated: "was updated. Commit it.",
  unchanged: "fits these results, and was left as it is. --force writes it anyway.",
  incomplete: "was not written, since trials are missing. Finish the run with --resume.",
};

/** Adds what `--record` did to the outcome of its run. */
export function withSaved(outcome: Outcome, saved: Saved | undefined): Outcome {
  if (!saved) return outcome;
  const isMissing = saved.written === "incomplete";
  const line = notice(
    isMissing ? "error:" : "Record:",
    isMissing ? "fault" : "info",
    `${saved.file} ${SAVED_TEXTS[saved.written]}`,
  );
  return {
    ...outcome,
    exitCode: isMissing ? Math.max(2, outcome.exitCode) : outcome.exitCode,
    content: [outcome.content, line],
    json: { ...outcome.json, record: saved },
  };
}
