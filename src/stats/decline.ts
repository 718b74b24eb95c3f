// Finds the moment since which a case has looked worse, and puts that suspicion to new trials.
import type { Count } from "../core/baseline.js";
import type { Split } from "../core/evidence.js";
import { exactDropTest } from "./exact-tests.js";
import { addCounts, likelyRate } from "./rates.js";
import type { Decision } from "./stopping-rule.js";

/** A split this unlikely is only a suspicion, since it is the worst of many. */
const SUSPICIOUS = 0.01;

/** The split at which a drop explains the trials best, if that drop is suspicious. The first split must hold all trials. */
export function likeliestDecline(splits: readonly Split[]): Split | undefined {
  const all = addCounts(splits.slice(0, 1).flatMap(({ before, after }) => [before, after]));
  let [likeliest, most]: [Split | undefined, number] = [undefined, 0];
  for (const split of splits) {
    const { after } = split;
    // A split's own `before` lacks the red runs. The first weeks of a decline would look clean, and it would be dated late.
    const before = { passed: all.passed - after.passed, trials: all.trials - after.trials };
    if (after.passed * before.trials >= before.passed * after.trials) continue;
    const gain = logLikelihood(before) + logLikelihood(after) - logLikelihood(all);
    if (gain > most) [likeliest, most] = [split, gain];
  }
  const isSuspicious = likeliest && exactDropTest([{ before: likeliest.before, now: likeliest.after }]) <= SUSPICIOUS;
  return isSuspicious ? likeliest : undefined;
}

function logLikelihood({ passed, trials }: Count, rate = passed / trials): number {
  return (passed && passed * Math.log(rate)) + (trials - passed && (trials - passed) * Math.log1p(-rate));
}

/** Wald's test gives up on a decline at these odds against it. */
const RECOVERED_ODDS = 20;

export interface DeclineLevels {
  /** For the trials since the decline began, the new ones included. It pays for having searched all cases. */
  pooled: number;
  /** For the new trials alone, so that a case that was mended is not red for its past. */
  alone: number;
  cap: number;
}

/** Decides whether a case that has looked worse since some run is still so, from its new trials. */
export function decideDecline({ before, after }: Split, now: Count, { pooled, alone, cap }: DeclineLevels): Decision {
  const isProved = (fresh: Count): boolean =>
    exactDropTest([{ before, now: fresh }]) <= alone &&
    exactDropTest([{ before, now: addCounts([after, fresh]) }]) <= pooled;
  if (now.passed === now.trials) return "settled";
  if (isProved(now)) return "regression";
  const [good, bad] = [likelyRate(before), likelyRate(after)];
  const left = cap - now.trials;
  // It goes on only if a proof is in sight, with a tenth more failures than the decline has had.
  const hoped = addCounts([now, { passed: Math.floor(left * Math.max(0, bad - 0.1)), trials: left }]);
  const isRecovered = logLikelihood(now, good) - logLikelihood(now, bad) >= Math.log(RECOVERED_ODDS);
  return left > 0 && !isRecovered && isProved(hoped) ? "more" : "settled";
}
