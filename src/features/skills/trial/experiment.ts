import { fullName } from "../../../core/baseline.js";
import { type Run, spentOn, type Trial } from "../../../core/run.js";
import { type SuiteDefinition, suite } from "../../../core/suite.js";
import { newRun } from "../../../engine/baselines/plan-suites.js";
import type { TrialOptions } from "../../../engine/options.js";
import type { PlannedCase, TrialRequest } from "../../../engine/plan.js";
import { planCase } from "../../../engine/plan-case.js";
import { execute } from "../../../engine/run.js";
import { definedCases } from "../../../engine/select.js";
import { createServices } from "../../../engine/trial/prices.js";
import { HarnessError } from "../../../platform/errors.js";
import { headCommit } from "../../../platform/git/head.js";
import { mean, seededRandom, shuffle } from "../../../stats/index.js";
import { runFolder } from "../../../store/runs.js";
import type { Listener } from "../tasks/run.js";
import type { AgentOptions } from "./agent.js";
import { type Design, type Earlier, saveDesign } from "./design.js";
import type { Plan } from "./plan.js";
import { passedRunBudget } from "./run-facts.js";

/** What `skills trigger` and `skills ab` share. Each is the flag of the same name. */
export interface ExperimentOptions extends TrialOptions, AgentOptions {
  root: string;
  trials?: number;
  seed?: number;
  resume?: boolean;
  allowFlagged?: boolean;
}

export interface Host extends Listener {
  /** Shows the plan, and says whether to go on. It may throw instead. */
  approve(plan: Plan): Promise<boolean>;
  trialEnded(name: string, trial: Trial, progress: { done: number; total: number }): void;
}

export const DEFAULT_SEED = 1;

/** The cases of suites that are made in memory. */
export function planCases(definitions: readonly SuiteDefinition<string>[], options: ExperimentOptions): PlannedCase[] {
  const suites = definitions.map((definition) => ({ suite: suite(definition), file: undefined }));
  // The rest of the agent's settings are in its adapter.
  const { timeoutMs, keepWorkspaces, allowUnsandboxed } = options;
  return definedCases({ suites, problems: [] }).map((defined, position) =>
    planCase(defined, position, { timeoutMs, keepWorkspaces, allowUnsandboxed }),
  );
}

/** Hands the earlier run's trials that count to the cases. The others run again, as do those that now have more money. */
export function carryOver(
  { plans, earlier, design: { fingerprint } }: Pick<Experiment, "plans" | "earlier" | "design">,
  counts: (trial: Trial) => boolean,
  { runBudgetUsd = Number.POSITIVE_INFINITY }: ExperimentOptions,
): void {
  if (!earlier) return;
  if (earlier.design.fingerprint !== fingerprint) {
    throw new HarnessError(
      `the run ${earlier.run.id} had another skill text, agent, model, limits, tasks or prompts, so its trials can't ` +
        "stand beside new ones. Put back what changed, or run the command without --resume.",
    );
  }
  const before = new Map(earlier.run.cases.map((one) => [fullName(one), one.trials]));
  const stands = (trial: Trial): boolean =>
    counts(trial) && !(passedRunBudget(trial) && (spentOn(trial) ?? 0) <= runBudgetUsd);
  for (const { run } of plans) run.trials = before.get(fullName(run))?.filter(stands) ?? [];
}

/**
 * The trials still to run, in seeded random order. Each round goes through every block once, and a block's cases run
 * side by side, so that drift in the model falls on all arms alike, and a run that stops early has whole pairs.
 */
export function randomOrder(blocks: readonly (readonly PlannedCase[])[], seed: number): TrialRequest[] {
  const random = seededRandom(seed);
  const rounds = blocks[0]?.[0]?.run.rules.repeats ?? 0;
  return Array.from({ length: rounds }, (_, index) =>
    shuffle(blocks, random).flatMap((block) =>
      shuffle(block, random).map((plan): TrialRequest => ({ plan, index, mode: "live" })),
    ),
  )
    .flat()
    .filter(({ plan, index }) => !plan.run.trials.some((trial) => trial.index === index));
}

/** What a plan says of money. Finished trials are the only guide to the cost of the rest. */
export function moneyOf(plans: readonly PlannedCase[], options: ExperimentOptions): Pick<Plan, "finished" | "limits"> {
  const costs = plans.flatMap(({ run }) => run.trials.map(spentOn));
  const known = costs.filter((cost) => cost !== null);
  const { budgetUsd, runBudgetUsd, maxRuns } = options;
  return {
    finished: { trials: costs.length, meanUsd: known.length > 0 ? mean(known) : undefined },
    limits: { budgetUsd, runBudgetUsd, maxRuns },
  };
}

interface Experiment {
  kind: "ab" | "trigger";
  plans: readonly PlannedCase[];
  order: readonly TrialRequest[];
  design: Design;
  earlier: Earlier | undefined;
  problems: string[];
}

/** Runs the trials on the shared loop. A resumed run takes over the earlier one's folder. */
export async function runExperiment(experiment: Experiment, options: ExperimentOptions, host: Host): Promise<Run> {
  const { kind, plans, order, design, earlier, problems } = experiment;
  const run = newRun("check", { model: options.model }, problems, kind);
  const { id, started_at, duration_ms, commit } = earlier?.run ?? { ...run, commit: await headCommit() };
  Object.assign(run, { id, started_at, duration_ms, commit, cases: plans.map((plan) => plan.run) });
  saveDesign(runFolder(options.root, id), design, options);
  let done = 0;
  await execute({
    root: options.root,
    run,
    plans,
    schedule: { first: order, more: () => [] },
    services: createServices(options),
    options,
    trialEnded: (plan, trial) => void host.trialEnded(fullName(plan.run), trial, { done: ++done, total: order.length }),
  });
  return run;
}
