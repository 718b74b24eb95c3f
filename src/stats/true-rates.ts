import type { Count } from "../core/baseline.js";
import { binomial } from "./distributions.js";
import { sum } from "./rates.js";

/** Pass rates, each with a weight. */
export type Mixture = readonly { rate: number; weight: number }[];

/** The cases that share one recorded count. */
export type Cohort = { recorded: Count; cases: number };

const STEPS = 32;
/** The rates run from 0 to 1, and lie closer together near the ends, where a small difference shows in few trials. */
const RATES = Array.from({ length: STEPS + 1 }, (_, step) => (1 - Math.cos((Math.PI * step) / STEPS)) / 2);
/** The share of 0 to 1 that each rate stands for. */
const UNIFORM = normalize(RATES.map((rate, step) => (RATES[step + 1] ?? rate) - (RATES[step - 1] ?? rate)));

/** The prior adds this many cases of any rate, so that a few clean counts never prove that a suite has no noise. */
const PRIOR_CASES = 3;
const FITTING_ROUNDS = 40;

/** How true pass rates are spread over a suite, fitted to its recorded counts by expectation maximization. */
export function fitRates(cohorts: readonly Cohort[]): Mixture {
  const evidence = cohorts.map(({ recorded, cases }) => ({ cases, chances: chancesOf(recorded) }));
  let weights = UNIFORM;
  for (let round = 0; round < FITTING_ROUNDS; round++) {
    const casesAt = UNIFORM.map((share) => share * PRIOR_CASES);
    for (const { cases, chances } of evidence) {
      const shares = update(weights, chances);
      for (let step = 0; step <= STEPS; step++) casesAt[step] = (casesAt[step] ?? 0) + cases * (shares[step] ?? 0);
    }
    weights = normalize(casesAt);
  }
  return toMixture(weights);
}

/** What the true rate of a case in that suite may be, given what it recorded. */
export function posteriorRates(recorded: Count, suite: Mixture): Mixture {
  const weights = suite.map(({ weight }) => weight);
  return toMixture(update(weights, chancesOf(recorded)));
}

export function chanceUnder(mixture: Mixture, { passed, trials }: Count): number {
  return mixture.reduce((total, { rate, weight }) => total + weight * binomial(passed, trials, rate), 0);
}

function chancesOf({ passed, trials }: Count): number[] {
  return RATES.map((rate) => binomial(passed, trials, rate));
}

function update(weights: readonly number[], chances: readonly number[]): number[] {
  return normalize(weights.map((weight, step) => weight * (chances[step] ?? 0)));
}

function normalize(weights: readonly number[]): number[] {
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

function toMixture(weights: readonly number[]): Mixture {
  return RATES.map((rate, step) => ({ rate, weight: weights[step] ?? 0 }));
}
