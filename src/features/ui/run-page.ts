// Draws a saved run, or one that still goes on, for the page.
import type { Review } from "../../compare/review/types.js";
import { computeVerdict } from "../../compare/verdict.js";
import { fullName } from "../../core/baseline.js";
import type { Run } from "../../core/run.js";
import { undrawnChanges } from "../../engine/accept/undrawn-changes.js";
import { groupBy } from "../../platform/group-by.js";
import { formatDuration, plural } from "../../platform/text.js";
import { wholeLines } from "../../report/action-lines.js";
import type { CaseView } from "../../report/case-view.js";
import { type CheckView, loadCheckView } from "../../report/check-view.js";
import { pageData } from "../../report/html/index.js";
import type { Page } from "../../report/html/view-types.js";
import { isRunning } from "../../store/running.js";
import { readRun } from "../../store/runs.js";
import type { RunPage, ShownCase } from "./api-types.js";
import { folderOfRun, stampOfRun } from "./saved-runs.js";
import { standingOf } from "./standing.js";

export interface ViewedRun {
  view: CheckView;
  stamp: string;
  progress?: RunPage["progress"];
}

export async function viewRun(root: string, id: string): Promise<ViewedRun> {
  const folder = folderOfRun(root, id);
  // The stamp is taken first, so a run that changes while it is read can only look older than it is.
  const [stamp, goesOn] = [stampOfRun(folder), isRunning(folder)];
  const run = readRun(folder);
  if (!goesOn) return { view: await loadCheckView(computeVerdict(run), { root }), stamp };
  const cases = run.cases.filter(({ trials }) => trials.length > 0);
  const progress = { done: cases.length, cases: run.cases.length };
  return { view: await viewSoFar({ ...run, cases, stopped: undefined }, run.cases.length, root), stamp, progress };
}

/** The cases that have ended say nothing of the others, so there is no verdict yet. */
async function viewSoFar(run: Run, planned: number, root: string): Promise<CheckView> {
  const view = await loadCheckView(computeVerdict(run), { root });
  const headline = `Running: ${run.cases.length} of ${plural(planned, "case")} so far`;
  const facts = view.facts.filter((fact) => fact !== formatDuration(run.duration_ms));
  return { ...view, headline, facts, tone: "plain", notices: [], nextSteps: [] };
}

type Told = Pick<ShownCase, "name" | "changes" | "acts_the_same"> & { verdict: CaseView };

/** Draws runs' pages. It keeps the last run's analysis, since a decision changes only where its cases stand. */
export function runPages(
  root: string,
  onView?: (id: string, viewed: ViewedRun) => void,
): (id: string) => Promise<RunPage> {
  let last: (ViewedRun & { id: string; page: Page; told: Told[] }) | undefined;
  return async (id) => {
    let drawn = last;
    if (drawn?.id !== id || drawn.stamp !== stampOfRun(folderOfRun(root, id))) {
      const viewed = await viewRun(root, id);
      onView?.(id, viewed);
      last = drawn = { ...viewed, id, page: pageData(viewed.view), told: describeCases(viewed.view) };
    }
    const { view, told, ...rest } = drawn;
    const cases = told.map(({ verdict, ...one }) => ({ ...one, ...standingOf(root, view.run, verdict) }));
    return { ...rest, cases };
  };
}

/** All that accepting each case would cover, with no value left out. */
function describeCases({ review, cases }: CheckView): Told[] {
  const lines = groupBy(changesIn(review), ({ name }) => name);
  const summaries = new Map(review.cases.map(({ name, summary }) => [name, summary]));
  return cases.map((one) => {
    const name = fullName(one.run);
    const effects = (lines.get(name) ?? []).map(({ text }) => text);
    const told = effects.length > 0 ? effects : [summaries.get(name) ?? (one.summary || one.outcome)];
    const undrawn = undrawnChanges(one);
    const changes = [...new Set([...told, ...undrawn.map(({ text }) => text)])];
    const acts_the_same = effects.length === 0 && undrawn.every(({ kind }) => kind === "loosening");
    return { verdict: one, name, changes, acts_the_same };
  });
}

function changesIn({ failures, problems, actions }: Review): { name: string; text: string }[] {
  return [
    ...failures.flatMap((group) => group.cases.map(({ name }) => ({ name, text: `${group.name} fails` }))),
    ...problems.flatMap(({ title, cases }) => cases.map(({ name }) => ({ name, text: title }))),
    ...actions.flatMap((group) =>
      group.cases.flatMap((one) =>
        [`${group.name}: ${one.text}`, ...wholeLines(one)].map((text) => ({ name: one.name, text })),
      ),
    ),
  ];
}
