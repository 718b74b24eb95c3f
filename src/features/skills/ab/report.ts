import type { Count } from "../../../core/baseline.js";
import { type Run, type Trial, trialStatus } from "../../../core/run.js";
import { type Trace, totalTokens } from "../../../core/trace.js";
import { countOf } from "../../../stats/index.js";
import type { Sampler } from "../gate/samples.js";
import { aboutOf, type Subject } from "../trial/about.js";
import { type AgentFacts, exitCodeFor, isScored, type RunFacts, reasonOf, runFacts } from "../trial/run-facts.js";
import { type Effect, pairedEffect } from "./effect.js";
import { ARMS, type Arm, type SkillVerdict, skillVerdict } from "./verdict.js";

export interface TrialResult {
  index: number;
  status: "pass" | "fail" | "unscored";
  /** This is null for a file, which is always loaded. */
  activated: boolean | null;
  tokens: number | null;
  cost_usd: number | null;
  latency_ms: number;
  reason: string | null;
  /** The agent had changed, added or deleted these tests. */
  tests_restored: string[];
}

export type TaskResult = { id: string; prompt: string } & Record<Arm, TrialResult[]>;
export type Measure = "tokens" | "cost_usd" | "latency_ms";

/** `--json` prints this report, and the terminal and the page show it. */
export interface AbReport extends SkillVerdict {
  format_version: 1;
  subject: Subject;
  agent: AgentFacts;
  /** Each is the treatment minus the baseline, per trial, or null if it is not known. */
  deltas: Record<Measure, Effect | null>;
  tasks: TaskResult[];
  cautions: string[];
  run: RunFacts;
}

export function scored(results: readonly TrialResult[]): TrialResult[] {
  return results.filter(({ status }) => status !== "unscored");
}

/** A run's suites are its arms, and their cases the tasks. */
export function abReport(run: Run, folder: string): AbReport {
  const about = aboutOf(run);
  const { subject, agent, cautions = [], seed, delta } = about;
  const byArm = <Value>(make: (arm: Arm) => Value): Record<Arm, Value> =>
    Object.fromEntries(ARMS.map((arm) => [arm, make(arm)])) as Record<Arm, Value>;
  const trialsOf = (arm: Arm, id: string): Trial[] =>
    run.cases.find((one) => one.suite_name === arm && one.case_name === id)?.trials ?? [];
  const prompts = new Map<string, string>();
  for (const [at, { case_name: id }] of run.cases.entries())
    prompts.set(id, prompts.get(id) || (about.prompts[at] ?? ""));
  const tasks = [...prompts].map(([id, prompt]) => ({
    id,
    prompt,
    ...byArm((arm) => trialsOf(arm, id).map((trial) => resultOf(trial, subject))),
  }));
  const passes = tasks.map((task) => ({
    id: task.id,
    ...byArm((arm) => scored(task[arm]).map(({ status }) => status === "pass")),
  }));
  const activations = tasks.flatMap(({ treatment }) => scored(treatment));
  const fired = activations.filter(({ activated }) => activated).length;
  const activation = subject.kind === "skill" ? { fired, trials: activations.length } : undefined;
  const firedIn = (results: TrialResult[]): Count =>
    countOf(scored(results).map(({ activated }) => activated === true));
  const firing =
    activation && subject.against
      ? tasks.map((task) => ({ before: firedIn(task.baseline), now: firedIn(task.treatment) }))
      : undefined;
  const change = (measure: Measure): Effect | null => {
    const known = (results: TrialResult[]): number[] => scored(results).flatMap((result) => result[measure] ?? []);
    return pairedEffect(
      tasks.map((task) => ({ control: known(task.baseline), treatment: known(task.treatment) })),
      seed,
    );
  };
  return {
    format_version: 1,
    ...skillVerdict({ tasks: passes, activation, firing, delta, seed }),
    subject,
    agent,
    deltas: { tokens: change("tokens"), cost_usd: change("cost_usd"), latency_ms: change("latency_ms") },
    tasks,
    cautions,
    run: runFacts(run, { ...about, folder }, isScored),
  };
}

export function abExitCode({ run, verdict }: AbReport): number {
  return exitCodeFor(run) ?? (verdict === "HURTS" || verdict === "STOPPED_FIRING" ? 1 : 0);
}

export function statusOf(trial: Trial): TrialResult["status"] {
  return !isScored(trial) ? "unscored" : trialStatus(trial) === "pass" ? "pass" : "fail";
}

export function abSampler(subject: Subject): Sampler {
  return (trial) => {
    const { status, activated } = resultOf(trial, subject);
    return status === "unscored" ? undefined : { passed: status === "pass", fired: activated ?? undefined };
  };
}

function resultOf(trial: Trial, { kind, name }: Subject): TrialResult {
  const { trace } = trial;
  return {
    index: trial.index,
    status: statusOf(trial),
    activated: kind === "file" ? null : (trace.coding?.skills_used.includes(name) ?? false),
    tokens: totalTokens(trace),
    cost_usd: trace.total_cost_usd,
    latency_ms: trace.total_latency_ms,
    reason: reasonOf(trial),
    tests_restored: restoredIn(trace),
  };
}

function restoredIn({ metadata: { tests_restored: paths } }: Trace): string[] {
  return Array.isArray(paths) ? paths.map(String) : [];
}

export function describeSubject({ kind, name, path, against }: Subject): string {
  const what = kind === "skill" ? `the skill ${name} (${path})` : `${path} as ${name}`;
  return `${what}, against ${against ? `its text at ${against.ref}` : "a baseline without it"}`;
}
