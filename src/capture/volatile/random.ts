import type { VolatileValue } from "../../core/trace.js";
import { processWide } from "../../platform/process-wide.js";
import { newUuidsOfChildren } from "./child-uuids.js";
import { handedOut, MOST_DRAWS } from "./hooks.js";

// An id is known to be random if it spells out what a random source returned. So each draw is written in the usual
// encodings, and every piece of those texts goes into an index.

const PIECE = 6;
const PIECES_PER_SET = 200_000;
/** Numbers and short words are checked against this many draws at most, since more would fit any of them by chance. */
const DRAWS_FOR_NUMBERS = 64;
const MOST_BYTES_AT_ONCE = 32_768;

const [DIGITS, LETTERS] = ["0123456789", "abcdefghijklmnopqrstuvwxyz"];
/** The index ignores case, so these stand for their upper-case and mixed forms too. */
const ALPHABETS = [
  ...[`${DIGITS}abcdef`, "1234567890abcdef", LETTERS, DIGITS + LETTERS, LETTERS + DIGITS],
  ...[DIGITS + LETTERS + LETTERS, LETTERS + LETTERS + DIGITS],
  // This is nanoid's.
  "useandom-26t198340px75pxjackverymindbushwolf_gqzbfghjklqvwyzrict",
];

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi;
const TOKEN = /\\[nrt]|[\w-]{6,}/g;
const BASE64 = /(?<![A-Za-z\d+/])[A-Za-z\d+/]{11,}={0,2}/g;
const NUMBER = /(?<![\d.])\d{2,16}(?![A-Za-z\d])/g;
const SHORT_WORD = /(?<![A-Za-z\d])[A-Za-z\d]{3,5}(?![A-Za-z\d])/g;

/** The first set is never dropped, since it holds what was drawn at import. */
const index = processWide("random pieces", () => ({ sets: [new Set<string>()], fractionCount: 0 }));

function addPieces(text: string): void {
  if ((index.sets.at(-1) as Set<string>).size > PIECES_PER_SET && index.sets.push(new Set()) > 3)
    index.sets.splice(1, 1);
  const [pieces, lower] = [index.sets.at(-1) as Set<string>, text.toLowerCase()];
  for (let at = 0; at + PIECE <= lower.length; at++) pieces.add(lower.slice(at, at + PIECE));
}

function fractionsSince(count: number, most: number): number[] {
  const first = Math.max(count, handedOut.fractionCount - most);
  const length = handedOut.fractionCount - first;
  return Array.from({ length }, (_, at) => handedOut.fractions[(first + at) % MOST_DRAWS] as number);
}

function indexNewDraws(): void {
  for (const id of handedOut.uuids.splice(0).concat(newUuidsOfChildren())) addPieces(`${id} ${id.replaceAll("-", "")}`);
  if (handedOut.bytes.length > 0) {
    const draws = handedOut.bytes.splice(0);
    let room = MOST_BYTES_AT_ONCE;
    for (const bytes of draws.toReversed()) {
      if ((room -= bytes.length) < 0) break;
      for (const encoding of ["hex", "base64", "base64url"] as const) addPieces(bytes.toString(encoding));
    }
    const stream = [...Buffer.concat(draws).subarray(-MOST_BYTES_AT_ONCE)];
    const backwards = stream.toReversed();
    for (const alphabet of ALPHABETS) {
      // A byte picks a letter by its remainder. nanoid reads backwards, takes the low bits, and skips one past the end.
      const mask = 2 ** Math.ceil(Math.log2(alphabet.length)) - 1;
      addPieces(stream.map((byte) => alphabet[byte % alphabet.length]).join(""));
      addPieces(backwards.map((byte) => alphabet[byte & mask] ?? "").join(""));
    }
  }
  if (index.fractionCount === handedOut.fractionCount) return;
  const fractions = fractionsSince(index.fractionCount, MOST_DRAWS);
  index.fractionCount = handedOut.fractionCount;
  for (const fraction of fractions) for (const radix of [10, 16, 36]) addPieces(fraction.toString(radix).slice(2));
  for (const alphabet of [...ALPHABETS, DIGITS])
    addPieces(fractions.map((fraction) => alphabet[Math.floor(fraction * alphabet.length)]).join(""));
}

function isDrawnAt(lower: string, at: number): boolean {
  const piece = lower.slice(at, at + PIECE);
  for (const pieces of index.sets) if (pieces.has(piece)) return true;
  return false;
}

function isDrawn(text: string): boolean {
  const lower = text.toLowerCase();
  for (let at = 0; at + PIECE <= lower.length; at++) if (!isDrawnAt(lower, at)) return false;
  return true;
}

/** Returns the random parts of a token such as `ticket_k3j2h1g5`. Each runs from one separator to another. */
function drawnParts(token: string): string[] {
  const lower = token.toLowerCase();
  if (!/[-_]/.test(token) && !isDrawnAt(lower, 0) && !isDrawnAt(lower, token.length - PIECE)) return [];
  const isSeparator = (at: number): boolean => "-_".includes(token[at] ?? "-");
  const parts: string[] = [];
  for (let at = 0; at + PIECE <= token.length; at++) {
    const first = at;
    while (at + PIECE <= token.length && isDrawnAt(lower, at)) at++;
    if (at === first) continue;
    const last = at + PIECE - 1;
    let [start, end] = [first, last];
    while (start < end && !isSeparator(start - 1)) start++;
    while (end > start && !isSeparator(end)) end--;
    if (end - start < PIECE) {
      // A long random run that is joined to something else, such as the time, makes the whole word an id.
      if (last - first < PIECE + 2) continue;
      for (start = first; !isSeparator(start - 1); ) start--;
      for (end = last; !isSeparator(end); ) end++;
    }
    parts.push(token.slice(start, end));
  }
  return parts;
}

/** Tells whether a number is a draw scaled to a power of ten, or to the numbers of one length. */
function isScaled(digits: string, fractions: readonly number[]): boolean {
  const [number, lowest] = [Number(digits), 10 ** (digits.length - 1)];
  return fractions.some((fraction) => {
    if (digits.length >= 4 && Math.floor(lowest + fraction * 9 * lowest) === number) return true;
    for (let power = Math.max(4, digits.length); power <= digits.length + 3; power++)
      if (Math.floor(fraction * 10 ** power) === number || Math.round(fraction * 10 ** power) === number) return true;
    return false;
  });
}

/** A list of all the matches in a long text would take more memory than the text. */
function forEachMatch(text: string, pattern: RegExp, visit: (match: string) => unknown): void {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) visit(match[0]);
}

/** Finds the ids and numbers in one trial's texts that came from a random source. */
export class RandomValues {
  readonly #since = handedOut.fractionCount;
  #own = { count: this.#since, fractions: [] as number[], words: new Set<string>() };

  in(text: string): VolatileValue[] {
    indexNewDraws();
    const ids: string[] = [];
    // The version bits of a UUID overwrite some of what was drawn, and version 7 begins with the time.
    const takeUuid = (id: string): string => {
      if (isDrawn(id.slice(-10))) ids.push(id);
      return " ";
    };
    const rest = text.includes("-") ? text.replace(UUID, takeUuid) : text;
    if (/[+/=]/.test(rest)) ids.push(...(rest.match(BASE64) ?? []).filter((id) => /[+/=]/.test(id) && isDrawn(id)));
    forEachMatch(rest, TOKEN, (token) => token.length >= PIECE && ids.push(...drawnParts(token)));
    const { fractions, words } = this.#ownDraws();
    if (words.size > 0) forEachMatch(rest, SHORT_WORD, (word) => words.has(word.toLowerCase()) && ids.push(word));
    const found: VolatileValue[] = [];
    if (fractions.length + handedOut.integers.size > 0)
      forEachMatch(rest, NUMBER, (value) => {
        if (handedOut.integers.has(value) || isScaled(value, fractions)) found.push({ value, kind: "random number" });
      });
    for (const value of ids) found.push({ value, kind: "id" });
    return found;
  }

  /** `words` holds the usual short cuts of each fraction's digits in base 36. */
  #ownDraws(): { fractions: number[]; words: Set<string> } {
    if (this.#own.count === handedOut.fractionCount) return this.#own;
    const fractions = fractionsSince(this.#since, DRAWS_FOR_NUMBERS);
    const words = fractions
      .map((fraction) => fraction.toString(36))
      .flatMap((digits) => [
        digits.slice(2, 6),
        digits.slice(2, 7),
        digits.slice(7),
        digits.slice(-4),
        digits.slice(-5),
      ]);
    this.#own = { count: handedOut.fractionCount, fractions, words: new Set(words) };
    return this.#own;
  }
}
