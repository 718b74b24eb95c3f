import { figuresDelta } from "../../compare/baselines.js";
import { fullName } from "../../core/baseline.js";
import { groupBy } from "../../platform/group-by.js";
import { plural } from "../../platform/text.js";
import {
  clip,
  faintLines,
  finish,
  indent,
  narrower,
  paragraphs,
  textLines,
  titled,
  wrap,
} from "../../report/terminal/layout.js";
import { reviewLines } from "../../report/terminal/review.js";
import { type Ink, paint, type TerminalStyle } from "../../report/terminal/style.js";
import { divergenceLines, traceDiffLines } from "../../report/terminal/trace-diff.js";
import type { BaselinesDiff, CaseChange } from "./types.js";
import { changeAsJson, describeFigures, describeRest } from "./wording.js";

const STATUSES: Record<CaseChange["status"], { mark: string; ink: Ink }> = {
  changed: { mark: "~", ink: "yellow" },
  added: { mark: "+", ink: "green" },
  removed: { mark: "-", ink: "red" },
  unreadable: { mark: "!", ink: "red" },
};

/** One baseline that differs is shown in full, and several by cause and effect. The counts come last. */
export function renderBaselinesDiff(diff: BaselinesDiff, style: TerminalStyle): string {
  const { cases, review } = diff;
  const counts = wrap(describeCounts(diff), style.width);
  if (cases.length <= 1) return finish(style, paragraphs([...cases.map((one) => panelLines(one, style)), counts]));
  const hint = faintLines("Add SUITE and CASE to see one case in full.", style);
  const files = titled(style, "Baselines", fileLines(diff, narrower(style, 2)));
  return finish(style, paragraphs([reviewLines(review, { ...style, full: true }), files, [...counts, ...hint]]));
}

function panelLines(one: CaseChange, style: TerminalStyle): string[] {
  const inner = narrower(style, 2);
  const { mark, ink } = STATUSES[one.status];
  return [
    `${paint(style, `${mark} ${one.status}`, ink, "bold")}  ${paint(style, clip(fullName(one), style.width - 14), "bold")}`,
    ...indent(paragraphs([changeLines(one, inner), figureLines(one, inner)]), 2),
  ];
}

/** What a review doesn't say: the files that came and went, and their verdicts and settings. Each stands once. */
function fileLines({ cases, review }: BaselinesDiff, style: TerminalStyle): string[] {
  const reviewed = new Set(review.cases.map(({ name }) => name));
  const facts = cases.flatMap((one) => {
    const name = fullName(one);
    const isHidden = one.change?.diff.first_divergence !== undefined && !reviewed.has(name);
    const texts = [
      ...(one.status === "added" || one.status === "removed" ? [one.status] : []),
      ...(isHidden ? ["differs only where that is ignored or varied before"] : []),
      ...describeRest(one, { withReason: !reviewed.has(name) }),
    ];
    return texts.map((text) => ({ name, text }));
  });
  return [...groupBy(facts, ({ text }) => text)].flatMap(([text, alike]) =>
    textLines(`${alike.map(({ name }) => name).join(", ")}: ${text}`, style, alike.length + 12),
  );
}

/** The first divergence, the verdicts that changed, then every difference of the traces. */
export function changeLines(one: CaseChange, style: TerminalStyle): string[] {
  const diff = one.change?.diff.first_divergence === undefined ? undefined : one.change.diff;
  const rest = describeRest(one).flatMap((line) => wrap(line, style.width));
  if (!diff) return rest;
  return paragraphs([[...divergenceLines(diff, style), ...rest], traceDiffLines(diff, { ...style, full: true })]);
}

function figureLines({ before, after, problem }: CaseChange, style: TerminalStyle): string[] {
  if (!after || problem) return [];
  return faintLines(describeFigures(after, before && figuresDelta(before, after)), style);
}

function describeCounts({ from, to, cases, unchanged }: BaselinesDiff): string {
  if (cases.length === 0) return `No difference between ${from} and ${to}, in ${plural(unchanged, "baseline")}.`;
  const counts = Object.keys(STATUSES).flatMap((status) => {
    const count = cases.filter((one) => one.status === status).length;
    return count > 0 ? [`${count} ${status}`] : [];
  });
  return `From ${from} to ${to}: ${[...counts, `${unchanged} unchanged`].join(", ")}.`;
}

export function baselinesDiffAsJson(diff: BaselinesDiff): object {
  return { format_version: 1, ...diff, cases: diff.cases.map(changeAsJson) };
}
