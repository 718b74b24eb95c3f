import { sandboxNote } from "../../../core/agent.js";
import { type Run, spentOn, type Trial, trialStatus } from "../../../core/run.js";
import { totalUsd } from "../../../core/trace.js";
import { groupBy } from "../../../platform/group-by.js";

export interface AgentFacts {
  name: string;
  title: string;
  version: string;
  /** Null stands for the agent's own default model. */
  model: string | null;
  sandbox: string;
}

/** Every report of a skill's trials states these facts about its run. */
export interface RunFacts {
  id: string;
  folder: string;
  started_at: string;
  duration_ms: number;
  seed: number;
  trials_planned: number;
  trials_scored: number;
  /** The cost is null if a price is unknown. */
  cost_usd: number | null;
  stopped: Run["stopped"] | null;
  /** This lists the reasons why trials could not be scored, with a count for each. */
  unscored: { reason: string; trials: number }[];
  notes: string[];
}

/** Like a timeout, this counts as a failure. Leaving it out would favour an arm whose failures cost the most. */
export function exceededRunBudget({ fault }: Trial): boolean {
  return fault?.code === "over_run_budget";
}

/** A timeout of the agent is a failed trial. One in the set-up, before there was an agent, is not. */
export function isScored(trial: Trial): boolean {
  return (trialStatus(trial) !== "unscored" || exceededRunBudget(trial)) && trial.trace.coding !== undefined;
}

/** Says what went wrong in a trial, if anything did. */
export function reasonOf({ fault, trace, grades }: Trial): string | null {
  const grade = grades.find(({ status }) => status === "error") ?? grades.find(({ status }) => status === "fail");
  return fault?.message ?? trace.error ?? (grade ? `${grade.name}: ${grade.reason}` : null);
}

export function runFacts(
  run: Run,
  about: { folder: string; seed: number; agent: AgentFacts },
  counts: (trial: Trial) => boolean,
): RunFacts {
  const trials = run.cases.flatMap((one) => one.trials);
  const reasons = groupBy(
    trials.filter((one) => !counts(one)),
    (trial) => reasonOf(trial) ?? "the agent did not start",
  );
  const notes = trials.flatMap((trial) => trial.notes ?? []).filter((note) => note !== sandboxNote(about.agent));
  return {
    id: run.id,
    folder: about.folder,
    started_at: run.started_at,
    duration_ms: run.duration_ms,
    seed: about.seed,
    trials_planned: run.cases.reduce((sum, one) => sum + Math.max(one.rules.repeats, one.trials.length), 0),
    trials_scored: trials.filter(counts).length,
    cost_usd: totalUsd(trials.map(spentOn)),
    stopped: run.stopped ?? null,
    unscored: [...reasons].map(([reason, some]) => ({ reason, trials: some.length })),
    notes: [...new Set([...notes, ...run.problems])],
  };
}

/** Returns 130 if the run was interrupted, and 2 if trials are missing or none could be scored. */
export function exitCodeFor({ stopped, trials_scored }: RunFacts): number | undefined {
  if (stopped?.cause === "interrupt") return 130;
  return stopped || trials_scored === 0 ? 2 : undefined;
}
