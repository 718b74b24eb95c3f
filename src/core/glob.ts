import { createRequire } from "node:module";
import type picomatch from "picomatch";

const PRIVATE_USE = 0xe000;
const WILDCARD = /(\*+|\?|\[!?\]?[^\]]*\])/;

export function isGlob(pattern: string): boolean {
  return /[*?]|\[.+\]/.test(pattern);
}

/**
 * Matches whole names as fnmatch does, in the same letter case: `*`, `?` and `[…]` are the only special forms.
 * picomatch gives meaning to slashes, dots, braces and more, so all punctuation is moved to private code points first.
 */
export function globMatcher(pattern: string): (name: string) => boolean {
  if (!isGlob(pattern)) return (name) => name === pattern;
  const wide = new Map<string, string>();
  const disguise = (text: string): string =>
    text.replace(/[^\w\u0080-\u2027\u202a-\udfff\uf900-\uffff]/gu, (character) => {
      const code = character.codePointAt(0) as number;
      if (code < 0x80) return String.fromCharCode(PRIVATE_USE + code);
      if (!wide.has(character)) wide.set(character, String.fromCharCode(PRIVATE_USE + 0x80 + wide.size));
      return wide.get(character) as string;
    });
  const translate = (piece: string, at: number): string => {
    if (at % 2 === 0 || piece === "[]" || piece === "[!]") return disguise(piece);
    if (!piece.startsWith("[")) return piece.slice(0, 1);
    const negated = piece[1] === "!";
    const members = piece.slice(negated ? 2 : 1, -1).replace(/(.)-(.)|./gsu, (member, from?: string, to?: string) => {
      if (from === undefined || to === undefined) return disguise(member);
      return disguise(from) <= disguise(to) ? `${disguise(from)}-${disguise(to)}` : "";
    });
    // The extra member, which no name has, keeps the class from being empty.
    return `[${negated ? "^" : ""}${members}\uf8ff]`;
  };
  const match = createRequire(import.meta.url)("picomatch") as typeof picomatch;
  // The leading letter lets `*` match an empty name.
  const glob = `x${pattern.split(WILDCARD).map(translate).join("")}`;
  const expression = match.makeRe(glob, { dot: true, literalBrackets: false, fastpaths: false, windows: false });
  return (name) => expression.test(`x${disguise(name)}`);
}
