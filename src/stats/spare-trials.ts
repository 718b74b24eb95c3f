import type { Count } from "../core/baseline.js";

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

/** A share is an average case's, and a few touched cases may all be flakier than that. */
const MOST_SHARES = 10;

/**
 * A replayed case can raise no false alarm, so its share of alpha goes to the touched cases, as its trial does. The
 * arguments are what is known of each, and the result is the number of shares that a touched case then has.
 */
export function shareSpareAlpha(touched: readonly Count[], replayed: readonly Count[]): number {
  // A case that never passed has no share, since it can't get worse.
  const watched = (counts: readonly Count[]): number => counts.filter(({ passed }) => passed > 0).length;
  return Math.min(MOST_SHARES, 1 + Math.floor(watched(replayed) / Math.max(1, watched(touched))));
}
