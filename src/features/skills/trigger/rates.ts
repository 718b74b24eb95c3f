import { type Interval, mean, sum, wilsonInterval } from "../../../stats/index.js";

/** This lists, for each trial of a prompt, the skills that were loaded, in order. */
export type Loads = readonly (readonly string[])[];

export interface FiringRate {
  fired: number;
  trials: number;
  /** This counts the prompts that have a trial. */
  prompts: number;
  /** This is the mean of the prompts' own rates, or null if there was no trial. */
  rate: number | null;
  interval_95: Interval | null;
}

export function timesFired(skill: string, loads: Loads): number {
  return loads.filter((loaded) => loaded.includes(skill)).length;
}

/** The interval counts prompts, not trials: one prompt that fires ten times says little about the next. */
export function firingRate(skill: string, prompts: readonly Loads[]): FiringRate {
  const tried = prompts.filter((loads) => loads.length > 0);
  const rates = tried.map((loads) => timesFired(skill, loads) / loads.length);
  return {
    fired: sum(tried.map((loads) => timesFired(skill, loads))),
    trials: sum(tried.map((loads) => loads.length)),
    prompts: tried.length,
    rate: tried.length > 0 ? mean(rates) : null,
    interval_95: tried.length > 0 ? wilsonInterval(sum(rates), tried.length) : null,
  };
}

/** Counts the trials in which each skill was loaded first, the highest count first. Null stands for no skill. */
export function firstLoadedCounts(loads: Loads): { skill: string | null; trials: number }[] {
  const counts = new Map<string | null, number>();
  for (const [first = null] of loads) counts.set(first, (counts.get(first) ?? 0) + 1);
  return [...counts].map(([skill, trials]) => ({ skill, trials })).sort((left, right) => right.trials - left.trials);
}
