export interface Described {
  name: string;
  description: string;
}

export interface Collision {
  /** These are indexes into the given list of skills. */
  pair: [number, number];
  /** The TF-IDF cosine, from 0 to 1. */
  similarity: number;
  /** These words add most to the similarity. */
  terms: string[];
}

/** The terms are ids, with the commonest first. The weights are normalised to length 1. */
interface Vector {
  terms: number[];
  weights: number[];
}

type Rival = { other: number; similarity: number };

/** A thousand near copies make half a million pairs, so we keep only each skill's closest few. */
const RIVALS_KEPT = 5;
const TERMS_SHOWN = 6;

const STOP_WORDS = new Set(
  `a about after all also an and any are as ask asks at be been before but by can could do does each eg etc for from has
  have how if in including into is it its like may mention mentions more must need needs no not of on one only or other
  should skill skills so such than that the their them then there these they this those to trigger triggers up use used
  user users uses using via want wants was what when whenever where whether which while who will with without would you
  your`.split(/\s+/),
);
/** Skills on any subject use these words, so they make a collision only where two descriptions are nearly the same. */
const GENERIC_WORDS = new Set(
  `add agent app application best build building change check checking claude code codebase coding command create creating
  data dev develop developer development edit existing feature file find fix generate get guide guideline help helper
  implement implementation make manage new pattern practice project provide read repo repository request review run running
  script set setup suite support task test tested tester testing tool update work workflow working write writing`.split(
    /\s+/,
  ),
);
const NEARLY_THE_SAME = 0.8;
/** Scripts that are written with no spaces are compared by pairs of characters. */
const WORD =
  /(?=([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{2})).|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}]){2,40}/gu;

function countTerms({ name, description }: Described): Map<string, number> {
  const counts = new Map<string, number>();
  for (const match of `${name} ${description}`.normalize("NFKC").toLowerCase().matchAll(WORD)) {
    const word = match[1] ?? match[0];
    if (STOP_WORDS.has(word)) continue;
    const term = word.endsWith("s") ? word.replace(/(?<=..)ies$/, "y").replace(/(?<=..[^isu])s$/, "") : word;
    counts.set(term, (counts.get(term) ?? 0) + 1);
  }
  return counts;
}

function vectorize(skills: readonly Described[]): { vectors: Vector[]; vocabulary: string[] } {
  const documents = skills.map(countTerms);
  const frequency = new Map<string, number>();
  for (const counts of documents) for (const term of counts.keys()) frequency.set(term, (frequency.get(term) ?? 0) + 1);
  const ranked = [...frequency].sort((left, right) => right[1] - left[1]);
  const known = new Map(
    ranked.map(([term, uses], id) => [term, { id, idf: Math.log((1 + skills.length) / (1 + uses)) + 1 }]),
  );
  const vectors = documents.map((counts) => {
    const entries = Array.from(counts, ([term, count]) => {
      const { id, idf } = known.get(term) as { id: number; idf: number };
      return { id, weight: count * idf };
    }).sort((left, right) => left.id - right.id);
    const length = Math.sqrt(entries.reduce((sum, { weight }) => sum + weight ** 2, 0));
    return { terms: entries.map(({ id }) => id), weights: entries.map(({ weight }) => weight / length) };
  });
  return { vectors, vocabulary: ranked.map(([term]) => term) };
}

/**
 * Visits every pair whose cosine reaches the threshold, without comparing all pairs. A vector's commonest terms stay
 * out of the index while their length is under the threshold: they alone can't make a match, so any match shares a
 * rarer term, and only vectors that do are compared.
 */
function forEachSimilar(
  vectors: Vector[],
  termCount: number,
  threshold: number,
  visit: (a: number, b: number, similarity: number) => void,
): void {
  const index = Array.from({ length: termCount }, () => ({ owners: [] as number[], weights: [] as number[] }));
  const unindexed = vectors.map(() => ({ count: 0, length: 0 }));
  const scores = new Float64Array(vectors.length);
  const dense = new Float64Array(termCount);
  for (const [current, { terms, weights }] of vectors.entries()) {
    const candidates: number[] = [];
    const own = unindexed[current] as { count: number; length: number };
    for (const [at, term] of terms.entries()) {
      const weight = weights[at] as number;
      const posting = index[term] as (typeof index)[number];
      dense[term] = weight;
      for (let entry = 0; entry < posting.owners.length; entry++) {
        const other = posting.owners[entry] as number;
        if (scores[other] === 0) candidates.push(other);
        scores[other] = (scores[other] as number) + weight * (posting.weights[entry] as number);
      }
      const length = Math.hypot(own.length, weight);
      if (own.count === at && length < threshold) Object.assign(own, { count: at + 1, length });
      else {
        posting.owners.push(current);
        posting.weights.push(weight);
      }
    }
    for (const other of candidates) {
      let score = scores[other] as number;
      scores[other] = 0;
      const { count, length } = unindexed[other] as typeof own;
      if (score + length < threshold) continue;
      const rest = vectors[other] as Vector;
      for (let at = 0; at < count; at++)
        score += (rest.weights[at] as number) * (dense[rest.terms[at] as number] as number);
      if (score >= threshold) visit(other, current, score);
    }
    for (const term of terms) dense[term] = 0;
  }
}

function keepClosest(rivals: Rival[], other: number, similarity: number): void {
  if (similarity <= (rivals[RIVALS_KEPT - 1]?.similarity ?? 0)) return;
  rivals.push({ other, similarity });
  rivals.sort((left, right) => right.similarity - left.similarity).splice(RIVALS_KEPT);
}

function sharedTerms(left: Vector, right: Vector): number[] {
  const weights = new Map(right.terms.map((term, at) => [term, right.weights[at] as number]));
  return left.terms
    .map((term, at) => ({ term, share: (left.weights[at] as number) * (weights.get(term) ?? 0) }))
    .filter(({ share }) => share > 0)
    .sort((a, b) => b.share - a.share)
    .slice(0, TERMS_SHOWN)
    .map(({ term }) => term);
}

/** Finds skills whose names and descriptions compete, closest first. `total` also counts unlisted pairs. */
export function findCollisions(
  skills: readonly Described[],
  threshold: number,
  canCompete: (left: number, right: number) => boolean,
): { collisions: Collision[]; total: number } {
  const { vectors, vocabulary } = vectorize(skills);
  const rivals = skills.map((): Rival[] => []);
  const subjects = vectors.map(({ terms }) => terms.filter((term) => !GENERIC_WORDS.has(vocabulary[term] as string)));
  const shareSubject = (left: number, right: number): boolean =>
    (subjects[left] as number[]).some((term) => subjects[right]?.includes(term));
  let total = 0;
  // Rounding must not keep two equal descriptions under a threshold of 1.
  forEachSimilar(vectors, vocabulary.length, threshold - 1e-9, (left, right, similarity) => {
    if (!canCompete(left, right) || (similarity < NEARLY_THE_SAME && !shareSubject(left, right))) return;
    total++;
    keepClosest(rivals[left] as Rival[], right, similarity);
    keepClosest(rivals[right] as Rival[], left, similarity);
  });
  const collisions = rivals.flatMap((closest, own) =>
    closest
      .filter(({ other }) => own < other || !rivals[other]?.some((rival) => rival.other === own))
      .map(
        ({ other, similarity }): Collision => ({
          pair: own < other ? [own, other] : [other, own],
          similarity: Math.round(similarity * 1000) / 1000,
          terms: sharedTerms(vectors[own] as Vector, vectors[other] as Vector).map(
            (term) => vocabulary[term] as string,
          ),
        }),
      ),
  );
  return { collisions: collisions.sort((left, right) => right.similarity - left.similarity), total };
}
