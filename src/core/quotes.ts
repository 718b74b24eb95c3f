// Finds the stretches of a text that repeat other texts, as a prompt does with a document that was retrieved for it.
import type { Json } from "../platform/json.js";

/** Fewer words in a row turn up in two texts by chance. */
const RUN = 3;
/** In JSON text, the letter of an escape is no part of the next word. */
const WORD = /(?<!\\)[\p{L}\p{N}]+|(?<=\\[nrt])[\p{L}\p{N}]+/gu;

export type Stretch = [start: number, end: number];

export function wordsIn(text: string): RegExpExecArray[] {
  return [...text.matchAll(WORD)];
}

export function leafTexts(value: Json | undefined): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(leafTexts) : [];
}

/** Texts that may be quoted. A short one, such as a price or a status, counts only whole. */
export class QuotedTexts {
  readonly #runs = new Set<string>();

  constructor(texts: readonly string[]) {
    for (const text of texts.flatMap((one) => one.split("\n"))) {
      const words = text.match(WORD) ?? [];
      if (words.length > 0 && words.length < RUN) this.#runs.add(words.join(" "));
      for (let at = 0; at + RUN <= words.length; at++) this.#runs.add(words.slice(at, at + RUN).join(" "));
    }
  }

  stretchesIn(text: string): Stretch[] {
    const words = this.#runs.size > 0 ? wordsIn(text) : [];
    const stretches: Stretch[] = [];
    let covered = -2;
    for (const [at, first] of words.entries()) {
      let run = "";
      for (const [offset, word] of words.slice(at, at + RUN).entries()) {
        run += offset > 0 ? ` ${word[0]}` : word[0];
        if (at + offset <= covered || !this.#runs.has(run)) continue;
        if (at > covered + 1) stretches.push([first.index, 0]);
        (stretches.at(-1) as Stretch)[1] = word.index + word[0].length;
        covered = at + offset;
      }
    }
    return stretches;
  }
}
