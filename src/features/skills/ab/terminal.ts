import { percent } from "../../../platform/percent.js";
import { type Cell, terminalTable } from "../../../report/tables.js";
import { finish, labelled, paragraphs, wrap } from "../../../report/terminal/layout.js";
import { type Ink, paint, type TerminalStyle } from "../../../report/terminal/style.js";
import { describeAgent, describeRun, troubleLines } from "../trial/run-wording.js";
import { type AbReport, describeSubject, type TrialResult } from "./report.js";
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
  type Tone,
  VERDICT_TONES,
} from "./wording.js";

const INKS: Record<Tone, Ink> = { good: "green", bad: "red", warn: "yellow", plain: "bold" };

/** With more trials, a cell has only their count. */
const MOST_MARKS = 10;

function cellOf(results: readonly TrialResult[]): Cell {
  const marks = results.length > MOST_MARKS ? "" : results.map(({ status }) => MARKS[status]).join("");
  return results.length === 0 ? "-" : `${describePasses(results)} ${marks}`;
}

/** The grid comes first, so that the verdict is what stays on the screen. */
export function renderAb(report: AbReport, style: TerminalStyle, page: string): string {
  const { run, tasks, arms } = report;
  if (run.trials_scored === 0) {
    return finish(style, [...troubleLines(run, style), "No trial could be scored, so there is no verdict."]);
  }
  const grid = tasks.map((task): Cell[] => [
    task.id,
    ...ARMS.map((arm) => cellOf(task[arm])),
    { text: remarkOn(report, task), ink: "dim" },
  ]);
  const armRows = ARMS.map((arm): Cell[] => [
    `${arm} (${describeArm(report, arm)})`,
    `${arms[arm].passed}/${arms[arm].trials}`,
    percent(arms[arm].rate),
    describeActivation(report, arm),
  ]);
  const changes = [...passComparisons(report), ...costComparisons(report)].map((one): Cell[] => [
    one.label,
    one.control,
    one.treatment,
    { text: one.change, ink: INKS[one.tone] },
    one.interval,
  ]);
  const title = wrap(`Tried ${describeSubject(report.subject)}`, style.width).map((row) => paint(style, row, "bold"));
  return finish(
    style,
    paragraphs([
      [...title, ...wrap(describeAgent(report.agent), style.width)],
      terminalTable(style, [["Task", "Baseline", "Treatment", "Sham", ""], ...grid]),
      terminalTable(style, [["Arm", "Passed", "Rate", "Skill used"], ...armRows]),
      changes.length > 0
        ? terminalTable(style, [["", "Control", "Treatment", "Change", "95% interval"], ...changes])
        : [],
      labelled(style, `${report.verdict} `, INKS[VERDICT_TONES[report.verdict]], report.reason),
      [...caveats(report).flatMap((line) => labelled(style, "note:", "dim", line)), ...troubleLines(run, style)],
      [describeRun(run), ...wrap(`Report: ${page}`, 1000)],
    ]),
  );
}
