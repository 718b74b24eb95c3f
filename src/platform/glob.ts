/** Matches a set in brackets, whose first member may be `]`, or else any one character. */
const PIECE = /\[(?:!.|[^!])[^\]]*\]|./gsu;

export function isGlob(pattern: string): boolean {
  return /[*?]|\[.+\]/.test(pattern);
}

/**
 * Matches whole names as fnmatch does, in the same letter case: `*`, `?` and `[…]` are the only special forms.
 * Libraries for paths give meaning to slashes, dots and braces too, which are ordinary in the name of a case or a tool.
 */
export function globMatcher(pattern: string): (name: string) => boolean {
  if (!isGlob(pattern)) return (name) => name === pattern;
  const pieces = pattern.match(PIECE) ?? [];
  const tests = pieces.map(testOf);
  return (name) => {
    const characters = [...name];
    let [piece, at, star, starEnd] = [0, 0, -1, 0];
    // Only the latest `*` backtracks, so the time is at most the pattern's length times the name's.
    while (at < characters.length) {
      if (pieces[piece] === "*") [star, starEnd] = [piece++, at];
      else if (tests[piece]?.(characters[at] as string)) [piece, at] = [piece + 1, at + 1];
      else if (star >= 0) [piece, at] = [star + 1, ++starEnd];
      else return false;
    }
    return pieces.slice(piece).every((rest) => rest === "*");
  };
}

function testOf(piece: string): (character: string) => boolean {
  if (piece === "?") return () => true;
  if (piece === "[" || !piece.startsWith("[")) return (character) => character === piece;
  const isNegated = piece[1] === "!";
  const ranges = [...piece.slice(isNegated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu)];
  return (character) => ranges.some(([, from = "", to = from]) => from <= character && character <= to) !== isNegated;
}
