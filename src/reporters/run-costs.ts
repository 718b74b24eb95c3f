import { isReplay, type Run, type Trial } from "../core/run.js";
import { roundUsd, sumKnown } from "../core/trace.js";

/** What a run paid and what it did not have to. Null where a price is unknown. */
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
  const total = (costOf: (trial: Trial) => number | null): number | null => {
    const sum = sumKnown(trials.map(costOf));
    return sum === null ? null : roundUsd(sum);
  };
  return {
    agent_usd: total(paidFor),
    judges_usd: total((trial) => trial.judge_cost_usd),
    replay_saved_usd: total((trial) => (trial.replay ? trial.replay.saved_usd : 0)),
  };
}

function paidFor(trial: Trial): number | null {
  if (isReplay(trial)) return 0;
  const [cost, saved] = [trial.trace.total_cost_usd, trial.replay ? trial.replay.saved_usd : 0];
  return cost === null || saved === null ? null : Math.max(0, cost - saved);
}
