// Splits a prompt into sentences, and marks the values in them that no developer wrote.
import type { VolatileValue } from "../../core/trace.js";
import { isObject, type Json, parseEmbeddedJson } from "../../platform/json.js";
import { escapeRegExp } from "../../platform/text.js";
import { placeholderOf, ValueFinder } from "../../redact/volatile.js";
import type { Sentence, Slot } from "./types.js";

const BREAK = /\s+|(?<=[。！？])(?=\S)/g;
/** A line of at least this length that stops in mid-sentence was wrapped. */
const WRAPPED_LENGTH = 60;
/** A shorter value may stand in a prompt by chance. */
const MIN_QUOTED = 4;
export const QUOTE = "<quote>";

/** Joined again, the sentences give the text after one line break. */
export function splitSentences(whole: string): Pick<Sentence, "lead" | "text">[] {
  const text = `\n${whole}`;
  const sentences: Pick<Sentence, "lead" | "text">[] = [];
  let [lead, start] = ["", 0];
  for (const { 0: space, index } of text.matchAll(BREAK)) {
    const next = text[index + space.length];
    if (index > 0 && next !== undefined && !endsSentence(text.slice(start, index), space, next)) continue;
    if (index > 0) sentences.push({ lead, text: text.slice(start, index) });
    [lead, start] = [space, index + space.length];
  }
  return whole === "" ? [] : [...sentences, { lead, text: text.slice(start) }];
}

function endsSentence(sentence: string, space: string, next: string): boolean {
  const end = sentence.slice(-4);
  const goesOn = /\p{Ll}/u.test(next);
  if (!space.includes("\n")) return /[。！？]$/.test(end) || (!goesOn && /(?:[\p{L})"']{2}|..\d)[.!?]$/u.test(end));
  return !(goesOn && !/\n.*\n/s.test(space) && sentence.length >= WRAPPED_LENGTH && /[\p{L},]$/u.test(end));
}

export function joinSentences(sentences: readonly Pick<Sentence, "lead" | "text">[]): string {
  return sentences
    .map(({ lead, text }) => lead + text)
    .join("")
    .replace(/^\s/, "");
}

/** A sentence with the names of its slots in their places, which is the same in every trial. */
export function steadyText({ pieces }: Sentence): string {
  return pieces.map((piece) => (typeof piece === "string" ? piece : piece.name)).join("");
}

const lettersOf = (text: string): string => text.replace(/[^\p{L}\p{N}]+/gu, "");

/** Knows what one trace's prompts may hold besides what a developer wrote. */
export class Slots {
  readonly #volatile: Map<string, string>;
  readonly #finder: ValueFinder;
  readonly #replacements: readonly string[];
  readonly #quotable = new Set<string>();
  #letters = "";

  /** `replacements` are what masks leave behind. */
  constructor(volatile: readonly VolatileValue[], replacements: readonly string[]) {
    this.#volatile = new Map(volatile.map((entry) => [entry.value, placeholderOf(entry)]));
    this.#finder = new ValueFinder(this.#volatile.keys());
    this.#replacements = replacements.filter(Boolean);
  }

  /** Notes a reply, a result or an input, which later prompts may quote. */
  add(value: Json | undefined): void {
    if (Array.isArray(value)) for (const item of value) this.add(item);
    else if (isObject(value)) {
      for (const [key, item] of Object.entries(value)) {
        this.#letters += lettersOf(key);
        this.add(item);
      }
    } else if (value !== undefined) {
      const text = String(value);
      const parsed = parseEmbeddedJson(text);
      if (parsed) this.add(parsed);
      this.#letters += lettersOf(text);
      for (const one of splitSentences(text)) if (one.text.length >= MIN_QUOTED) this.#quotable.add(one.text);
    }
  }

  /** Whether a sentence holds nothing but a piece of an earlier step. */
  isQuote({ text, pieces }: Sentence): boolean {
    const letters = lettersOf(text);
    if (letters.length >= 2 * MIN_QUOTED && this.#letters.includes(letters)) return true;
    const isQuoted = (piece: string | Slot): boolean => typeof piece !== "string" && piece.name === QUOTE;
    return pieces.some(isQuoted) && pieces.every((piece) => typeof piece !== "string" || lettersOf(piece) === "");
  }

  read(text: string): Sentence[] {
    const quoted = [...this.#quotable].filter((value) => text.includes(value)).sort((a, b) => b.length - a.length);
    const quotes = quoted.map((value) => `(?<![A-Za-z\\d])${escapeRegExp(value)}(?![A-Za-z\\d])`);
    const known = [...quotes, ...this.#replacements.map(escapeRegExp), "(?!)"];
    const pattern = new RegExp(`(${known.join("|")})`);
    return splitSentences(text).map((sentence) => {
      const pieces = sentence.text.split(pattern).flatMap((piece, at) => {
        if (at % 2 === 0) return this.#withVolatile(piece);
        return { name: this.#replacements.includes(piece) ? piece : QUOTE, text: piece };
      });
      return { ...sentence, pieces: pieces.filter((piece) => piece !== "") };
    });
  }

  #withVolatile(text: string): (string | Slot)[] {
    let copied = 0;
    const pieces = this.#finder.find(text).flatMap(({ value, start }) => {
      const before = text.slice(copied, start);
      copied = start + value.length;
      return [before, { name: this.#volatile.get(value) as string, text: value }];
    });
    return [...pieces, text.slice(copied)];
  }
}
