// Tells a steady action that changed from one that was steady only by luck.
import { binomial } from "./distributions.js";
import type { Decision } from "./stopping-rule.js";

/**
 * An action was alike in `alike` trials, and `differing` of `trials` new ones do otherwise. `level` is the chance of
 * a false alarm that one action may have, at whatever rate it really varies.
 */
export function decideSteady(alike: number, differing: number, trials: number, level: number, cap: number): Decision {
  if (2 * differing < trials || differing === 0) return "settled";
  if (greatestChance(alike, differing, trials) <= level) return "regression";
  // More trials are worth their price only if going on like this would prove the change.
  const isProvable = trials < cap && greatestChance(alike, Math.ceil((cap * differing) / trials), cap) <= level;
  return isProvable ? "more" : "settled";
}

/** The first of the earlier trials only set the value, so it is no evidence. */
function greatestChance(alike: number, differing: number, trials: number): number {
  const rate = differing / (alike - 1 + trials);
  return (1 - rate) ** (alike - 1) * binomial(differing, trials, rate);
}
