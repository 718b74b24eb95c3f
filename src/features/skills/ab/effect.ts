import {
  countOf,
  exactDropTest,
  exactRiseTest,
  type Interval,
  mean,
  type Paired,
  resampleDifference,
  sum,
  wilsonInterval,
} from "../../../stats/index.js";

/** An effect is the treatment minus a control arm, over the tasks that have trials in both. Tasks weigh the same. */
export interface Effect {
  tasks: number;
  control: number;
  treatment: number;
  difference: number;
  interval_95: Interval;
  interval_90: Interval;
}

/** These are one task's trials in the treatment and in the arm that it is compared with. */
type Arms<Value> = { control: readonly Value[]; treatment: readonly Value[] };

/** This is a difference in pass rates, as measured and as it would look with more tasks like these. */
export interface PassEffect {
  measured: Effect;
  projected(tasks: number): Effect;
}

/** Measures the change in tokens, dollars or time per trial. Returns null if no task has trials in both arms. */
export function pairedEffect(tasks: readonly Arms<number>[], seed: number): Effect | null {
  const pairs: Paired[] = tasks
    .filter(hasBoth)
    .map(({ control, treatment }) => ({ before: control, after: treatment }));
  if (pairs.length === 0) return null;
  const control = mean(pairs.map(({ before }) => mean(before)));
  const treatment = mean(pairs.map(({ after }) => mean(after)));
  const intervalAt = resampleDifference(pairs, seed);
  return {
    tasks: pairs.length,
    control,
    treatment,
    difference: tidy(treatment - control),
    interval_95: tidyEnds(intervalAt(0.95)),
    interval_90: tidyEnds(intervalAt(0.9)),
  };
}

/** Works like `pairedEffect`, but widens the intervals, since resampling a few equal results overstates certainty. */
export function passEffect(tasks: readonly Arms<boolean>[], seed: number): PassEffect | null {
  const paired = tasks.filter(hasBoth);
  const resampled = pairedEffect(
    paired.map(({ control, treatment }) => ({ control: control.map(Number), treatment: treatment.map(Number) })),
    seed,
  );
  if (!resampled) return null;
  const { difference } = resampled;
  const counts = paired.map(({ control, treatment }) => ({ before: countOf(control), now: countOf(treatment) }));
  const chanceOfDrop = exactDropTest(counts);
  const chanceOfRise = exactRiseTest(counts);
  const trials = sum(counts.map(({ before, now }) => Math.min(before.trials, now.trials)));

  function widen(interval: Interval, confidence: number, tasks: number): Interval {
    const growth = tasks / paired.length;
    const least = leastMargin(tasks, trials * growth, confidence);
    const low = Math.max(-1, difference - Math.max(least, (difference - interval.low) / Math.sqrt(growth)));
    const high = Math.min(1, difference + Math.max(least, (interval.high - difference) / Math.sqrt(growth)));
    // An interval leaves out 0 only if the exact test agrees.
    const tail = (1 - confidence) / 2;
    return tidyEnds({
      low: chanceOfRise ** growth <= tail ? low : Math.min(low, 0),
      high: chanceOfDrop ** growth <= tail ? high : Math.max(high, 0),
    });
  }
  const projected = (tasks: number): Effect => ({
    ...resampled,
    tasks,
    interval_95: widen(resampled.interval_95, 0.95, tasks),
    interval_90: widen(resampled.interval_90, 0.9, tasks),
  });
  return { measured: projected(paired.length), projected };
}

/**
 * Returns the effect that a sample of this size can miss altogether: an outcome too rare for its trials,
 * or a kind of task too rare for its tasks, on which the skill moves one trial in three.
 */
function leastMargin(tasks: number, trials: number, confidence: number): number {
  const unseenTasks = 1 - ((1 - confidence) / 2) ** (1 / tasks);
  return Math.max(wilsonInterval(0, trials, confidence).high, unseenTasks / 3);
}

function hasBoth({ control, treatment }: Arms<unknown>): boolean {
  return control.length > 0 && treatment.length > 0;
}

/** Thirds that cancel leave 1e-17 behind, which must not count as above 0. */
function tidy(value: number): number {
  return Math.round(value * 1e12) / 1e12 || 0;
}

function tidyEnds({ low, high }: Interval): Interval {
  return { low: tidy(low), high: tidy(high) };
}
