import type { Count } from "../../../core/baseline.js";
import { percent, plural } from "../../../platform/text.js";
import { addCounts, countOf, exactDropTest, mean } from "../../../stats/index.js";
import { type Effect, type PassEffect, passEffect } from "./effect.js";

export const ARMS = ["baseline", "treatment", "sham"] as const;
export type Arm = (typeof ARMS)[number];
/** This counts the treatment's trials, and those in which the skill was invoked. */
type Activation = { fired: number; trials: number };
type Verdict = "STOPPED_FIRING" | "NOT_ACTIVATED" | "HURTS" | "HELPS" | "PLACEBO" | "INCONCLUSIVE";

/** These are a task's scored trials in each arm. An arm may have fewer than the others, or none. */
type TaskResults = { id: string } & Record<Arm, readonly boolean[]>;

interface SkillTrials {
  tasks: readonly TaskResults[];
  /** This is undefined for a file, which is always loaded. */
  activation: Activation | undefined;
  /** Where the baseline has the skill's earlier text, this counts each task's trials in which either text fired. */
  firing?: readonly { before: Count; now: Count }[];
  /** This is the largest change in pass rate that counts as none. */
  delta?: number;
  seed: number;
}

export interface SkillVerdict {
  verdict: Verdict;
  reason: string;
  delta: number;
  activation: Activation | null;
  /** This is how often the earlier text fired, under `--against`. `fell` says that the edit made it fire less. */
  activation_before: (Activation & { fell: boolean }) | null;
  /** `rate` is the mean of the tasks' pass rates, and null for an arm with no trials. */
  arms: Record<Arm, Count & { rate: number | null }>;
  /** An effect is null if no task has trials in both arms. */
  against_baseline: Effect | null;
  against_sham: Effect | null;
  /** For INCONCLUSIVE, about this many more tasks would settle it. It is null if more tasks would not. */
  more_tasks: number | null;
  /** The tasks with these ids had the same result in every arm. */
  always_failed: string[];
  always_passed: string[];
}

type Evidence = Pick<SkillVerdict, "delta" | "activation" | "activation_before" | "against_baseline" | "against_sham">;

const LEAST_ACTIVATION = 0.3;
const FIRING_LEVEL = 0.025;
/** With fewer tasks, an interval from resampling is too narrow to go by. */
export const LEAST_TASKS = 5;
const MOST_TASKS = 10_000;

/** Decides whether a skill helps. docs/skill-trials.md gives the method. */
export function skillVerdict({ tasks, activation, firing, delta = 0.05, seed }: SkillTrials): SkillVerdict {
  const [baseline = null, sham = null] = (["baseline", "sham"] as const).map((arm) =>
    passEffect(
      tasks.map((task) => ({ control: task[arm], treatment: task.treatment })),
      seed,
    ),
  );
  const evidence: Evidence = {
    delta,
    activation: activation ?? null,
    activation_before: firing ? earlierActivation(firing) : null,
    against_baseline: baseline?.measured ?? null,
    against_sham: sham?.measured ?? null,
  };
  const verdict = verdictOf(evidence);
  const findings = {
    ...evidence,
    arms: { baseline: armOf(tasks, "baseline"), treatment: armOf(tasks, "treatment"), sham: armOf(tasks, "sham") },
    more_tasks: verdict === "INCONCLUSIVE" ? moreTasks(evidence, baseline) : null,
    always_failed: idsWithOnly(false, tasks),
    always_passed: idsWithOnly(true, tasks),
  };
  return { verdict, reason: explain({ verdict, ...findings }), ...findings };
}

/** A skill that went from always firing to never has fallen, even in a run that is too small for the test to show it. */
function earlierActivation(firing: NonNullable<SkillTrials["firing"]>): SkillVerdict["activation_before"] {
  const paired = firing.filter(({ before, now }) => before.trials > 0 && now.trials > 0);
  const [before, now] = [addCounts(paired.map((task) => task.before)), addCounts(paired.map((task) => task.now))];
  const collapsed = before.passed > 0 && before.passed === before.trials && now.passed === 0;
  return { fired: before.passed, trials: before.trials, fell: collapsed || exactDropTest(paired) <= FIRING_LEVEL };
}

function verdictOf(evidence: Evidence): Verdict {
  const { delta, activation, activation_before, against_baseline, against_sham: sham } = evidence;
  const effect = against_baseline && against_baseline.tasks >= LEAST_TASKS ? against_baseline : undefined;
  const isRare = activation !== null && activation.fired / activation.trials < LEAST_ACTIVATION;
  if (!isRare && effect && effect.interval_95.low > 0 && sham && sham.difference > 0) return "HELPS";
  if (activation_before?.fell) return "STOPPED_FIRING";
  // A description is in every request, so it can do harm without the skill firing.
  if (effect && effect.interval_95.high < 0) return "HURTS";
  if (isRare) return "NOT_ACTIVATED";
  if (!effect) return "INCONCLUSIVE";
  return effect.interval_90.low >= -delta && effect.interval_90.high <= delta ? "PLACEBO" : "INCONCLUSIVE";
}

function moreTasks(evidence: Evidence, effect: PassEffect | null): number | null {
  if (!effect) return LEAST_TASKS;
  const { tasks } = effect.measured;
  for (let more = 1; more <= MOST_TASKS; more += 10 ** Math.max(0, String(more).length - 2)) {
    if (verdictOf({ ...evidence, against_baseline: effect.projected(tasks + more) }) !== "INCONCLUSIVE") return more;
  }
  return null;
}

function armOf(tasks: readonly TaskResults[], arm: Arm): SkillVerdict["arms"][Arm] {
  const tried = tasks.map((task) => task[arm]).filter((results) => results.length > 0);
  const rate = tried.length > 0 ? mean(tried.map((results) => mean(results.map(Number)))) : null;
  return { ...countOf(tried.flat()), rate };
}

function idsWithOnly(result: boolean, tasks: readonly TaskResults[]): string[] {
  return tasks
    .filter(({ baseline, treatment }) => baseline.length > 0 && treatment.length > 0)
    .filter(({ baseline, treatment, sham }) => ![...baseline, ...treatment, ...sham].includes(!result))
    .map(({ id }) => id);
}

function explain(found: Omit<SkillVerdict, "reason">): string {
  const { verdict, activation, against_baseline: effect, against_sham: sham } = found;
  const before = found.activation_before;
  if (verdict === "STOPPED_FIRING" && activation && before) {
    return `The skill was invoked in ${before.fired} of ${before.trials} trials before the edit, and in ${activation.fired} of ${activation.trials} after it.`;
  }
  if (verdict === "NOT_ACTIVATED" && activation) {
    return `The skill was invoked in only ${activation.fired} of ${activation.trials} trials, so its body was hardly tested.`;
  }
  if (!effect || effect.tasks < LEAST_TASKS) {
    return `A verdict needs ${LEAST_TASKS} tasks with results in both the baseline and the treatment, and this run has ${effect?.tasks ?? 0}.`;
  }
  const [level, { low, high }] = verdict === "PLACEBO" ? [90, effect.interval_90] : [95, effect.interval_95];
  const change = `The pass rate went from ${percent(effect.control)} to ${percent(effect.treatment)} (${points(effect.difference)} points, ${level}% interval ${points(low)} to ${points(high)})`;
  if (verdict === "HURTS") return `${change}, a loss that chance does not explain.`;
  if (verdict === "HELPS" && sham) return `${change}, and the sham reached ${percent(sham.control)}.`;
  if (verdict === "PLACEBO")
    return `${change}, so any effect on these tasks is within ${points(found.delta).replace("+", "±")} points.${uniformResultsNote(found, effect)}`;
  if (low > 0) {
    return sham
      ? `${change}, but the sham reached ${percent(sham.control)}, so the gain is not shown to come from what the text says.`
      : `${change}, but there is no sham trial to compare it with.`;
  }
  const advice = found.more_tasks === null ? "" : ` About ${plural(found.more_tasks, "more task")} would settle it.`;
  return `${change}, which neither shows an effect nor rules one out.${advice}${uniformResultsNote(found, effect)}`;
}

function uniformResultsNote({ always_failed, always_passed }: Omit<SkillVerdict, "reason">, { tasks }: Effect): string {
  if (always_passed.length === tasks) return " Every trial passed, so only harder tasks could show a gain.";
  if (always_failed.length === tasks) return " Every trial failed: check that the tasks can be solved.";
  return "";
}

function points(difference: number): string {
  const rounded = Math.round(difference * 1000) / 10;
  return rounded > 0 ? `+${rounded}` : `${rounded}`;
}
