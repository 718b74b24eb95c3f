import { asText, canonicalJson, type Json } from "../platform/json.js";
import { parseJson, rounded, stringifyJson } from "../platform/long-numbers.js";
import { commonItems } from "./align.js";
import type { DiffLine, Hunk, Span, TextDiff } from "./diff-types.js";
import { BOUNDED_NOTE } from "./diff-wording.js";
import { markWords, shortenSpans, wholeLine } from "./diff-words.js";

const CONTEXT = 2;
/** A diff holds at most this many removed lines, and as many added ones. */
const MAX_LINES = 500;

/** Lines `from` up to `fromEnd` became lines `to` up to `toEnd`. */
type Block = { from: number; fromEnd: number; to: number; toEnd: number };

/** A line diff with the changed words marked. Its work and size are bounded whatever the texts. */
export function diffText(before: string, after: string): TextDiff {
  if (before === after) return { hunks: [], bounded: false };
  const [old, now] = [before, after].map((text) => (text === "" ? [] : text.split("\n"))) as [string[], string[]];
  const common = commonItems(old, now);
  const { blocks, cut } = changedBlocks(common.pairs, old.length, now.length);
  const hunks = buildHunks(blocks, old, now, cut);
  let bounded = common.bounded || cut;
  for (const line of hunks.flatMap((hunk) => hunk.lines)) {
    const short = shortenSpans(line.spans);
    if (short) [line.spans, bounded] = [short, true];
  }
  return { hunks, bounded };
}

/** Text is compared as it is, and anything else as indented JSON with its keys in order. */
export function diffAsText(before: Json, after: Json): TextDiff {
  const [old, now] = [readableText(before), readableText(after)];
  const differsInType = old === now && typeof rounded(before) !== typeof rounded(after);
  return differsInType ? diffText(stringifyJson(before), stringifyJson(after)) : diffText(old, now);
}

export function readableText(value: Json): string {
  return typeof value === "string" ? asText(value) : stringifyJson(parseJson(canonicalJson(value)), 2);
}

function changedBlocks(pairs: number[][], oldCount: number, nowCount: number): { blocks: Block[]; cut: boolean } {
  const blocks: Block[] = [];
  let [from, to, removed, added] = [0, 0, 0, 0];
  for (let at = 0; at <= pairs.length; at++) {
    const [fromEnd = oldCount, toEnd = nowCount] = pairs[at] ?? [];
    if (fromEnd > from || toEnd > to) {
      if (removed === MAX_LINES || added === MAX_LINES) return { blocks, cut: true };
      const block = {
        from,
        fromEnd: Math.min(fromEnd, from + MAX_LINES - removed),
        to,
        toEnd: Math.min(toEnd, to + MAX_LINES - added),
      };
      blocks.push(block);
      if (block.fromEnd < fromEnd || block.toEnd < toEnd) return { blocks, cut: true };
      removed += fromEnd - from;
      added += toEnd - to;
    }
    [from, to] = [fromEnd + 1, toEnd + 1];
  }
  return { blocks, cut: false };
}

function buildHunks(blocks: Block[], old: string[], now: string[], cut: boolean): Hunk[] {
  const hunks: Hunk[] = [];
  const context = (from: number, end: number): DiffLine[] =>
    old.slice(from, end).map((text) => ({ kind: "same", spans: [{ text, changed: false }] }));
  let lines: DiffLine[] | undefined;
  blocks.forEach((block, at) => {
    if (!lines) {
      const lead = Math.min(CONTEXT, block.from);
      lines = context(block.from - lead, block.from);
      hunks.push({ before_line: block.from - lead + 1, after_line: block.to - lead + 1, lines });
    }
    lines.push(...changedLines(old.slice(block.from, block.fromEnd), now.slice(block.to, block.toEnd)));
    const next = blocks[at + 1];
    const joinsNext = next !== undefined && next.from - block.fromEnd <= 2 * CONTEXT;
    if (next || !cut) lines.push(...context(block.fromEnd, joinsNext ? next.from : block.fromEnd + CONTEXT));
    if (!joinsNext) lines = undefined;
  });
  return hunks;
}

function changedLines(old: string[], now: string[]): DiffLine[] {
  const [removed, added] = markBlock(old, now);
  return [
    ...removed.map((spans): DiffLine => ({ kind: "removed", spans })),
    ...added.map((spans): DiffLine => ({ kind: "added", spans })),
  ];
}

function markBlock(old: string[], now: string[]): [Span[][], Span[][]] {
  const whole = (lines: string[]): Span[][] => lines.map((line) => wholeLine(line));
  if (old.length === 0 || now.length === 0) return [whole(old), whole(now)];
  if (old.length !== now.length) return markWords(old.join("\n"), now.join("\n"));
  const marked = old.map((line, at) => markWords(line, now[at] as string));
  return [marked.flatMap(([removed]) => removed), marked.flatMap(([, added]) => added)];
}

const SIGNS = { same: " ", removed: "-", added: "+" };

/** The hunks in the unified format, for reading rather than for `patch`. The text is empty if there is no difference. */
export function unifiedDiff(diff: TextDiff): string {
  const lines = diff.hunks.flatMap((hunk) => {
    const range = (start: number, otherSide: DiffLine["kind"]): string => {
      const count = hunk.lines.filter((line) => line.kind !== otherSide).length;
      return count === 1 ? `${start}` : `${count === 0 ? start - 1 : start},${count}`;
    };
    return [
      `@@ -${range(hunk.before_line, "added")} +${range(hunk.after_line, "removed")} @@`,
      ...hunk.lines.map((line) => SIGNS[line.kind] + line.spans.map((span) => span.text).join("")),
    ];
  });
  return [...lines, ...(diff.bounded ? [`\\ ${BOUNDED_NOTE}`] : [])].join("\n");
}
