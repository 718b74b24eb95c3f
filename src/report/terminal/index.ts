import type { CaseVerdict, Run } from "../../core/run.js";
import { plural } from "../../platform/text.js";
import { type CaseView, loadCaseView } from "../case-view.js";
import type { CheckView, ViewOptions } from "../check-view.js";
import { htmlReportCommand } from "../next-steps.js";
import { countsAsPassed, tally } from "../wording.js";
import { clip, commandText, finish, indent, narrower, paragraphs, wrap } from "./layout.js";
import { type PanelStyle, panelBody, panelHeading, recordAgainLines } from "./panel.js";
import { caseTable, foldRows, isPlain, rowOf } from "./rows.js";
import { paint, type TerminalStyle } from "./style.js";
import { summaryLines } from "./summary.js";
import { tableLines } from "./table.js";

export interface TerminalOptions extends TerminalStyle, ViewOptions {
  /** False leaves out the errors that belong to no case, for a caller that prints them to stderr. */
  problems?: boolean;
}

/** In a run of more cases than this, those that need no look share a row. */
const MAX_UNFOLDED = 40;
/** This limits the panels of cases that don't fail the run. A case that does always gets its panel. */
const MAX_OPTIONAL_PANELS = 20;

/** A table for each suite, a panel for each case that needs a look, then the counts and what to type next. */
export function renderTerminal(view: CheckView, options: TerminalOptions): string {
  const { mode } = view.run;
  const style = { ...options, full: options.panels };
  const tables = [...view.suites].map(([name, cases]) => {
    const rows = cases.map((one) => rowOf(one, mode));
    const table = caseTable(view.cases.length > MAX_UNFOLDED ? foldRows(rows) : rows, mode);
    return [suiteHeading(name, cases, mode, style), ...indent(tableLines(table, narrower(style, 2)), 2)];
  });
  return finish(style, paragraphs([...tables, ...panelsOf(view, style), summaryLines(view, style)]));
}

/** One case's full panel. */
export async function renderCase(verdict: CaseVerdict, options: TerminalOptions): Promise<string> {
  const style = { ...options, full: options.panels ?? true };
  const view = await loadCaseView(verdict);
  const body = paragraphs([panelBody(view, style), recordAgainLines([view], style)]);
  return finish(style, [panelHeading(view, style), ...body]);
}

function suiteHeading(name: string, cases: CaseView[], mode: Run["mode"], style: TerminalStyle): string {
  const passed = cases.filter((one) => countsAsPassed(one.displayOutcome)).length;
  const written = cases.filter(({ run }) => run.written === "created" || run.written === "updated").length;
  const { regressed } = tally(cases);
  const counts = `${passed}/${cases.length} passed, ${mode === "record" ? `${written} written` : `${regressed} regressed`}`;
  const title = clip(name, Math.max(10, style.width - counts.length - 3));
  return `${paint(style, title, "bold")} ${paint(style, `(${counts})`, mode !== "record" && regressed > 0 ? "red" : "dim")}`;
}

type Panel = { first: CaseView; body: string[]; alike: CaseView[] };

/** One edit to a prompt changes many cases in the same way, so cases with equal panels share one. */
function panelsOf({ run, cases }: CheckView, style: PanelStyle): string[][] {
  const panels = new Map<unknown, Panel>();
  let [optional, omitted] = [0, 0];
  for (const one of cases) {
    const outcome = one.displayOutcome;
    if (!style.full && (outcome === "skipped" || isPlain(one))) continue;
    // `record` compares nothing with the old baseline.
    const shown =
      run.mode === "record"
        ? { ...one, lead: "", diff: undefined, requestDiff: one.isHeld ? one.requestDiff : undefined }
        : one;
    const body = panelBody(shown, style);
    const key = style.full ? one : [outcome, ...body].join("\n");
    const known = panels.get(key);
    const isOptional = !style.full && !one.regressed && countsAsPassed(outcome);
    if (known) known.alike.push(one);
    else if (body.length === 0) continue;
    else if (isOptional && optional++ >= MAX_OPTIONAL_PANELS) omitted++;
    else panels.set(key, { first: one, body, alike: [] });
  }
  // With only one miss, the report already ends with its command.
  const hasManyMisses = [...panels.values()].filter(({ first }) => first.miss !== undefined).length > 1;
  const blocks = [...panels.values()].map(({ first, body, alike }) => [
    panelHeading(first, style),
    ...paragraphs([body, alikeLines(alike, style), hasManyMisses ? recordAgainLines([first, ...alike], style) : []]),
  ]);
  if (omitted === 0) return blocks;
  const command = commandText(htmlReportCommand(style.root), style);
  return [...blocks, [`For the diffs of ${plural(omitted, "more case")}:`, `  ${command}`]];
}

function alikeLines(cases: CaseView[], style: TerminalStyle): string[] {
  if (cases.length === 0) return [];
  const text = `The same in ${plural(cases.length, "more case")}: ${cases.map(({ name }) => name).join(", ")}`;
  return indent(wrap(text, style.width - 2, 4), 2);
}
