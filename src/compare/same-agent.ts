// A few recorded trials can't show all that a random agent does, so something new in one trial needn't be a change.
import type { Baseline } from "../core/baseline.js";
import type { Trial } from "../core/run.js";
import { differsFrom, mayBeChance } from "./changes.js";
import { writeChangedByCode } from "./code-writes.js";
import { writeOutsideNoise } from "./write-changes.js";

/**
 * Whether the baseline still stands for the trials. Where its suite's model is known to vary, some may stray by chance, as
 * long as they write the same and another still behaves as recorded.
 */
export function behavesAlike(baseline: Baseline, trials: readonly Trial[], ignore: readonly string[]): boolean {
  const finished = trials.filter(({ trace }) => trace.error === null || trials.length === 1);
  const others = finished.filter(({ trace }) => differsFrom(baseline, trace, ignore));
  if (others.length === 0) return true;
  if (!baseline.noise || !baseline.suite_varies || others.length === finished.length) return false;
  return others.every(
    ({ trace }) =>
      mayBeChance(baseline, trace, ignore) &&
      writeChangedByCode(baseline, trace, ignore) === undefined &&
      writeOutsideNoise(baseline, trace, baseline.allowances, ignore) === undefined,
  );
}
