const logFactorials = [0];

function logFactorial(n: number): number {
  for (let next = logFactorials.length; next <= n; next++) {
    logFactorials.push((logFactorials[next - 1] ?? 0) + Math.log(next));
  }
  return logFactorials[n] ?? Number.NaN;
}

function logChoose(n: number, k: number): number {
  return k < 0 || k > n ? -Infinity : logFactorial(n) - logFactorial(k) - logFactorial(n - k);
}

/** The chance of `hits` in `draws` independent draws. */
export function binomial(hits: number, draws: number, rate: number): number {
  if (rate === 0 || rate === 1) return hits === rate * draws ? 1 : 0;
  return Math.exp(logChoose(draws, hits) + hits * Math.log(rate) + (draws - hits) * Math.log1p(-rate));
}

/** The chance of `hits` marked items among `draws`, taken without replacement from `total` of which `marked` are. */
export function hypergeometric(hits: number, draws: number, marked: number, total: number): number {
  return Math.exp(logChoose(marked, hits) + logChoose(total - marked, draws - hits) - logChoose(total, draws));
}

/** The z for which a standard normal lies within ±z with this chance. */
export function normalCritical(confidence: number): number {
  return solveRising(normalWithin, confidence, 9);
}

function normalWithin(z: number): number {
  let sum = 0;
  for (let term = z, odd = 3; sum + term > sum; term *= (z * z) / odd, odd += 2) sum += term;
  return sum * Math.sqrt(2 / Math.PI) * Math.exp((-z * z) / 2);
}

/** Where, between 0 and `most`, a rising function reaches `target`. */
function solveRising(rising: (x: number) => number, target: number, most: number): number {
  let [low, high] = [0, most];
  for (let step = 0; step < 48; step++) {
    const middle = (low + high) / 2;
    if (rising(middle) < target) low = middle;
    else high = middle;
  }
  return high;
}
