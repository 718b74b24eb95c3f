// The words that every format of report shares. All of it is plain text, which each format escapes in its own way.

import { type CaseName, type Count, fullName } from "../core/baseline.js";
import type { CaseVerdict, Outcome, Removal, RunVerdict, SuiteTest } from "../core/run.js";
import { groupBy } from "../platform/group-by.js";
import { formatDuration, formatUsd, plural } from "../platform/text.js";
import { passHatK, wilsonInterval } from "../stats/rates.js";

/** The worst first. */
export const OUTCOMES: readonly Outcome[] = [
  "regression",
  "fail",
  "error",
  "flaky",
  "changed",
  "new",
  "fixed",
  "skipped",
  "pass",
];
const PASSING: readonly Outcome[] = ["pass", "changed", "new", "fixed", "flaky"];

export function countsAsPassed(outcome: Outcome): boolean {
  return PASSING.includes(outcome);
}

export interface Tally {
  total: number;
  passed: number;
  /** The cases that make `check` exit 1. */
  regressed: number;
}

export function tally(cases: readonly CaseVerdict[]): Tally {
  return {
    total: cases.length,
    passed: cases.filter(({ outcome }) => countsAsPassed(outcome)).length,
    regressed: cases.filter(({ regressed }) => regressed).length,
  };
}

/** `3/4 passed, 1 regressed`. */
export function describeTally(cases: readonly CaseVerdict[]): string {
  const { total, passed, regressed } = tally(cases);
  return `${passed}/${total} passed, ${regressed} regressed`;
}

/** The outcomes that occur, the worst first. */
export function outcomeCounts(outcomes: readonly Outcome[]): [Outcome, number][] {
  const counts = new Map(OUTCOMES.map((outcome) => [outcome, 0]));
  for (const outcome of outcomes) counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
  return [...counts].filter(([, count]) => count > 0);
}

/** `2 regressions`, `1 flaky`, `5 passed`. */
export function describeCount(outcome: Outcome, count: number): string {
  if (outcome === "regression" || outcome === "error") return plural(count, outcome);
  return `${count} ${outcome === "pass" ? "passed" : outcome === "fail" ? "failing" : outcome}`;
}

/** The run's verdict in a few words. */
export function headline(verdict: RunVerdict): string {
  const { run, cases } = verdict;
  const withOutcome = (outcome: Outcome): number => cases.filter((one) => one.outcome === outcome).length;
  const trouble = describeTrouble(verdict);
  const crashes = withOutcome("regression") > 0 ? [`${plural(withOutcome("regression"), "case")} threw`] : [];
  const findings = run.mode === "record" ? [describeWrites(cases), ...crashes] : describeRegression(verdict);
  const words = [...findings, ...(trouble ? [trouble] : [])].join("; ");
  if (words) return words.charAt(0).toUpperCase() + words.slice(1);
  const toReview = (["fail", "flaky", "changed", "new", "fixed", "skipped"] as const).filter(withOutcome);
  if (toReview.length === 0) return cases.length === 1 ? "The case passed" : `All ${cases.length} cases passed`;
  return `No regressions, with ${toReview.map((outcome) => describeCount(outcome, withOutcome(outcome))).join(", ")}`;
}

function describeTrouble({ run, cases }: RunVerdict): string | undefined {
  const errors = cases.filter(({ outcome }) => outcome === "error").length;
  if (run.stopped && run.stopped.cause !== "bail") return "the run did not finish";
  if (errors > 0) return `${plural(errors, "case")} had no verdict`;
  if (run.problems.length > 0) return "the run had errors";
  if (cases.some(({ unscored }) => unscored > 0)) return "some trials could not be scored";
  return cases.every(({ outcome }) => outcome === "skipped") ? "no case ran" : undefined;
}

function describeRegression({ cases, suite_test, has_regression }: RunVerdict): string[] {
  const { regressed, total } = tally(cases);
  const share = `${regressed} of ${plural(total, "case")}`;
  const areAll = (...outcomes: Outcome[]): boolean =>
    cases.every((one) => !one.regressed || outcomes.includes(one.outcome));
  if (regressed > 0 && areAll("fail")) return [`${share} failed, as when recorded`];
  if (regressed > 0) return [`${share} ${areAll("new", "changed") ? "failed --strict" : "regressed"}`];
  if (suite_test?.regressed) return ["the suite as a whole regressed"];
  return has_regression ? ["this branch removes or loosens cases or assertions"] : [];
}

function describeWrites(cases: readonly CaseVerdict[]): string {
  // A case that threw and never had a baseline has none to keep.
  const onDisk = cases.filter(({ run }) => run.written !== "kept" || run.baseline);
  const counts = (["created", "updated", "unchanged", "kept"] as const)
    .map((written) => ({ written, count: onDisk.filter(({ run }) => run.written === written).length }))
    .filter(({ count }) => count > 0)
    .map(({ written, count }, at) => `${at === 0 ? plural(count, "baseline") : count} ${written}`);
  return counts.join(", ") || "no baseline was written";
}

/** `3/5 passed (95% interval 23–88%), pass^3 0.10`. pass^k is the chance that k trials in a row all pass. */
export function describeRate({ passed, trials }: Count, { short = false } = {}): string {
  const { low, high } = wilsonInterval(passed, trials);
  const k = Math.min(trials, 3);
  const interval = `${Math.round(low * 100)}–${Math.round(high * 100)}%`;
  return `${passed}/${trials} passed (${short ? "" : "95% interval "}${interval}), pass^${k} ${passHatK(passed, trials, k).toFixed(2)}`;
}

export function describeSuiteTest({ regressed, passed, expected, cases, p_value }: SuiteTest): string {
  const p = p_value < 0.001 ? "p < 0.001" : `p = ${p_value.toFixed(3)}`;
  const finding = regressed ? "The suite as a whole regressed" : "The suite as a whole is within its recorded noise";
  return `${finding}: ${plural(passed, "first trial")} passed in ${plural(cases, "case")}, where the baselines predict ${expected.toFixed(1)} (${p}).`;
}

export function describeRemoval(removal: Removal): string {
  if (removal.allowance !== undefined) return `${fullName(removal)}: the branch added ${removal.allowance}`;
  const what = removal.assertion === undefined ? "the case was removed" : `${removal.assertion} was removed or changed`;
  return `${fullName(removal)}: ${what}`;
}

/** `+$0.0012`. No figure is a dash. */
export function formatCostDelta(dollars: number | null): string {
  if (dollars === null) return "–";
  return Math.abs(dollars) < 0.0000005 ? "$0" : `${dollars > 0 ? "+" : ""}${formatUsd(dollars)}`;
}

export function formatLatencyDelta(milliseconds: number | null): string {
  if (milliseconds === null) return "–";
  return `${milliseconds >= 0.5 ? "+" : ""}${formatDuration(milliseconds)}`;
}

export function groupBySuite<Case extends { run: CaseName }>(cases: readonly Case[]): Map<string, Case[]> {
  return groupBy(cases, ({ run }) => run.suite_name);
}

/** Whether a diff would explain the outcome. A pass may differ too, but only within its recorded noise. */
export function wantsDiff({ run, shown, outcome, differs }: CaseVerdict): boolean {
  const isClean = outcome === "pass" && !differs && !run.accepted;
  return run.baseline !== undefined && shown !== undefined && !isClean;
}

/** Under `--base`, the branch's reason, if the case still behaves as it did when the reason was given. */
export function acceptedReason({ run, outcome, differs }: CaseVerdict): string | undefined {
  const holds = outcome !== "regression" && outcome !== "error" && !(outcome === "changed" && differs);
  return holds ? run.accepted?.reason : undefined;
}
