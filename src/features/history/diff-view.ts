import { figuresDelta } from "../../compare/baselines.js";
import { fullName } from "../../core/baseline.js";
import { groupBy } from "../../platform/group-by.js";
import { plural } from "../../platform/text.js";
import { clip, faintLines, finish, indent, narrower, paragraphs, wrap } from "../../report/terminal/layout.js";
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

/** A panel for each baseline that differs, then the counts. Cases that changed alike share a panel. */
export function renderBaselinesDiff(diff: BaselinesDiff, style: TerminalStyle): string {
  const inner = narrower(style, 2);
  const described = diff.cases.map((one) => ({ ...one, body: changeLines(one, inner) }));
  const panels = groupBy(described, (one) => (one.change ? one.body.join("\n") : one));
  const blocks = [...panels.values()].map(([first, ...alike]) => {
    const { mark, ink } = STATUSES[first.status];
    const others = `The same in ${plural(alike.length, "more case")}: ${alike.map(fullName).join(", ")}`;
    return [
      `${paint(style, `${mark} ${first.status}`, ink, "bold")}  ${paint(style, clip(fullName(first), style.width - 14), "bold")}`,
      ...indent(
        paragraphs([first.body, figureLines(first, inner), alike.length > 0 ? wrap(others, inner.width, 4) : []]),
        2,
      ),
    ];
  });
  return finish(style, paragraphs([...blocks, wrap(describeCounts(diff), style.width)]));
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
