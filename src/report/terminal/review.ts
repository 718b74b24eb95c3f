// Draws a review by cause: failures, changed actions, edits, wording and totals.
import type { Review } from "../../compare/review/types.js";
import type { Tone } from "../document.js";
import {
  actionEntry,
  describeWording,
  type Entry,
  type EntryLine,
  editEntry,
  excerpt,
  failureEntries,
  problemEntry,
  reasonEntries,
  type Standing,
} from "../review-entries.js";
import { type TotalRow, totalRows } from "../review-totals.js";
import {
  clip,
  faintLines,
  finish,
  indent,
  labelled,
  narrower,
  pack,
  paragraphs,
  textLines,
  titled,
  widthOf,
} from "./layout.js";
import { inksOf, paint } from "./style.js";
import { type DiffStyle, textDiffLines } from "./text-diff.js";

/** A section lists this many groups. One that fails the check is never left out. */
const MAX_ENTRIES = 20;
const MAX_SAMPLES = 2;

const MARKS: Record<Tone, string> = { bad: "✗", fault: "!", warn: "~", info: "•", good: "✓", plain: "≈" };

/** A review that has no verdict, such as that of two commits, under its headline. `full` leaves nothing out. */
export function renderReview(review: Review, style: DiffStyle): string {
  return finish(style, reviewLines(review, style));
}

export function reviewLines(review: Review, style: DiffStyle): string[] {
  const headline = review.headline ? textLines({ text: review.headline, strong: true }, style) : [];
  return paragraphs([headline, failureLines(review, style), changeLines(review, style), totalLines(review, style)]);
}

/** The failed assertions, and the cases that did not run to their end. */
export function failureLines({ failures, problems }: Review, style: DiffStyle): string[] {
  return paragraphs([
    section("Failed assertions", failureEntries({ failures }, false, style.full), style),
    section(
      "Not compared",
      problems.map((group) => problemEntry(group, style.full)),
      style,
    ),
  ]);
}

export function changeLines(review: Review, style: DiffStyle, standing?: Standing): string[] {
  const { actions, edits, counts } = review;
  return paragraphs([
    section(
      "Changed actions",
      actions.map((group) => actionEntry(group, standing, style.full)),
      style,
    ),
    section(
      "Edits",
      edits.map((edit) => editEntry(edit, counts.cases)),
      style,
    ),
    section("Flaky assertions", failureEntries(review, true, style.full), style),
    wordingLines(review, style),
    section("Accepted, and why", reasonEntries(review), style),
  ]);
}

function section(title: string, entries: readonly Entry[], style: DiffStyle): string[] {
  const shown = entries.filter(({ tone }, at) => style.full || at < MAX_ENTRIES || tone === "bad");
  const inner = narrower(style, 2);
  const hidden = entries.length - shown.length;
  const rest = hidden > 0 ? faintLines(`… and ${hidden} more, in the HTML report`, inner) : [];
  return titled(style, title, [...shown.flatMap((entry) => entryLines(entry, inner)), ...rest]);
}

function entryLines({ tone, title, aside, lines, diff }: Entry, style: DiffStyle): string[] {
  const [ink = "dim"] = inksOf({ tone });
  const head = labelled(style, MARKS[tone], ink, title, ink);
  const inner = narrower(style, 4);
  const fits = head.length === 1 && widthOf(`${head[0]}  ${aside}`) <= style.width;
  return [
    ...(fits ? [`${head[0]}  ${paint(style, aside, "dim")}`] : [...head, ...indent(faintLines(aside, inner), 4)]),
    ...indent([...lines.flatMap((line) => lineRows(line, inner)), ...(diff ? textDiffLines(diff, inner) : [])], 4),
  ];
}

function lineRows({ names, text, tone }: EntryLine, style: DiffStyle): string[] {
  const maxRows = style.full ? text.length + 1 : 12;
  if (!names) return indent(textLines({ text, tone }, narrower(style, 2), maxRows), 2);
  // Every name gets its place, however many rows that takes.
  return textLines([names.join(", "), text].filter(Boolean).join(": "), style, names.length + maxRows);
}

function wordingLines({ wording }: Review, style: DiffStyle): string[] {
  if (wording.cases.length === 0) return [];
  const inner = { ...narrower(style, 4), full: false };
  const samples = wording.samples
    .slice(0, style.full ? undefined : MAX_SAMPLES)
    .flatMap(({ name, label, diff }) => [
      ...faintLines(`${name}, ${label}`, inner, 1),
      ...indent(textDiffLines(excerpt(diff), inner, { numbered: false, sample: true }), 2),
    ]);
  const title = `Wording: ${describeWording(wording)}`;
  return [...textLines({ text: title, strong: true }, style), ...indent(samples, 2)];
}

export function totalLines(review: Review, style: DiffStyle): string[] {
  const { metrics, assertions, rest } = totalRows(review);
  const width = style.width - 2;
  const item = ({ name, before, after, change }: TotalRow): string => {
    const figures = before === after ? `${after} as before` : `${before} → ${after}${change && ` (${change})`}`;
    const text = clip(`${clip(name, Math.max(10, width - figures.length - 1))} ${figures}`, width);
    return change === "" || change.endsWith("noise") ? paint(style, text, "dim") : text;
  };
  const others = rest ? [paint(style, clip(rest, width), "dim")] : [];
  return titled(style, "Totals, before and after", [
    ...pack(metrics.map(item), width),
    ...pack([...assertions.map(item), ...others], width),
  ]);
}
