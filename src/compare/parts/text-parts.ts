// Splits the difference between two versions of a prompt into its smallest sensible parts.
import { fingerprint } from "../../platform/json.js";
import { commonItems } from "../align.js";
import { joinSentences, QUOTE, steadyText } from "./sentences.js";
import { likeness, pairUp, type Run, wordsOf } from "./similarity.js";
import type { Difference, Part, Sentence, Stretch } from "./types.js";

/** Two sentences with this share of their words in common are two versions of one. */
const SAME_SENTENCE = 0.4;

/** A message that a developer wrote, at least in part. */
export interface Prompt {
  role: string;
  text: string;
  sentences: Sentence[];
  /** These only repeat an earlier step. */
  quotes: ReadonlySet<Sentence>;
}

/** Quotes stay spelled out, since a word of the prompt may stand in one side's earlier steps by chance. */
function keyOf({ lead, pieces }: Sentence): string {
  const spelled = pieces.map((piece) =>
    typeof piece === "string" ? piece : piece[piece.name === QUOTE ? "text" : "name"],
  );
  return lead + spelled.join("");
}

/** `label` names the prompt. */
export function textParts(old: Prompt, now: Prompt, label: string): Difference {
  const blocks = changedBlocks(old, now);
  const mayHaveMoved = onBothSides(blocks);
  const runs = blocks.flatMap((block) => (block.isPair ? [block] : splitBlock(block, mayHaveMoved)));
  // A sentence that stands twice may have lost one copy and kept the other, which is no move.
  const isMoved = onBothSides(runs.filter(({ before, after }) => before.length + after.length === 1));
  const stretches: Stretch[] = [];
  const parts: Part[] = [];
  let spacings: Stretch[] = [];
  let [line, beside, followsQuote] = [0, "", false];
  for (const run of runs) {
    const [first] = run.after;
    const startLine = line + (first ?? run.before[0] ?? { lead: "" }).lead.split("\n").length - 1;
    for (const { lead, text } of run.after) line += (lead + text).split("\n").length - 1;
    const [before, after] = [withoutQuotes(run.before, old), withoutQuotes(run.after, now)];
    if (run.isPair || before.length + after.length === 0 || isOnlyOtherValues(before, after)) {
      // Other white space before a sentence belongs to the part that came or went beside it.
      const isSpacing = run.isPair && before.length > 0;
      const stretch = { id: isSpacing ? stretches.at(-1)?.id : undefined, before, after };
      stretches.push(stretch);
      spacings = isSpacing && stretch.id === undefined ? [...spacings, stretch] : [];
    } else {
      const moved = [...before, ...after].find((one, _, all) => all.length === 1 && isMoved(one));
      // Half of a move would drop a sentence, or say it twice.
      const id = fingerprint([now.role, moved?.text ?? [before, after].map((side) => side.map(steadyText))]);
      for (const spacing of spacings.splice(0)) spacing.id = id;
      stretches.push({ id, before, after, ...(followsQuote && { followsQuote }) });
      const place = `${label}, line ${Math.max(1, startLine)}`;
      if (!moved)
        parts.push({ id, kind: "prompt", label: place, ...sidesOf(before, after), ...(!first && { beside }) });
      else if (first) parts.push({ id, kind: "prompt", label: `${place} (moved there)`, after: moved.text });
    }
    if (first) followsQuote = now.quotes.has(run.after.at(-1) as Sentence);
    beside = after.at(-1)?.text || beside;
  }
  for (const part of parts) if (part.beside === "") part.beside = now.sentences[0]?.text;
  return { parts, changes: parts.length > 0 ? [{ kind: "text", role: now.role, stretches }] : [] };
}

/** Returns the test of whether these runs both remove and add a sentence. */
function onBothSides(runs: readonly Run<Sentence>[]): (sentence: Sentence) => boolean {
  const textsOf = (side: "before" | "after"): Set<string> =>
    new Set(runs.flatMap((run) => (run.isPair ? [] : run[side].map(({ text }) => text))));
  const [gone, added] = [textsOf("before"), textsOf("after")];
  return ({ text }) => gone.has(text) && added.has(text) && /\p{L}/u.test(text);
}

const withoutQuotes = (sentences: Sentence[], { quotes }: Prompt): Sentence[] =>
  sentences.filter((sentence) => !quotes.has(sentence));

function isOnlyOtherValues(before: Sentence[], after: Sentence[]): boolean {
  const isAlike = (textOf: (sentence: Sentence) => string): boolean =>
    before.map((one) => one.lead + textOf(one)).join("") === after.map((one) => one.lead + textOf(one)).join("");
  return isAlike(steadyText) || isAlike(({ text }) => text);
}

function sidesOf(before: Sentence[], after: Sentence[]): Pick<Part, "before" | "after"> {
  const [old, now] = [joinSentences(before), joinSentences(after)];
  const isSpaceOnly = old.trim() === now.trim();
  const shown = (text: string, side: Sentence[]): string =>
    isSpaceOnly ? (side[0]?.lead ?? "") + text.trim() : text.trim();
  return {
    ...(before.length > 0 && { before: shown(old, before) }),
    ...(after.length > 0 && { after: shown(now, after) }),
  };
}

/** A pair is one sentence that did not change. */
function changedBlocks(old: Prompt, now: Prompt): Run<Sentence>[] {
  const { pairs } = commonItems(old.sentences.map(keyOf), now.sentences.map(keyOf));
  const blocks: Run<Sentence>[] = [];
  let [from, to] = [0, 0];
  for (const [fromEnd, toEnd] of [...pairs, [old.sentences.length, now.sentences.length] as const]) {
    blocks.push({ before: old.sentences.slice(from, fromEnd), after: now.sentences.slice(to, toEnd) });
    blocks.push({ before: [], after: now.sentences.slice(toEnd, toEnd + 1), isPair: true });
    [from, to] = [fromEnd + 1, toEnd + 1];
  }
  return blocks.filter(({ before, after }) => before.length + after.length > 0);
}

/** Sentences that were replaced by another number of unlike ones stay together, since no mix of them would make sense. */
function splitBlock({ before, after }: Run<Sentence>, isMoved: (sentence: Sentence) => boolean): Run<Sentence>[] {
  const words = new Map([...before, ...after].map((sentence) => [sentence, wordsOf(steadyText(sentence))]));
  const score = (old: Sentence, now: Sentence): number => {
    if (isMoved(old) || isMoved(now)) return Number(old.text === now.text);
    const alike = likeness(words.get(old) as Set<string>, words.get(now) as Set<string>);
    return alike >= SAME_SENTENCE ? alike : 0;
  };
  const runs = pairUp(before, after, score).flatMap(({ before, after, isPair }): Run<Sentence>[] => {
    const isApart = before.length === 0 || after.length === 0 || [...before, ...after].some(isMoved);
    if (isApart && !isPair)
      return [
        ...before.map((one) => ({ before: [one], after: [] })),
        ...after.map((one) => ({ before: [], after: [one] })),
      ];
    if (before.length !== after.length) return [{ before, after }];
    return before.map((one, at) => ({ before: [one], after: after.slice(at, at + 1) }));
  });
  // A sentence that only gets other white space, since a neighbour came or went, is no part of its own.
  const isSpacing = (run: Run<Sentence>): boolean =>
    run.before.length === 1 && run.after.length === 1 && run.before[0]?.text === run.after[0]?.text;
  return runs.map((run) => (isSpacing(run) && !runs.every(isSpacing) ? { ...run, isPair: true } : run));
}
