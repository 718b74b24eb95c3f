// The words that every format of report shares. All of it is plain text, which each format escapes in its own way.

import type { Count } from "../core/baseline.js";
import type { CaseVerdict, Outcome } from "../core/run.js";
import { formatDuration, formatUsd, plural } from "../platform/text.js";
import { passHatK, wilsonInterval } from "../stats/rates.js";
import type { Span, Tone } from "./document.js";

/** The outcomes, the worst first. Each has a mark, so that none depends on colour alone. */
export const OUTCOME_STYLES: Record<Outcome, { mark: string; emoji: string; tone: Tone }> = {
  regression: { mark: "✗", emoji: "❌", tone: "bad" },
  fail: { mark: "✗", emoji: "🔶", tone: "bad" },
  error: { mark: "!", emoji: "⚠️", tone: "fault" },
  flaky: { mark: "?", emoji: "🎲", tone: "warn" },
  changed: { mark: "~", emoji: "🔶", tone: "warn" },
  new: { mark: "+", emoji: "🆕", tone: "info" },
  fixed: { mark: "✓", emoji: "✅", tone: "good" },
  skipped: { mark: "-", emoji: "⏭️", tone: "plain" },
  pass: { mark: "✓", emoji: "✅", tone: "good" },
};
export const OUTCOMES = Object.keys(OUTCOME_STYLES) as Outcome[];
const PASSING: readonly Outcome[] = ["pass", "changed", "new", "fixed", "flaky"];

export function countsAsPassed(outcome: Outcome): boolean {
  return PASSING.includes(outcome);
}

/** `regressed` counts the cases that make `check` exit 1. */
export function tally(cases: readonly CaseVerdict[]): { total: number; passed: number; regressed: number } {
  return {
    total: cases.length,
    passed: cases.filter(({ outcome }) => countsAsPassed(outcome)).length,
    regressed: cases.filter(({ regressed }) => regressed).length,
  };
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

/** The count of each outcome that occurs, in its colour. */
export function countSpans(outcomes: readonly Outcome[]): Span[] {
  return outcomeCounts(outcomes).map(([name, count]) => ({
    text: describeCount(name, count),
    tone: OUTCOME_STYLES[name].tone,
  }));
}

/** `3/5 passed (95% interval 23–88%), pass^3 0.10`. pass^k is the chance that k trials in a row all pass. */
export function describeRate({ passed, trials }: Count, { short = false } = {}): string {
  const { low, high } = wilsonInterval(passed, trials);
  const k = Math.min(trials, 3);
  const interval = `${Math.round(low * 100)}–${Math.round(high * 100)}%`;
  return `${passed}/${trials} passed (${short ? "" : "95% interval "}${interval}), pass^${k} ${passHatK(passed, trials, k).toFixed(2)}`;
}

/** `+$0.0012`, or a dash where the figure is unknown. */
export function formatCostDelta(dollars: number | null): string {
  if (dollars === null) return "–";
  return Math.abs(dollars) < 0.0000005 ? "$0" : `${dollars > 0 ? "+" : ""}${formatUsd(dollars)}`;
}

export function formatLatencyDelta(milliseconds: number | null): string {
  if (milliseconds === null) return "–";
  return `${milliseconds >= 0.5 ? "+" : ""}${formatDuration(milliseconds)}`;
}
