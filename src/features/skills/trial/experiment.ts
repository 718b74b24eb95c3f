import { resolve } from "node:path";
import { fullName } from "../../../core/baseline.js";
import { type CaseRun, type Design, type Run, spentOn, type Trial } from "../../../core/run.js";
import { type SuiteDefinition, suite } from "../../../core/suite.js";
import type { Host, RunContext } from "../../../engine/context.js";
import type { Schedule } from "../../../engine/loop.js";
import type { TrialOptions } from "../../../engine/options.js";
import { createPlan, type Plan, type PlanInput } from "../../../engine/plan.js";
import { planCase } from "../../../engine/plan-case.js";
import type { PlannedCase, TrialRequest } from "../../../engine/planned-case.js";
import { carryOver, resumed } from "../../../engine/resume.js";
import { run } from "../../../engine/run.js";
import { designOf } from "../../../engine/saved-options.js";
import { definedCases } from "../../../engine/select.js";
import { mean, seededRandom, shuffle } from "../../../stats/index.js";
import type { GateOptions } from "../gate/open.js";
import type { Listener } from "../tasks/run.js";
import type { About } from "./about.js";
import type { AgentOptions } from "./agent.js";
import type { Proposal } from "./proposal.js";
import { exceededRunBudget } from "./run-facts.js";

/** `skills trigger` and `skills ab` share these options. Each works like the flag of the same name. */
export interface ExperimentOptions extends TrialOptions, AgentOptions, GateOptions, Host {
  root: string;
  seed?: number;
  resume?: boolean;
  allowFlagged?: boolean;
}

export interface ExperimentHost extends Listener {
  /** Shows the plan, and says whether to go on. It may throw instead. */
  approve(proposal: Proposal): Promise<boolean>;
  trialEnded(name: string, trial: Trial, progress: { word: string; done: number; total: number }): void;
}

/** Under `--resume`, takes the newest run of this skill or file. A finished one can be reported again, or extended. */
export function resumedExperiment<Options extends ExperimentOptions>(
  kind: string,
  given: Options,
): { options: Options; earlier?: Run } {
  // A run with a record saves its skill by the whole path.
  const isSameSkill = (saved: unknown): boolean =>
    given.skill === undefined || (typeof saved === "string" && resolve(saved) === resolve(given.skill));
  return resumed(kind, given, {
    prefer: ({ skill, file }) => isSameSkill(skill) && file === (given.file ?? file),
    mayBeFinished: true,
  });
}

interface Experiment extends Pick<PlanInput, "kind" | "variants"> {
  suites: readonly SuiteDefinition<string>[];
  design: Pick<Design, "fingerprint" | "head" | "commits"> & { about: About };
  options: ExperimentOptions;
  earlier: Run | undefined;
  /** Says whether a trial tells anything about the skill. Those that don't are run again on `--resume`. */
  counts(trial: Trial): boolean;
}

/** Plans suites that are made in memory. A resumed run repeats the trials that a lower --run-budget cut off. */
export async function planExperiment(experiment: Experiment, context: RunContext): Promise<Plan> {
  const { kind, variants, options, earlier, counts } = experiment;
  // The rest of the agent's settings are in its adapter.
  const { timeoutMs, keepWorkspaces, allowUnsandboxed, runBudgetUsd = Number.POSITIVE_INFINITY } = options;
  const suites = experiment.suites.map((definition) => ({ suite: suite(definition), file: undefined }));
  const cases = definedCases({ suites, problems: [] }).map((defined) =>
    planCase(defined, { timeoutMs, keepWorkspaces, allowUnsandboxed }),
  );
  const fingerprint_of = "skill text, agent, model, limits, tasks or prompts";
  const design = designOf({ ...experiment.design, fingerprint_of }, options);
  const plan = await createPlan({ kind, variants, design, cases }, context);
  const isKept = (trial: Trial): boolean =>
    counts(trial) && !(exceededRunBudget(trial) && (spentOn(trial) ?? 0) <= runBudgetUsd);
  if (earlier) await carryOver(plan, earlier, context, isKept);
  return plan;
}

/**
 * Lists the remaining trials in seeded random order. Each round goes through every block once, and a block's cases run
 * side by side, so that drift in the model falls on all arms alike, and a run that stops early has whole pairs.
 */
export function randomOrder(blocks: readonly (readonly PlannedCase[])[], seed: number): TrialRequest[] {
  const random = seededRandom(seed);
  const rounds = blocks[0]?.[0]?.run.rules.repeats ?? 0;
  return Array.from({ length: rounds }, (_, index) =>
    shuffle(blocks, random).flatMap((block) =>
      shuffle(block, random).map((planned): TrialRequest => ({ planned, index, mode: "live" })),
    ),
  )
    .flat()
    .filter(({ planned, index }) => !planned.run.trials.some((trial) => trial.index === index));
}

/** Returns a plan's costs and limits. Finished trials are the only guide to the cost of the rest. */
export function costsOf(
  cases: readonly PlannedCase[],
  options: ExperimentOptions,
): Pick<Proposal, "finished" | "limits"> {
  const costs = cases.flatMap(({ run }) => run.trials.map(spentOn));
  const known = costs.filter((cost) => cost !== null);
  const { budgetUsd, runBudgetUsd, maxRuns } = options;
  return {
    finished: { trials: costs.length, meanUsd: known.length > 0 ? mean(known) : undefined },
    limits: { budgetUsd, runBudgetUsd, maxRuns },
  };
}

interface Steps {
  order: readonly TrialRequest[];
  /** A check adds trials to those in `order`. */
  more: Schedule["more"] | undefined;
  /** Gives the word that the progress shows for a finished trial. */
  wordFor(trial: Trial): string;
}

export function runExperiment(
  plan: Plan,
  { order, more: next = () => [], wordFor }: Steps,
  context: RunContext,
  host: ExperimentHost,
): Promise<Run> {
  let [done, total] = [0, order.length];
  const more: Schedule["more"] = (planned) => {
    const requests = next(planned);
    total += requests.length;
    return requests;
  };
  const trialEnded = (one: CaseRun, trial: Trial): void =>
    host.trialEnded(fullName(one), trial, { word: wordFor(trial), done: ++done, total });
  // A resumed check may have run all the planned trials of a case, and not yet decided it.
  const waiting = new Set(order.map(({ planned }) => planned));
  const first = [...order, ...plan.cases.filter((planned) => !waiting.has(planned)).flatMap(more)];
  return run({ ...plan, schedule: { first, more } }, { ...context, observer: { trialEnded } });
}
