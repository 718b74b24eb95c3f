import type { Count } from "../core/baseline.js";
import { normalCritical } from "./distributions.js";

export type Interval = { low: number; high: number };

const Z_95 = 1.959963984540054;

/** Wilson's score interval for a pass rate. With no trials it is 0 to 1. */
export function wilsonInterval(passed: number, trials: number, confidence = 0.95): Interval {
  const z = confidence === 0.95 ? Z_95 : normalCritical(confidence);
  const centre = (passed + (z * z) / 2) / (trials + z * z);
  const margin = (z * Math.sqrt((passed * (trials - passed)) / trials + (z * z) / 4)) / (trials + z * z);
  return { low: passed === 0 ? 0 : centre - margin, high: passed === trials ? 1 : centre + margin };
}

/** The unbiased estimate of the chance that `k` fresh trials all pass. It needs `k` trials; with fewer it is 0. */
export function passHatK(passed: number, trials: number, k: number): number {
  if (passed < k) return 0;
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= (passed - drawn) / (trials - drawn);
  return chance;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** The mean of no values is 0. */
export function mean(values: readonly number[]): number {
  return values.length === 0 ? 0 : sum(values) / values.length;
}

export function countOf(results: readonly boolean[]): Count {
  return { passed: results.filter(Boolean).length, trials: results.length };
}

export function addCounts(counts: readonly Count[]): Count {
  const total = { passed: 0, trials: 0 };
  for (const { passed, trials } of counts) {
    total.passed += passed;
    total.trials += trials;
  }
  return total;
}

/** An estimate of a pass rate that is never 0 or 1. */
export function likelyRate({ passed, trials }: Count): number {
  return (passed + 0.5) / (trials + 1);
}
