import type { Run } from "../../../core/run.js";
import { percent } from "../../../platform/text.js";
import { type Content, command, notice, paragraph, type Text, table } from "../../../report/document.js";
import type { RunView } from "../../../report/formats.js";
import { checkReport } from "../gate/report.js";
import { checkOutcome } from "../gate/view.js";
import { aboutOf } from "../trial/about.js";
import { type Outcome, viewOf } from "../trial/outcome.js";
import { describeAgent, describeRun, runNotices } from "../trial/run-wording.js";
import { renderAbHtml } from "./html.js";
import { type AbReport, abExitCode, abReport, abSampler, describeSubject, type TrialResult } from "./report.js";
import { ARMS } from "./verdict.js";
import {
  caveats,
  costComparisons,
  describeActivation,
  describeArm,
  describePasses,
  MARKS,
  passComparisons,
  remarkOn,
  VERDICT_TONES,
} from "./wording.js";

/** With more trials than this, a cell has only their count. */
const MOST_MARKS = 10;

/** `page` is where the run's HTML report was saved. */
export function abOutcome(run: Run, folder: string, page?: string): Outcome {
  const { standard, subject } = aboutOf(run);
  if (standard) return checkOutcome(checkReport(run, { folder, standard, sampler: abSampler(subject) }));
  const report = abReport(run, folder);
  const exitCode = abExitCode(report);
  return {
    title: `Does ${subject.name} help?`,
    headline: `${subject.name}: ${exitCode > 1 ? "no verdict" : report.verdict}`,
    exitCode,
    tone: exitCode === 0 ? VERDICT_TONES[report.verdict] : undefined,
    content: abDocument(report, page),
    json: report,
    costUsd: report.run.cost_usd,
    // The page draws each interval, which no shared block can.
    html: () => renderAbHtml(report),
  };
}

/** The tasks come first, so that the verdict is what stays on the screen. */
function abDocument(report: AbReport, page: string | undefined): Content {
  const { run, tasks, arms, verdict } = report;
  if (run.trials_scored === 0) return [runNotices(run), paragraph("No trial could be scored, so there is no verdict.")];
  const tone = VERDICT_TONES[verdict];
  const taskRows = tasks.map((task): Text[] => [
    task.id,
    ...ARMS.map((arm) => cellOf(task[arm])),
    { text: remarkOn(report, task), tone: "plain" },
  ]);
  const armRows = ARMS.map((arm) => [
    `${arm} (${describeArm(report, arm)})`,
    `${arms[arm].passed}/${arms[arm].trials}`,
    percent(arms[arm].rate),
    describeActivation(report, arm),
  ]);
  const changeRows = [...passComparisons(report), ...costComparisons(report)].map((one): Text[] => [
    one.label,
    one.control,
    one.treatment,
    one.tone === "plain" ? { text: one.change, strong: true } : { text: one.change, tone: one.tone },
    one.interval,
  ]);
  return [
    paragraph({ text: `Tried ${describeSubject(report.subject)}`, strong: true }),
    paragraph(describeAgent(report.agent)),
    table({ head: ["Task", "Baseline", "Treatment", "Sham", ""], rows: taskRows, hasNotes: true }),
    table({ head: ["Arm", "Passed", "Rate", "Skill used"], rows: armRows }),
    table({ head: ["", "Control", "Treatment", "Change", "95% interval"], rows: changeRows }),
    { kind: "verdict", label: `${verdict} `, tone: tone === "plain" ? "info" : tone, text: report.reason },
    caveats(report).map((line) => notice("note:", "plain", line)),
    runNotices(run),
    paragraph(describeRun(run)),
    page && command("Report", page),
  ];
}

function cellOf(results: readonly TrialResult[]): string {
  const marks = results.length > MOST_MARKS ? "" : results.map(({ status }) => MARKS[status]).join("");
  return results.length === 0 ? "-" : `${describePasses(results)} ${marks}`;
}

/** This is how `report` shows a saved run of this kind. */
export const runView: RunView = (run, options) => viewOf(abOutcome(run, options.folder), options);
