import { type Run, spentByAgent, type Trial } from "../core/run.js";
import { totalUsd } from "../core/trace.js";

/** What a run cost, and what replay saved. A figure is null if a price is unknown. */
export interface RunCosts {
  /** The agent's live model calls. */
  agent_usd: number | null;
  /** Judges and simulated users. */
  judges_usd: number | null;
  /** What the replayed calls had cost when they were recorded. */
  replay_saved_usd: number | null;
}

export function runCosts(run: Run): RunCosts {
  const trials = run.cases.flatMap((one) => one.trials);
  const total = (costOf: (trial: Trial) => number | null): number | null => totalUsd(trials.map(costOf));
  return {
    agent_usd: total(spentByAgent),
    judges_usd: total((trial) => trial.judge_cost_usd),
    replay_saved_usd: total((trial) => (trial.replay ? trial.replay.saved_usd : 0)),
  };
}
