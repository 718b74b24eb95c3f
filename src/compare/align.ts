import { diffArrays } from "diff";

type Key = string | number;
type Pair = [before: number, after: number];

/** Indexes into two lists. A missing side was added or removed. */
export type AlignedPair = { before?: number; after?: number; moved?: true };

/** Aligning takes up to length × edits comparisons. Limits are counts, not times, so every machine gives one answer. */
const MAX_COMPARISONS = 20_000_000;
const MAX_EDITS = 1000;

/** The items that two lists share, in order. If `bounded`, that took too long, and only their common ends are given. */
export function commonItems(
  before: readonly Key[],
  after: readonly Key[],
  maxEdits = MAX_EDITS,
): { pairs: Pair[]; bounded: boolean } {
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  while (head < shortest && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

  const pairs = Array.from({ length: head }, (_, at): Pair => [at, at]);
  const [old, now] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  const middle = old.length === 0 || now.length === 0 ? [] : sharedPairs(old, now, maxEdits);
  for (const [from, to] of middle ?? []) pairs.push([head + from, head + to]);
  for (let left = tail; left > 0; left--) pairs.push([before.length - left, after.length - left]);
  return { pairs, bounded: middle === undefined };
}

function sharedPairs(before: Key[], after: Key[], maxEdits: number): Pair[] | undefined {
  // An item that only one side has can't match, so it need not count toward the limit.
  const from = indexesAlsoIn(before, after);
  const to = indexesAlsoIn(
    after,
    from.map((at) => before[at] as Key),
  );
  const maxEditLength = Math.min(maxEdits, Math.ceil(MAX_COMPARISONS / (from.length + to.length + 1)));
  const runs = diffArrays(
    from.map((at) => before[at]),
    to.map((at) => after[at]),
    { maxEditLength },
  );
  if (!runs) return undefined;
  const pairs: Pair[] = [];
  let [old, now] = [0, 0];
  for (const { added, removed, count } of runs) {
    for (let at = 0; !added && !removed && at < count; at++) pairs.push([from[old + at], to[now + at]] as Pair);
    if (!added) old += count;
    if (!removed) now += count;
  }
  return pairs;
}

function indexesAlsoIn(items: Key[], others: Key[]): number[] {
  const present = new Set(others);
  const indexes: number[] = [];
  for (let at = 0; at < items.length; at++) if (present.has(items[at] as Key)) indexes.push(at);
  return indexes;
}

/**
 * Pairs the items of two lists. Each item is given as its keys, the strictest first: what one key leaves unmatched is
 * tried with the next. With `moves`, items with the same key at the level `exact` are paired even out of order.
 */
export function align(
  before: readonly Key[][],
  after: readonly Key[][],
  { moves = false, exact = 0 } = {},
): AlignedPair[] {
  const partners = new Map<number, number>();
  const moved = new Map<number, number>();
  const levels = before[0]?.length ?? 0;
  const keysAt = (items: readonly Key[][], indexes: number[], level: number): Key[] =>
    indexes.map((at) => items[at]?.[level] as Key);
  const matchGaps = (level: number): void => {
    for (const [from, to] of gapsOf(rowsOf(before.length, after.length, partners, moved))) {
      const { pairs } = commonItems(keysAt(before, from, level), keysAt(after, to, level));
      for (const [old, now] of pairs) partners.set(to[now] as number, from[old] as number);
    }
  };

  for (let level = 0; level <= exact; level++) matchGaps(level);
  const [old, now] = [before, after].map((items) => items.map((keys) => keys[exact])) as [Key[], Key[]];
  if (moves) findMoves(old, now, partners, moved);
  const edits = before.length + after.length - 2 * partners.size - moved.size;
  if (editsInPlace(before, after) <= edits) return before.map((_, at) => ({ before: at, after: at }));
  for (let level = exact + 1; level < levels; level++) matchGaps(level);
  return rowsOf(before.length, after.length, partners, moved);
}

/** How many items differ if each is paired by its position. Repeated items can lead a search away from that. */
function editsInPlace(before: readonly Key[][], after: readonly Key[][]): number {
  const fits = before.length === after.length && before.every((keys, at) => keys.at(-1) === after[at]?.at(-1));
  return fits ? before.filter((keys, at) => keys[0] !== after[at]?.[0]).length : Number.POSITIVE_INFINITY;
}

function findMoves(
  before: readonly Key[],
  after: readonly Key[],
  partners: Map<number, number>,
  moved: Map<number, number>,
): void {
  const taken = new Set(partners.values());
  const waiting = new Map<Key | undefined, number[]>();
  for (let at = before.length - 1; at >= 0; at--) {
    const key = before[at];
    if (!waiting.has(key)) waiting.set(key, []);
    if (!taken.has(at)) waiting.get(key)?.push(at);
  }
  after.forEach((key, at) => {
    const from = partners.has(at) ? undefined : waiting.get(key)?.pop();
    if (from !== undefined) moved.set(at, from);
  });
}

/** In the order of the second list, with what was removed ahead of what took its place. */
function rowsOf(
  beforeCount: number,
  afterCount: number,
  partners: Map<number, number>,
  moved: Map<number, number>,
): AlignedPair[] {
  const taken = new Set([...partners.values(), ...moved.values()]);
  const rows: AlignedPair[] = [];
  const leaving = new Set(moved.values());
  let next = 0;
  const addRemoved = (): void => {
    for (; next < beforeCount && (!taken.has(next) || leaving.has(next)); next++) {
      if (!taken.has(next)) rows.push({ before: next });
    }
  };
  addRemoved();
  for (let after = 0; after < afterCount; after++) {
    const before = partners.get(after);
    if (before === undefined) {
      rows.push(moved.has(after) ? { before: moved.get(after), after, moved: true } : { after });
      continue;
    }
    rows.push({ before, after });
    next = before + 1;
    addRemoved();
  }
  return rows;
}

/** The unmatched indexes of both sides between each two matches. */
function gapsOf(rows: AlignedPair[]): [number[], number[]][] {
  const gaps: [number[], number[]][] = [];
  let gap: [number[], number[]] | undefined;
  for (const { before, after, moved } of rows) {
    if (moved) continue;
    if (before !== undefined && after !== undefined) {
      gap = undefined;
      continue;
    }
    if (!gap) gaps.push((gap = [[], []]));
    if (before !== undefined) gap[0].push(before);
    if (after !== undefined) gap[1].push(after);
  }
  return gaps.filter(([from, to]) => from.length > 0 && to.length > 0);
}
