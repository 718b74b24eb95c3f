/** Above this many pairs, lists are not aligned by likeness. */
const MAX_PAIRS = 40_000;

export function wordsOf(text: string): Set<string> {
  return new Set(text.toLowerCase().match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{N}_]+/gu));
}

/** The share of their words that two texts have in common, from 0 to 1. */
export function likeness(one: ReadonlySet<string>, other: ReadonlySet<string>): number {
  let shared = 0;
  for (const word of one) if (other.has(word)) shared++;
  return one.size + other.size === 0 ? 1 : (2 * shared) / (one.size + other.size);
}

export type Run<Item> = { before: Item[]; after: Item[]; isPair?: true };

/** Pairs two lists in order, for the highest sum of scores. What lies between two pairs is one run. */
export function pairUp<Item>(before: Item[], after: Item[], score: (old: Item, now: Item) => number): Run<Item>[] {
  if (before.length * after.length > MAX_PAIRS) return [{ before, after }];
  const best = Array.from({ length: before.length + 1 }, () => new Float64Array(after.length + 1));
  const at = (from: number, to: number): number => best[from]?.[to] ?? 0;
  for (let from = before.length - 1; from >= 0; from--) {
    for (let to = after.length - 1; to >= 0; to--) {
      const paired = score(before[from] as Item, after[to] as Item) + at(from + 1, to + 1);
      (best[from] as Float64Array)[to] = Math.max(paired, at(from + 1, to), at(from, to + 1));
    }
  }
  const runs: Run<Item>[] = [];
  const between = (): Run<Item> => {
    if (runs.at(-1)?.isPair ?? runs.length === 0) runs.push({ before: [], after: [] });
    return runs.at(-1) as Run<Item>;
  };
  for (let [from, to] = [0, 0]; from < before.length || to < after.length; ) {
    if (from < before.length && at(from, to) === at(from + 1, to)) between().before.push(before[from++] as Item);
    else if (to < after.length && at(from, to) === at(from, to + 1)) between().after.push(after[to++] as Item);
    else runs.push({ before: [before[from++] as Item], after: [after[to++] as Item], isPair: true });
  }
  return runs;
}
