// Reads the filter box: `is:changed tool:refund -suite:billing some words`.

export const FIELDS = ["is", "suite", "case", "tool", "model", "agent", "assertion", "group"] as const;
export type Field = (typeof FIELDS)[number];

/** A term with no field is text to look for anywhere. */
export type Term = { field?: Field; value: string; isNegated: boolean };

const TERM = new RegExp(String.raw`(-(?=[^\s-]))?(?:(${FIELDS.join("|")}):)?(?:"([^"]*)"(?!\S)|(\S+))`, "g");

/** Plain words that follow each other are one phrase, since people paste what they see. */
export function parseQuery(query: string): Term[] {
  const terms: Term[] = [];
  let phrase: Term | undefined;
  for (const [, minus, field, quoted, word] of query.matchAll(TERM)) {
    const term: Term = { field: field as Field | undefined, value: quoted ?? word ?? "", isNegated: Boolean(minus) };
    // A field whose value is still to be typed filters nothing.
    const isEmpty = term.value.trim() === "" || (!field && FIELDS.some((name) => word === `${name}:`));
    const isPlain = !minus && !field && quoted === undefined && !isEmpty;
    if (isPlain && phrase) phrase.value += ` ${term.value}`;
    else if (!isEmpty) terms.push(term);
    phrase = isPlain ? (phrase ?? term) : undefined;
  }
  return terms;
}

/** Any white space matches any other, and JSON matches with or without its spaces. */
export function patternOf(phrases: readonly string[], flags = "i"): RegExp {
  const source = (phrase: string): string =>
    phrase
      .trim()
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replace(/([:,])\s+|(?<=["\d\]}el])([:,])(?=.)|\s+/g, (_, spaced?: string, bare?: string) =>
        spaced || bare ? `${spaced ?? bare}\\s*` : "\\s+",
      );
  return new RegExp(phrases.map(source).join("|"), flags);
}

/** Adds a term to a query, or takes it out if it is there. */
export function toggleTerm(query: string, term: string): string {
  const words = query.split(/\s+/).filter(Boolean);
  return (words.includes(term) ? words.filter((word) => word !== term) : [...words, term]).join(" ");
}
