import type { DiffLine, Span, TextDiff } from "../../compare/diff-types.js";
import { BOUNDED_NOTE } from "../../compare/diff-wording.js";
import { plural } from "../../platform/text.js";
import { escapeTerminal } from "../escape/terminal.js";
import { breakAt, clip, faintLines, widthOf } from "./layout.js";
import { paint, type TerminalStyle } from "./style.js";

/** `full` lifts the limits that keep a check's output short. */
export type DiffStyle = TerminalStyle & { full?: boolean };

/** The limits on consecutive removed or added lines, on the rows of one line, and on the rows of the whole diff. */
const LIMITS = { brief: { lines: 12, rows: 6, total: 60 }, full: { lines: 500, rows: 40, total: 5000 } };

/** A `sample` has one row for each line, and marks changed words by colour alone. */
export function textDiffLines(diff: TextDiff, style: DiffStyle, { numbered = true, sample = false } = {}): string[] {
  const limits = style.full ? LIMITS.full : LIMITS.brief;
  const last = diff.hunks.at(-1);
  const digits = String(Math.max(last?.before_line ?? 0, last?.after_line ?? 0) + (last?.lines.length ?? 0)).length;
  const [only] = diff.hunks;
  const isOneLine = ["removed", "added"].every((kind) => only?.lines.filter((line) => line.kind !== kind).length === 1);
  const gutter = isOneLine || !numbered ? 0 : digits + 1;
  const aside = (text: string): string => paint(style, " ".repeat(gutter) + text, "dim");

  const rows = diff.hunks.flatMap((hunk, place) => {
    const shown = place === 0 ? [] : [aside("⋮")];
    let [before, after, run] = [hunk.before_line, hunk.after_line, 0];
    hunk.lines.forEach((line, at) => {
      const number = line.kind === "removed" ? before : after;
      if (line.kind !== "added") before++;
      if (line.kind !== "removed") after++;
      run = line.kind === hunk.lines[at - 1]?.kind ? run + 1 : 1;
      if (run <= limits.lines)
        shown.push(...lineRows(line, gutter ? `${number} `.padStart(gutter) : "", style, sample ? 1 : limits.rows));
      else if (line.kind !== hunk.lines[at + 1]?.kind) {
        shown.push(aside(`… ${plural(run - limits.lines, "more line")} ${line.kind}`));
      }
    });
    return shown;
  });
  if (rows.length > limits.total + 1)
    rows.splice(limits.total, rows.length, aside(`… ${rows.length - limits.total} more rows of diff`));
  return [...rows, ...(diff.bounded ? faintLines(BOUNDED_NOTE, style) : [])];
}

function lineRows(line: DiffLine, number: string, style: DiffStyle, maxRows: number): string[] {
  const width = Math.max(10, style.width - number.length - 2);
  if (line.kind === "same") {
    const text = clip(
      line.spans
        .map((span) => span.text)
        .join("")
        .replaceAll("\t", "  "),
      width,
    );
    return [paint(style, `${number}  ${text}`.trimEnd(), "dim")];
  }
  const [sign, ink] = line.kind === "removed" ? (["-", "red"] as const) : (["+", "green"] as const);
  // Marking every word of a line would say nothing.
  const marksWords = line.spans.some((span) => !span.changed);
  const rows = intoRows(shortened(line.spans, width, maxRows), width, maxRows);
  return rows.flatMap((row, at) => {
    const lead =
      at === 0
        ? paint(style, number, "dim") + paint(style, `${sign} `, ink)
        : paint(style, "↳ ".padStart(number.length + 2), "dim");
    const text = row.map(({ text, changed }) =>
      changed && marksWords ? paint(style, text, "inverse", ink) : paint(style, text, ink),
    );
    const shown = (lead + text.join("")).trimEnd();
    if (style.color || maxRows === 1 || !marksWords || !row.some((span) => span.changed)) return [shown];
    const carets = row.map((span) => (span.changed ? "^" : " ").repeat(widthOf(span.text)));
    return [shown, (" ".repeat(number.length + 2) + carets.join("")).trimEnd()];
  });
}

/** Escapes the spans, and cuts the middle out of long stretches that did not change. */
function shortened(spans: Span[], width: number, maxRows: number): Span[] {
  const isLong = spans.reduce((length, span) => length + span.text.length, 0) > Math.min(2, maxRows) * width;
  const keep = Math.floor(width / 3);
  return spans.map(({ text, changed }, at) => {
    const start = at === 0 && spans.length > 1 ? "" : text.slice(0, keep);
    const end = at === spans.length - 1 ? "" : text.slice(-keep);
    const cut = isLong && !changed && text.length > start.length + end.length + keep;
    return { text: escapeTerminal(cut ? `${start}…${end}`.toWellFormed() : text).replaceAll("\t", "  "), changed };
  });
}

function intoRows(spans: Span[], width: number, maxRows: number): Span[][] {
  const whole = spans.map((span) => span.text).join("");
  const rows: Span[][] = [];
  let start = 0;
  do {
    const isLast = rows.length === maxRows - 1;
    const end = start + breakAt(whole.slice(start), isLast ? width - 1 : width);
    let offset = 0;
    const row = spans.map(({ text, changed }) => {
      const part = text.slice(Math.max(0, start - offset), Math.max(0, end - offset));
      offset += text.length;
      return { text: part, changed };
    });
    if (isLast && end < whole.length) row.push({ text: "…", changed: false });
    rows.push(row.filter((span) => span.text !== ""));
    start = end;
  } while (start < whole.length && rows.length < maxRows);
  return rows;
}
