import type { Count } from "../core/baseline.js";
import { hypergeometric } from "./distributions.js";

/** Chances of consecutive totals, the first of which is `least`. */
type Distribution = { least: number; chances: number[] };

/** Tails below this are dropped, which keeps a sum over thousands of cases narrow. */
const NEGLIGIBLE = 1e-18;

/**
 * The exact one-sided p-value for "passes less often now", stratified by case: how often so few passes would fall
 * among the new trials if each case's results were dealt out again at random. For one case it is Fisher's test.
 * A case's passes count `weight` times, which must be a whole number that doesn't depend on which side they fell on.
 */
export function exactDropTest(cases: readonly { before: Count; now: Count; weight?: number }[]): number {
  if (cases.every(({ now }) => now.passed === now.trials)) return 1;
  const { least, chances } = addAll(cases.map(({ before, now, weight = 1 }) => passesByChance(before, now, weight)));
  const passed = cases.reduce((total, { now, weight = 1 }) => total + weight * now.passed, 0);
  const tail = chances.reduce((total, chance, index) => (least + index <= passed ? total + chance : total), 0);
  return Math.min(1, tail);
}

/** The same test for "passes more often now". */
export function exactRiseTest(cases: readonly { before: Count; now: Count }[]): number {
  return exactDropTest(cases.map(({ before, now }) => ({ before: now, now: before })));
}

function passesByChance(before: Count, now: Count, weight: number): Distribution {
  const [passed, trials] = [before.passed + now.passed, before.trials + now.trials];
  const least = Math.max(0, passed - before.trials);
  const chances: number[] = [];
  for (let hits = least; hits <= Math.min(passed, now.trials); hits++) {
    while (chances.length < (hits - least) * weight) chances.push(0);
    chances.push(hypergeometric(hits, now.trials, passed, trials));
  }
  return { least: least * weight, chances };
}

function addAll(parts: readonly Distribution[]): Distribution {
  if (parts.length < 2) return parts[0] ?? { least: 0, chances: [1] };
  const half = parts.length >> 1;
  return add(addAll(parts.slice(0, half)), addAll(parts.slice(half)));
}

function add(left: Distribution, right: Distribution): Distribution {
  const chances = new Array<number>(left.chances.length + right.chances.length - 1).fill(0);
  for (let i = 0; i < left.chances.length; i++) {
    if (left.chances[i] === 0) continue;
    for (let j = 0; j < right.chances.length; j++) {
      chances[i + j] = (chances[i + j] ?? 0) + (left.chances[i] ?? 0) * (right.chances[j] ?? 0);
    }
  }
  const first = chances.findIndex((chance) => chance > NEGLIGIBLE);
  const last = chances.findLastIndex((chance) => chance > NEGLIGIBLE);
  return { least: left.least + right.least + first, chances: chances.slice(first, last + 1) };
}
