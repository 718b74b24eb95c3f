import { type Random, seededRandom } from "./random.js";
import type { Interval } from "./rates.js";

/** One task's trials under two conditions. Neither list may be empty. */
export type Paired = { before: readonly number[]; after: readonly number[] };

const RESAMPLES = 4000;

/**
 * Percentile intervals for the mean over tasks of `after` minus `before`. Each resample draws tasks, and then
 * trials within each task and condition. The order in which a task's trials finished makes no difference.
 */
export function resampleDifference(tasks: readonly Paired[], seed: number): (confidence: number) => Interval {
  const random = seededRandom(seed);
  const sorted = tasks.map(({ before, after }) => ({
    before: Float64Array.from(before).sort(),
    after: Float64Array.from(after).sort(),
  }));
  const differences = Float64Array.from({ length: RESAMPLES }, () => resampleTasks(sorted, random)).sort();
  return (confidence) => {
    const outside = Math.round((RESAMPLES * (1 - confidence)) / 2);
    return { low: differences[outside] ?? 0, high: differences[RESAMPLES - 1 - outside] ?? 0 };
  };
}

function resampleTasks(tasks: readonly Record<keyof Paired, Float64Array>[], random: Random): number {
  let total = 0;
  for (let draw = 0; draw < tasks.length; draw++) {
    const task = tasks[Math.floor(random() * tasks.length)];
    if (task) total += resampleMean(task.after, random) - resampleMean(task.before, random);
  }
  return total / tasks.length;
}

function resampleMean(sorted: Float64Array, random: Random): number {
  if (sorted[0] === sorted[sorted.length - 1]) return sorted[0] ?? 0;
  let total = 0;
  for (let draw = 0; draw < sorted.length; draw++) total += sorted[Math.floor(random() * sorted.length)] ?? 0;
  return total / sorted.length;
}
