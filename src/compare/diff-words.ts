import { truncate } from "../platform/text.js";
import { commonItems } from "./align.js";
import type { Span } from "./diff-types.js";
import { spellInvisible, spellNonAscii } from "./diff-wording.js";

// Scripts written without spaces are compared by the character.
const TOKEN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{N}\p{M}_]+| +|[\s\S]/gu;
const MAX_ALIGNED_LENGTH = 20_000;
const MAX_WORD_EDITS = 200;
/** Below this share of common text, the words that happen to match are noise. */
const ALIKE = 0.3;
const MAX_SPAN = 2000;

/** The lines of a text and of the one that replaces it, with the words that differ marked. */
export function markWords(before: string, after: string): [Span[][], Span[][]] {
  const [head, tail] = commonEnds(before, after);
  const middles = [before, after].map((text) => text.slice(head, text.length - tail)) as [string, string];
  const looksTheSame =
    before !== after &&
    middles[0].length < MAX_ALIGNED_LENGTH &&
    middles[0].normalize("NFKC") === middles[1].normalize("NFKC");
  const marked = markMiddles(...middles, head + tail);
  const whole = (text: string): Span[][] => text.split("\n").map((line) => wholeLine(line, looksTheSame));
  if (!marked) return [whole(before), whole(after)];
  const sides = marked.map((middle) => {
    const start = { text: before.slice(0, head), changed: false };
    const end = { text: before.slice(before.length - tail), changed: false };
    return splitLines([start, ...middle, end]).map((line) => reveal(line, looksTheSame));
  });
  return sides as [Span[][], Span[][]];
}

/** A line that has no counterpart. */
export function wholeLine(text: string, looksTheSame = false): Span[] {
  return text === "" ? [] : reveal([{ text, changed: true }], looksTheSame);
}

/** The lengths of the common start and end, shortened to whole words. */
function commonEnds(before: string, after: string): [number, number] {
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  while (head < shortest && before.charCodeAt(head) === after.charCodeAt(head)) head++;
  head -= /[\p{L}\p{N}\p{M}\p{Cs}_]{0,40}$/u.exec(before.slice(Math.max(0, head - 100), head))?.[0].length ?? 0;
  let tail = 0;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const end = before.length - tail;
  tail -= /^[\p{L}\p{N}\p{M}\p{Cs}_]{0,40}/u.exec(before.slice(end, end + 100))?.[0].length ?? 0;
  return [head, tail];
}

/** Returns undefined if the texts have too little in common. */
function markMiddles(before: string, after: string, sharedEnds: number): Span[][] | undefined {
  const isTooLong = Math.max(before.length, after.length) > MAX_ALIGNED_LENGTH;
  if (isTooLong) return [before, after].map((text) => [{ text, changed: true }]);
  const tokens = [before, after].map((text): string[] => text.match(TOKEN) ?? []) as [string[], string[]];
  const { pairs } = commonItems(...tokens, MAX_WORD_EDITS);
  const shared = pairs.reduce((sum, [at]) => sum + (tokens[0][at]?.trim().length ?? 0), sharedEnds);
  if (shared < ALIKE * (Math.min(before.length, after.length) + sharedEnds)) return undefined;
  return tokens.map((words, side) => {
    const kept = new Set(pairs.map((pair) => pair[side]));
    const differs = (at: number): boolean => at >= 0 && at < words.length && !kept.has(at);
    // A space belongs to a change if it lies inside it, not at its edge.
    const isChanged = (text: string, at: number): boolean => {
      const [left, right] = [differs(at - 1), differs(at + 1)];
      const isInner = text === " " && at > 0 && at < words.length - 1 && words[at + 1] !== "\n";
      return isInner && (left || right) ? left && right : differs(at);
    };
    return words.map((text, at) => ({ text, changed: isChanged(text, at) }));
  });
}

function splitLines(spans: Span[]): Span[][] {
  let line: Span[] = [];
  const lines = [line];
  for (const { text, changed } of spans) {
    text.split("\n").forEach((part, at) => {
      if (at > 0) lines.push((line = []));
      const last = line.at(-1);
      if (last?.changed === changed) last.text += part;
      else if (part !== "") line.push({ text: part, changed });
    });
  }
  return lines;
}

function reveal(line: Span[], looksTheSame: boolean): Span[] {
  return line.map((span, at) => {
    if (!span.changed || span.text.length > MAX_SPAN) return span;
    const isBlank = /^[ \t]+$/.test(span.text);
    const visible = isBlank ? 0 : at === line.length - 1 ? span.text.trimEnd().length : span.text.length;
    const blanks = span.text.slice(visible).replaceAll(" ", "·").replaceAll("\t", "\\t");
    const words = span.text.slice(0, visible);
    const spell = looksTheSame ? spellNonAscii : spellInvisible;
    return { text: spell(words) + spellInvisible(blanks), changed: true };
  });
}

/** Cuts the spans of a huge line, keeping what lies next to each change. Returns undefined if no span was too long. */
export function shortenSpans(line: Span[]): Span[] | undefined {
  if (line.every((span) => span.text.length <= MAX_SPAN)) return undefined;
  return line.map(({ text, changed }, at) => {
    if (text.length <= MAX_SPAN) return { text, changed };
    if (changed) return { text: spellInvisible(truncate(text, MAX_SPAN)), changed };
    const start = at > 0 || line.length === 1 ? text.slice(0, 200) : "";
    const end = at < line.length - 1 ? text.slice(-200) : "";
    return { text: `${start}…${end}`.toWellFormed(), changed };
  });
}
