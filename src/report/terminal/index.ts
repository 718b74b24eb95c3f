import { fullName } from "../../core/baseline.js";
import type { CaseVerdict, Outcome, Run, RunVerdict } from "../../core/run.js";
import { plural } from "../../platform/text.js";
import { escapeTerminal } from "../escape/terminal.js";
import { htmlReportCommand } from "../next-steps.js";
import { countsAsPassed, describeTally, groupBySuite, wantsDiff } from "../wording.js";
import { type CaseDiff, loadCaseDiff } from "./case-diff.js";
import { clip, finish, indent, narrower, paragraphs, wrap } from "./layout.js";
import { type PanelStyle, panelBody, panelHeading, recordAgainLines } from "./panel.js";
import { caseTable, foldRows, isPlain, rowOf, shownOutcome } from "./rows.js";
import { paint, type TerminalStyle } from "./style.js";
import { summaryLines } from "./summary.js";
import { tableLines } from "./table.js";

export { terminalStyle } from "./style.js";

export interface TerminalOptions extends TerminalStyle {
  /** False leaves out the errors that belong to no case, for a caller that prints them to stderr. */
  problems?: boolean;
  /** A full panel for every case, as `review` shows. */
  panels?: boolean;
  /** `--root`, for the commands that the report suggests. */
  root?: string;
}

/** In a run of more cases, those that need no look share a row. */
const MAX_UNFOLDED = 40;
/** Panels of cases that don't fail the run. One that does always gets its panel. */
const MAX_OPTIONAL_PANELS = 20;

type Diffs = Map<CaseVerdict, CaseDiff>;

/** A table for each suite, a panel for each case that needs a look, then the counts and what to type next. */
export async function renderTerminal(verdict: RunVerdict, options: TerminalOptions): Promise<string> {
  const { mode } = verdict.run;
  const style: PanelStyle = { ...options, full: options.panels };
  const diffs: Diffs = new Map();
  for (const one of verdict.cases) {
    const isWanted = mode === "record" ? one.run.written === "updated" : wantsDiff(one) || one.shown?.replay?.miss;
    if (isWanted || options.panels) diffs.set(one, await loadCaseDiff(one));
  }
  const tables = [...groupBySuite(verdict.cases)].map(([name, cases]) => {
    const rows = cases.map((one) => rowOf(one, diffs.get(one), mode));
    const shown = verdict.cases.length > MAX_UNFOLDED ? foldRows(rows) : rows;
    return [
      suiteHeading(name, cases, mode, style),
      ...indent(tableLines(caseTable(shown, mode), narrower(style, 2)), 2),
    ];
  });
  const panels = panelsOf(verdict, diffs, style);
  return finish(style, paragraphs([...tables, ...panels, summaryLines(verdict, style, options)]));
}

/** One case's full panel. */
export async function renderCase(verdict: CaseVerdict, options: TerminalOptions): Promise<string> {
  const style = { ...options, full: options.panels ?? true };
  const body = panelBody(verdict, await loadCaseDiff(verdict), style);
  return finish(style, [
    panelHeading(verdict, verdict.outcome, style),
    ...paragraphs([body, recordAgainLines([verdict], style)]),
  ]);
}

function suiteHeading(name: string, cases: CaseVerdict[], mode: Run["mode"], style: TerminalStyle): string {
  const passed = cases.filter((one) => countsAsPassed(shownOutcome(one, mode))).length;
  const written = cases.filter(({ run }) => run.written === "created" || run.written === "updated").length;
  const counts = mode === "record" ? `${passed}/${cases.length} passed, ${written} written` : describeTally(cases);
  const isBad = mode !== "record" && cases.some(({ regressed }) => regressed);
  const title = clip(name, Math.max(10, style.width - counts.length - 3));
  return `${paint(style, title, "bold")} ${paint(style, `(${counts})`, isBad ? "red" : "dim")}`;
}

type Panel = { verdict: CaseVerdict; outcome: Outcome; body: string[]; alike: CaseVerdict[] };

/** One edit to a prompt changes every case alike, and is shown once. */
function panelsOf({ run, cases }: RunVerdict, diffs: Diffs, style: PanelStyle): string[][] {
  const panels = new Map<unknown, Panel>();
  let [optional, omitted] = [0, 0];
  for (const verdict of cases) {
    const outcome = shownOutcome(verdict, run.mode);
    if (!style.full && (outcome === "skipped" || isPlain(verdict, outcome))) continue;
    const body =
      run.mode === "record"
        ? panelBody({ ...verdict, summary: "" }, {}, style)
        : panelBody(verdict, diffs.get(verdict) ?? {}, style);
    const key = style.full ? verdict : [outcome, ...body].join("\n");
    const known = panels.get(key);
    const isOptional = !style.full && !verdict.regressed && countsAsPassed(outcome);
    if (known) known.alike.push(verdict);
    else if (body.length === 0) continue;
    else if (isOptional && optional++ >= MAX_OPTIONAL_PANELS) omitted++;
    else panels.set(key, { verdict, outcome, body, alike: [] });
  }
  // With one such panel, the report already ends with its command.
  const hasManyMisses = [...panels.values()].filter(({ verdict }) => verdict.shown?.replay?.miss).length > 1;
  const blocks = [...panels.values()].map(({ verdict, outcome, body, alike }) => [
    panelHeading(verdict, outcome, style),
    ...paragraphs([body, alikeLines(alike, style), hasManyMisses ? recordAgainLines([verdict, ...alike], style) : []]),
  ]);
  if (omitted === 0) return blocks;
  const command = paint(style, escapeTerminal(htmlReportCommand(style.root), { oneLine: true }), "cyan");
  return [...blocks, [`For the diffs of ${plural(omitted, "more case")}:`, `  ${command}`]];
}

function alikeLines(cases: CaseVerdict[], style: TerminalStyle): string[] {
  if (cases.length === 0) return [];
  const text = `The same in ${plural(cases.length, "more case")}: ${cases.map(({ run }) => fullName(run)).join(", ")}`;
  return indent(wrap(text, style.width - 2, 4), 2);
}
