// Draws a review's groups, each section in a given number of bytes.
import type { TextDiff } from "../../compare/diff-types.js";
import type { Review } from "../../compare/review/types.js";
import { truncate } from "../../platform/text.js";
import type { Tone } from "../document.js";
import { markdownCode, markdownText } from "../escape/markdown.js";
import { describeWording, type Entry, type EntryLine, excerpt } from "../review-entries.js";
import { totalRows } from "../review-totals.js";
import { folded } from "./cases.js";
import { tableHead, tableRow } from "./document.js";
import { fitting, fittingBlock, sizeOf } from "./room.js";

export const MARKS: Record<Tone, string> = { good: "✅", bad: "❌", fault: "⚠️", warn: "🔶", info: "ℹ️", plain: "ℹ️" };

const TEXT_LENGTH = 400;
const LEAST_TEXT_LENGTH = 100;
const NAME_LENGTH = 120;
const CLOSING_SIZE = 80;
const LEAST_ENTRY_SIZE = 1500;
const SAMPLE_LENGTH = 300;
/** A longer diff is folded. */
const MAX_OPEN_LINES = 16;

const short = (text: string): string => markdownText(truncate(text, TEXT_LENGTH));
const strong = (text: string): string => `**${short(text)}**`;

/** A heading with as many entries as fit, and a count of the others. It is empty if there are none. */
export function entrySection(title: string, entries: readonly Entry[], room: number): string {
  if (entries.length === 0) return "";
  const heading = `### ${title}`;
  const left = room - sizeOf([heading]) - CLOSING_SIZE;
  const each = Math.min(left - 2, Math.max(LEAST_ENTRY_SIZE, left / entries.length - 2));
  const parts = fitting(entries, left, (entry) => entryText(entry, each));
  const rest =
    parts.length < entries.length ? [`… and ${entries.length - parts.length} more, in the HTML report.`] : [];
  return [heading, ...parts, ...rest].join("\n\n");
}

function entryText({ tone, title, aside, lines, diff }: Entry, room: number): string {
  const head = `${tone === "info" ? "" : `${MARKS[tone]} `}${strong(title)} · ${markdownText(aside)}`;
  const left = room - sizeOf([head]) - CLOSING_SIZE;
  const share = diff ? left / 2 : left;
  const each = Math.min(share, Math.max(LEAST_ENTRY_SIZE / 3, share / lines.length));
  const bullets = fitting(lines, share, (line) => bullet(line, each));
  if (bullets.length < lines.length) bullets.push(`- … and ${lines.length - bullets.length} more lines`);
  const text = [head, ...bullets].join("\n");
  return diff ? `${text}\n\n${diffBlock(diff, room - sizeOf([text]) - CLOSING_SIZE)}` : text;
}

function bullet({ names, text: whole, tone }: EntryLine, room: number): string {
  // An escaped character takes up to six bytes.
  const text =
    sizeOf([short(whole)]) > room / 2 ? truncate(whole, Math.max(LEAST_TEXT_LENGTH, Math.floor(room / 12))) : whole;
  if (!names) return `  - ${tone === "bad" ? strong(text) : short(text)}`;
  const nameText = (name: string): string =>
    name.includes("/") ? markdownCode(truncate(name, NAME_LENGTH)) : markdownText(name);
  const shown = fitting(names, room - sizeOf([short(text), "- , …: "]), nameText);
  if (shown.length < names.length) shown.push("…");
  return `- ${[shown.join(", "), short(text)].filter(Boolean).join(": ")}`;
}

const SIGNS = { same: " ", removed: "-", added: "+" };

function diffLines({ hunks }: TextDiff): string[] {
  return hunks.flatMap(({ lines }, at) => [
    ...(at > 0 ? ["@@"] : []),
    ...lines.map(({ kind, spans }) => SIGNS[kind] + spans.map(({ text }) => text).join("")),
  ]);
}

function diffBlock(diff: TextDiff, room: number): string {
  const lines = diffLines(diff);
  const block = fittingBlock(lines.join("\n"), room, "diff");
  return lines.length > MAX_OPEN_LINES ? folded("The diff", block) : block;
}

export function wordingSection({ wording }: Review, room: number): string {
  if (wording.cases.length === 0) return "";
  const samples = wording.samples.flatMap(({ name, label, diff }) => [
    `@@ ${truncate(name, NAME_LENGTH)}, ${label} @@`.replaceAll("\n", " "),
    ...diffLines(excerpt(diff)).map((line) => truncate(line, SAMPLE_LENGTH)),
  ]);
  const summary = `Wording: ${describeWording(wording)}`;
  return samples.length > 0 ? folded(summary, fittingBlock(samples.join("\n"), room - 200, "diff")) : summary;
}

export function totalsSection(review: Review): string {
  const { metrics, assertions, rest } = totalRows(review);
  const rows = [
    ...metrics.map((row) => ({ ...row, name: markdownText(row.name) })),
    ...assertions.map((row) => ({ ...row, name: markdownCode(truncate(row.name, NAME_LENGTH)) })),
  ].map(({ name, before, after, change }) => tableRow([name, ...[before, after, change].map(markdownText)]));
  if (rows.length === 0) return "";
  const head = tableHead({ head: ["Total", "Before", "After", "Change"], figuresFrom: 1, hasNotes: true });
  return [head, ...rows, ...(rest ? [tableRow([rest, "", "", ""])] : [])].join("\n");
}
