/** More trials up front add little: at five, a case that passes half the time shows a failure 97 times in 100. */
const MOST_UP_FRONT = 5;

/**
 * Shares out the `spare` trials that replayed cases saved. `planned` holds the up-front trials of each case that may
 * have more, and the result holds its new number. Those with the fewest come first, and then the earlier ones.
 */
export function shareSpareTrials(planned: readonly number[], spare: number): number[] {
  let [shares, left] = [[...planned], spare];
  for (let level = 1; level <= MOST_UP_FRONT; level++)
    shares = shares.map((trials) => (trials < level && left-- > 0 ? trials + 1 : trials));
  return shares;
}
