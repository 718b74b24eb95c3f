import { FIGURES, type Figures } from "../../compare/baselines.js";
import type { Review } from "../../compare/review/types.js";
import { fullName } from "../../core/baseline.js";
import { plural } from "../../platform/text.js";
import { commitLine } from "../../report/terminal/commit.js";
import { clip, faintLines, finish, indent, narrower, paragraphs, titled, wrap } from "../../report/terminal/layout.js";
import { paint, type TerminalStyle } from "../../report/terminal/style.js";
import { changeLines } from "./diff-view.js";
import type { CaseChange, History, HistoryEntry } from "./types.js";
import { changeAsJson, describeFigures, describeRest, FIGURE_NAMES, formatFigure } from "./wording.js";

const BARS = "▁▂▃▄▅▆▇█";
const MOST_BARS = 40;
const MOST_GROUPS = 8;
const MOST_NAMES = 3;

type HistoryStyle = TerminalStyle & { patch?: boolean };

/** Each commit, newest first, then the trends. */
export function renderHistory(history: History, style: HistoryStyle): string {
  const { suite_name, case_name, entries, omitted, shallow } = history;
  const name = case_name === null ? suite_name : `${suite_name}/${case_name}`;
  const notes = [
    `${plural(entries.length + omitted, "commit")} changed ${name}${omitted > 0 ? `; ${omitted} older not shown` : ""}.`,
    ...(shallow ? ["This clone is shallow, so older commits are missing. Run 'git fetch --unshallow'."] : []),
  ];
  return finish(
    style,
    paragraphs([
      ...entries.map((entry) => entryLines(entry, case_name === null, style)),
      trendLines(entries, style),
      notes.flatMap((note) => wrap(note, style.width)),
    ]),
  );
}

function entryLines(entry: HistoryEntry, isSuite: boolean, outer: HistoryStyle): string[] {
  const style = narrower(outer, 2);
  const { commit, changes, changed, figures, moved_from, review } = entry;
  const isByCause =
    !outer.patch &&
    review.actions.length + review.edits.length + review.problems.length + review.wording.cases.length > 0;
  const reviewed = new Set(review.cases.map(({ name }) => name));
  const facts = [
    ...(moved_from === undefined ? [] : [`moved from ${moved_from}`]),
    ...(commit.parents.length > 1 ? [changes.length > 0 ? "a merge, compared with its first parent" : "a merge"] : []),
  ];
  const totals =
    figures && `${isSuite ? `${plural(entry.cases, "case")} · ` : ""}${describeFigures(figures, entry.delta)}`;
  const lines = [
    ...facts.flatMap((fact) => wrap(fact, style.width)),
    ...(isByCause ? causeLines(review, isSuite, style) : []),
    ...changes.flatMap((one) => caseLines(one, isSuite, isByCause && reviewed.has(fullName(one)), style)),
    ...(changes.length < changed &&
    (!isByCause || review.cases.length < changed || review.counts.added + review.counts.removed > 0)
      ? [`… ${plural(changed - changes.length, "more case")}`]
      : []),
    ...(totals ? faintLines(totals, style) : []),
  ];
  return [commitLine(commit, outer), ...indent(lines, 2)];
}

/** A commit's effects and then its edits, a line each. */
function causeLines(review: Review, isSuite: boolean, style: HistoryStyle): string[] {
  const { headline, problems, actions, edits, wording } = review;
  const ownNames = new Map(review.cases.map(({ name, case_name }) => [name, case_name]));
  const line = (title: string, names: readonly string[]): string => {
    const cases =
      names.length > MOST_NAMES ? plural(names.length, "case") : names.map((name) => ownNames.get(name)).join(", ");
    return isSuite ? `${cases}: ${title}` : title;
  };
  const lines = [
    ...[...problems, ...actions].map((group) =>
      line(
        group.title + ("within_noise" in group && group.within_noise ? " (within the recorded noise)" : ""),
        group.cases.map(({ name }) => name),
      ),
    ),
    ...edits.map(({ title, cases }) => line(title, cases)),
    ...(wording.cases.length > 0 ? [line("reworded", wording.cases)] : []),
  ];
  const more = lines.length > MOST_GROUPS ? [`… ${plural(lines.length - MOST_GROUPS, "more change")}`] : [];
  const heading = isSuite && review.cases.length > 1 && headline ? [headline] : [];
  return [...heading, ...lines.slice(0, MOST_GROUPS), ...more].flatMap((text) => wrap(text, style.width, 3));
}

/** Of a case that `isExplained` by the lines of its commit, only its verdicts and settings are left to say. */
function caseLines(one: CaseChange, isNamed: boolean, isExplained: boolean, style: HistoryStyle): string[] {
  if (style.patch && one.change) {
    return isNamed
      ? [clip(`${one.case_name}:`, style.width), ...indent(changeLines(one, narrower(style, 2)), 2)]
      : changeLines(one, style);
  }
  const first =
    one.status === "added" || one.status === "removed"
      ? one.status
      : isExplained
        ? undefined
        : one.change?.diff.first_divergence;
  const lines = [...(first === undefined ? [] : [first]), ...describeRest(one)];
  return lines.flatMap((line) => wrap(isNamed ? `${one.case_name}: ${line}` : line, style.width, 3));
}

function seriesOf(entries: readonly HistoryEntry[], name: keyof Figures): number[] {
  return entries.flatMap(({ figures }) => figures?.[name] ?? []).reverse();
}

function trendLines(entries: readonly HistoryEntry[], style: TerminalStyle): string[] {
  const lines = FIGURES.flatMap((name) => {
    const values = seriesOf(entries, name);
    const [first = 0, last = 0] = [values[0], values.at(-1)];
    if (values.length < 2) return [];
    const share =
      first === 0 || first === last ? "" : ` (${last > first ? "+" : ""}${Math.round((last / first - 1) * 100)}%)`;
    const words = `${formatFigure(name, first)} → ${formatFigure(name, last)}${share}`;
    const bars = sparkline(values, Math.max(2, Math.min(MOST_BARS, style.width - 48)));
    return [`${FIGURE_NAMES[name].padEnd(6)}  ${paint(style, bars, "cyan")}  ${words}`];
  });
  return titled(style, "Trend, oldest to newest", lines);
}

/** Where values must share a bar, it shows their highest, so that no spike is lost. */
function sparkline(values: readonly number[], room: number): string {
  const count = Math.min(values.length, room);
  const edge = (bar: number): number => Math.floor((bar * values.length) / count);
  const peaks = Array.from({ length: count }, (_, bar) => Math.max(...values.slice(edge(bar), edge(bar + 1))));
  const [low, high] = [Math.min(...peaks), Math.max(...peaks)];
  return peaks.map((peak) => BARS[Math.round(((peak - low) / (high - low || 1)) * (BARS.length - 1))]).join("");
}

export function historyAsJson({ entries, ...history }: History): object {
  const commits = entries.map(
    ({ commit: { hash, ...commit }, moved_from, changes, review, cases, figures, delta }) => ({
      commit: hash,
      ...commit,
      moved_from: moved_from ?? null,
      changes: changes.map(changeAsJson),
      review,
      cases,
      totals: figures,
      delta,
    }),
  );
  const trend = Object.fromEntries(FIGURES.map((name) => [name, seriesOf(entries, name)]));
  return { format_version: 1, ...history, commits, trend };
}
