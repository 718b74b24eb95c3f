import { ownCommand } from "../../../platform/own-command.js";
import { formatDuration, formatUsd, grouped, percent, plural, shellQuote } from "../../../platform/text.js";
import type { Tone } from "../../../report/document.js";
import type { Effect } from "./effect.js";
import { type AbReport, scored, type TaskResult, type TrialResult } from "./report.js";
import { ARMS, type Arm, LEAST_TASKS } from "./verdict.js";

export const VERDICT_TONES: Record<AbReport["verdict"], Tone> = {
  HELPS: "good",
  HURTS: "bad",
  STOPPED_FIRING: "bad",
  NOT_ACTIVATED: "warn",
  PLACEBO: "warn",
  INCONCLUSIVE: "plain",
};

export const MARKS: Record<TrialResult["status"], string> = { pass: "✓", fail: "✗", unscored: "!" };

/** This describes the treatment against a control arm. */
export interface Comparison {
  label: string;
  effect: Effect;
  control: string;
  treatment: string;
  change: string;
  interval: string;
  tone: Tone;
}

/** Resampling so few tasks would give an interval that is too narrow. */
export const NO_INTERVAL = `needs ${LEAST_TASKS} tasks`;

type Format = (size: number) => string;

export function signed(value: number, format: Format): string {
  const text = format(Math.abs(value));
  return /[1-9]/.test(text) ? `${value < 0 ? "-" : "+"}${text}` : text;
}

const points: Format = (size) => `${Math.round(size * 1000) / 10}`;
const whole: Format = (size) => grouped(Math.round(size));

function compare(label: string, effect: Effect | null, format: Format, better: 1 | -1, level = format): Comparison[] {
  if (!effect) return [];
  const { low, high } = effect.interval_95;
  const direction = effect.tasks < LEAST_TASKS ? 0 : low > 0 ? 1 : high < 0 ? -1 : 0;
  return [
    {
      label,
      effect,
      control: level(effect.control),
      treatment: level(effect.treatment),
      change: signed(effect.difference, format) + (format === points ? " points" : ""),
      interval: `${signed(low, format)} to ${signed(high, format)}`,
      tone: direction === 0 ? "plain" : direction === better ? "good" : "bad",
    },
  ];
}

export function passComparisons(report: AbReport): Comparison[] {
  return [
    ...compare("Pass rate against the baseline", report.against_baseline, points, 1, percent),
    ...compare("Pass rate against the sham", report.against_sham, points, 1, percent),
  ];
}

export function costComparisons({ deltas }: AbReport): Comparison[] {
  const costs = [
    ...compare("Tokens a trial", deltas.tokens, whole, -1),
    ...compare("Dollars a trial", deltas.cost_usd, formatUsd, -1),
    ...compare("Time a trial", deltas.latency_ms, formatDuration, -1),
  ];
  return costs.map((one) => (one.effect.tasks < LEAST_TASKS ? { ...one, interval: NO_INTERVAL } : one));
}

export function describeArm({ subject }: AbReport, arm: Arm): string {
  if (arm === "baseline") return subject.against ? `as of ${subject.against.ref}` : `no ${subject.kind}`;
  if (arm === "treatment") return `the ${subject.kind}`;
  return subject.kind === "skill" ? "its front matter, and filler" : "as much filler";
}

/** Says how often an arm's agent loaded the skill, where there was one to load. */
export function describeActivation({ subject, tasks }: AbReport, arm: Arm): string {
  if (subject.kind === "file" || (arm === "baseline" && !subject.against)) return "-";
  const results = tasks.flatMap((task) => scored(task[arm]));
  return `${results.filter(({ activated }) => activated).length}/${results.length}`;
}

export function describePasses(results: readonly TrialResult[]): string {
  return `${results.filter(({ status }) => status === "pass").length}/${scored(results).length}`;
}

export function remarkOn({ always_failed, always_passed }: AbReport, { id }: TaskResult): string {
  return always_failed.includes(id) ? "every arm fails" : always_passed.includes(id) ? "every arm passes" : "";
}

/** Lists what a reader should know before trusting the verdict. */
export function caveats(report: AbReport): string[] {
  const { always_failed: failed, always_passed: passed, run, tasks, verdict, subject } = report;
  const trials = tasks.flatMap((task) => ARMS.flatMap((arm) => task[arm]));
  const tampered = trials.filter(({ tests_restored }) => tests_restored.length > 0).length;
  const lines = [
    run.trials_scored < run.trials_planned &&
      `The verdict rests on ${run.trials_scored} of ${run.trials_planned} trials. --resume runs the rest.`,
    failed.length > 0 &&
      `Every arm failed ${plural(failed.length, "task")}: too hard, or not solvable from the prompt.`,
    passed.length > 0 && `Every arm passed ${plural(passed.length, "task")}: too easy to show a gain.`,
    tampered > 0 && `The agent changed or added tests in ${plural(tampered, "trial")}. That was undone before grading.`,
    (verdict === "NOT_ACTIVATED" || verdict === "STOPPED_FIRING") &&
      `To see what makes it fire: ${ownCommand()} skills trigger ${shellQuote(subject.path)}`,
    ...report.cautions,
  ];
  return lines.filter((line) => line !== false);
}
