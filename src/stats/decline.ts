// Finds the moment since which a case has looked worse, and puts that suspicion to new trials.
import type { Count } from "../core/baseline.js";
import type { Split } from "../core/evidence.js";
import { exactDropTest } from "./exact-tests.js";
import { addCounts } from "./rates.js";

/** A split this unlikely is only a suspicion, since it is the worst of many. */
const SUSPICIOUS = 0.01;

/** The split at which a drop explains the trials best, if that drop is suspicious. */
export function likeliestDecline(splits: readonly Split[]): Split | undefined {
  let [likeliest, most]: [Split | undefined, number] = [undefined, 0];
  for (const split of splits) {
    const { before, after } = split;
    if (after.passed * before.trials >= before.passed * after.trials) continue;
    const gain = logLikelihood(before) + logLikelihood(after) - logLikelihood(addCounts([before, after]));
    if (gain > most) [likeliest, most] = [split, gain];
  }
  const isSuspicious = likeliest && exactDropTest([{ before: likeliest.before, now: likeliest.after }]) <= SUSPICIOUS;
  return isSuspicious ? likeliest : undefined;
}

function logLikelihood({ passed, trials }: Count, rate = passed / trials): number {
  return (passed && passed * Math.log(rate)) + (trials - passed && (trials - passed) * Math.log1p(-rate));
}
