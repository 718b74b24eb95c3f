import type { Review } from "../../compare/review/types.js";
import type { CaseVerdict, Run } from "../../core/run.js";
import { plural } from "../../platform/text.js";
import { type CaseView, loadCaseView } from "../case-view.js";
import type { CheckView, ViewOptions } from "../check-view.js";
import { htmlReportCommand } from "../next-steps.js";
import { type Outline, outline } from "../outline.js";
import { hasTotals } from "../review-totals.js";
import { countsAsPassed, tally } from "../wording.js";
import { clip, commandText, finish, indent, narrower, paragraphs, wrap } from "./layout.js";
import { type PanelStyle, panelBody, panelHeading, recordAgainLines, waysOnLines } from "./panel.js";
import { changeLines, failureLines, totalLines } from "./review.js";
import { caseTable, foldRows, isPlain, isPlainMiss, type Row, rowOf } from "./rows.js";
import { paint, type TerminalStyle } from "./style.js";
import { summaryLines } from "./summary.js";
import { tableLines } from "./table.js";
import { isCutInBrief } from "./trace-diff.js";

export interface TerminalOptions extends TerminalStyle, ViewOptions {
  /** False leaves out the errors that belong to no case, for a caller that prints them to stderr. */
  problems?: boolean;
}

/** In a run of more cases than this, those that need no look share a row. */
const MAX_UNFOLDED = 40;
/** So do more cases than this that act as before. */
const MAX_UNFOLDED_SAME = 8;
/** This limits the panels of cases that don't fail the run. A case that does is never left out. */
const MAX_OPTIONAL_PANELS = 20;

/**
 * A table for each suite, a panel for each case that needs a look of its own, the other changes by cause, then the counts
 * and what to type next.
 */
export function renderTerminal(view: CheckView, options: TerminalOptions): string {
  const { mode } = view.run;
  const style = { ...options, full: options.panels };
  const plan = outline(view);
  const isLarge = view.cases.length > MAX_UNFOLDED;
  const foldsSame = view.cases.filter(plan.actsTheSame).length > MAX_UNFOLDED_SAME;
  // One edit makes every case miss its recording, and their rows would all say just that.
  const foldsMisses = isLarge && view.cases.filter(isPlainMiss).length > MAX_UNFOLDED_SAME;
  const folds = ({ plain, isSame, isMiss }: Row): boolean =>
    (plain && (isLarge || (isSame && foldsSame))) || (isMiss && foldsMisses);
  const tables = [...view.suites].map(([name, cases]) => {
    const rows = cases.map((one) => rowOf(one, mode, plan));
    const table = caseTable(foldRows(rows, folds), mode);
    return [suiteHeading(name, cases, mode, style), ...indent(tableLines(table, narrower(style, 2)), 2)];
  });
  const { blocks, shown } = panelsOf(view, plan, style);
  const review = style.full ? sharedPart(view.review) : plan.rest(shown, isCutInBrief);
  // Full panels are long, so there the groups come last, where they stay on the screen.
  const brief = { ...style, full: false };
  const failures = failureLines(review, brief);
  return finish(
    style,
    paragraphs([
      ...tables,
      ...(style.full ? [...blocks, failures] : [failures, ...blocks]),
      changeLines(review, brief, plan.standing),
      hasTotals(view) ? totalLines(review, brief) : [],
      summaryLines(view, style),
    ]),
  );
}

/** What several cases have in common, which their own panels can't show. */
function sharedPart(review: Review): Review {
  const isShared = ({ cases }: { cases: unknown[] }): boolean => cases.length > 1;
  return {
    ...review,
    failures: review.failures.filter(isShared),
    problems: review.problems.filter(isShared),
    actions: review.actions.filter(isShared),
    edits: review.edits.filter(isShared),
    wording: { cases: [], within_noise: 0, samples: [] },
    cases: [],
  };
}

/** One case's full panel. */
export async function renderCase(verdict: CaseVerdict, options: TerminalOptions): Promise<string> {
  const style = { ...options, full: options.panels ?? true };
  const view = await loadCaseView(verdict);
  const body = paragraphs([panelBody(view, style), waysOnLines([view], style), recordAgainLines([view], style)]);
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

/** Cases with equal panels share one. `shown` has each case as its panel draws it. */
function panelsOf(
  { run, cases }: CheckView,
  plan: Outline,
  style: PanelStyle,
): { blocks: string[][]; shown: CaseView[] } {
  const panels = new Map<unknown, Panel>();
  let [optional, omitted] = [0, 0];
  for (const whole of cases) {
    const outcome = whole.displayOutcome;
    const single = style.full ? whole : outcome === "skipped" || isPlain(whole) ? undefined : plan.single(whole);
    if (!single) continue;
    // Under `record`, the review's groups alone compare with the old baseline.
    const one =
      run.mode === "record"
        ? { ...single, lead: "", diff: undefined, requestDiff: single.isHeld ? single.requestDiff : undefined }
        : single;
    const body = panelBody(one, style);
    const key = style.full ? one : [outcome, ...body].join("\n");
    const known = panels.get(key);
    const isOptional = !style.full && !one.regressed && countsAsPassed(outcome);
    if (known) known.alike.push(one);
    else if (body.length === 0) continue;
    else if (isOptional && optional++ >= MAX_OPTIONAL_PANELS) omitted++;
    else panels.set(key, { first: one, body, alike: [] });
  }
  const shown = [...panels.values()].flatMap(({ first, alike }) => [first, ...alike]);
  // With only one miss, the report already ends with its command.
  const hasManyMisses = [...panels.values()].filter(({ first }) => first.miss !== undefined).length > 1;
  const blocks = [...panels.values()].map(({ first, body, alike }) => [
    panelHeading(first, style),
    ...paragraphs([body, alikeLines(alike, style), hasManyMisses ? recordAgainLines([first, ...alike], style) : []]),
  ]);
  blocks.push(waysOnLines(shown, style));
  if (omitted === 0) return { blocks, shown };
  const command = commandText(htmlReportCommand(style.root), style);
  return { blocks: [...blocks, [`For the diffs of ${plural(omitted, "more case")}:`, `  ${command}`]], shown };
}

function alikeLines(cases: CaseView[], style: TerminalStyle): string[] {
  if (cases.length === 0) return [];
  const text = `The same in ${plural(cases.length, "more case")}: ${cases.map(({ name }) => name).join(", ")}`;
  return indent(wrap(text, style.width - 2, 4), 2);
}
