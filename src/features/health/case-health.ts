// Sums up what a case's baseline and history say about it.
import { recordedCounts } from "../../compare/history/evidence.js";
import { type Baseline, type Count, lacks } from "../../core/baseline.js";
import type { HistoryEntry, Split } from "../../core/evidence.js";
import type { CaseRun } from "../../core/run.js";
import { roundUsd } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { dayOf } from "../../report/evidence.js";
import type { CaseHealth, HealthPoint, PassRate, Trend } from "../../report/health-types.js";
import { addCounts, likeliestDecline, sum, wilsonInterval } from "../../stats/index.js";

export interface KnownCase {
  run: CaseRun;
  baseline: Baseline;
  /** Oldest first, and without the trials that the baseline counts already. */
  history: HistoryEntry[];
  /** The baseline's trials are not the oldest, so they can't be where a rise began. */
  isRecordedAgain: boolean;
}

export function caseHealth(known: KnownCase, caught: CaseHealth["caught"]): CaseHealth {
  const { run, baseline, history } = known;
  const all = addCounts([recordedCounts(baseline).count, ...history.map(({ count }) => count)]);
  return {
    suite_name: run.suite_name,
    case_name: run.case_name,
    rate: passRate(all),
    trend: trendOf(known),
    flakiness: disagreement(unchangedTrials(known, all)),
    cost_usd: meanOf(history, "cost_usd") ?? recordedCost(baseline),
    latency_ms: meanOf(history, "latency_ms") ?? recordedLatency(baseline),
    caught,
    points: pointsOf(history),
  };
}

export function passRate({ passed, trials }: Count): PassRate {
  return { passed, trials, ...wilsonInterval(passed, trials) };
}

export function pointsOf(entries: readonly HistoryEntry[]): HealthPoint[] {
  return [...groupBy(entries, ({ at }) => dayOf(at))]
    .map(([date, all]) => ({ date, ...addCounts(all.map(({ count }) => count)), cost_usd: meanOf(all, "cost_usd") }))
    .sort((a, b) => a.date.localeCompare(b.date));
}

function meanOf(entries: readonly HistoryEntry[], figure: "cost_usd" | "latency_ms"): number | null {
  const trials = sum(entries.map((entry) => entry[figure].trials));
  if (trials === 0) return null;
  const mean = sum(entries.map((entry) => entry[figure].sum)) / trials;
  return figure === "cost_usd" ? roundUsd(mean) : Math.round(mean);
}

function recordedCost(baseline: Baseline): number | null {
  const cost = baseline.noise?.spread.cost_usd?.mean ?? baseline.trace.total_cost_usd;
  return cost === 0 && lacks(baseline, "usage") ? null : cost;
}

function recordedLatency(baseline: Baseline): number | null {
  if (lacks(baseline, "total_latency_ms")) return null;
  return Math.round(baseline.noise?.spread.latency_ms?.mean ?? baseline.trace.total_latency_ms);
}

/** Red runs count unless they show a fall. Without them, a case that is red whenever it fails would never look flaky. */
function unchangedTrials({ run: { evidence } }: KnownCase, all: Count): Count {
  const { passed = 0, trials = 0 } = evidence?.count.decline?.after ?? {};
  return { passed: all.passed - passed, trials: all.trials - trials };
}

/** This is the share of all pairs of trials in which one passed and the other failed. */
function disagreement({ passed, trials }: Count): number | null {
  return trials < 2 ? null : (2 * passed * (trials - passed)) / (trials * (trials - 1));
}

/** A fall is the one that the gate suspects. A rise is a fall of the failures, by the same test. */
function trendOf({ run: { evidence }, baseline, history, isRecordedAgain }: KnownCase): Trend | null {
  if (!evidence) return null;
  const nameOf = (id: string): string => baseline.verdicts.find((one) => one.id === id)?.name ?? id;
  const tracks = [
    { decline: evidence.count.decline },
    { decline: evidence.finished.decline, part: "ending without a crash" },
    ...Object.entries(evidence.assertions).map(([id, { decline }]) => ({ decline, part: nameOf(id) })),
  ];
  const { decline, ...part } = tracks.find((one) => one.decline) ?? {};
  if (decline) return { direction: "falling", ...turnOf(decline), ...part };
  const rise = likeliestRise(isRecordedAgain ? { passed: 0, trials: 0 } : recordedCounts(baseline).count, history);
  return rise ? { direction: "rising", ...turnOf(rise) } : { direction: "steady" };
}

function turnOf({ since, before, after }: Split): Omit<Trend, "direction"> {
  return { since: dayOf(since), before: before.passed / before.trials, after: after.passed / after.trials };
}

function likeliestRise(start: Count, history: readonly HistoryEntry[]): Split | undefined {
  const failures = ({ passed, trials }: Count): Count => ({ passed: trials - passed, trials });
  let before = failures(start);
  let after = failures(addCounts(history.map(({ count }) => count)));
  const splits = history.map(({ at, count }) => {
    const split = { since: at, before, after };
    const { passed, trials } = failures(count);
    before = addCounts([before, { passed, trials }]);
    after = { passed: after.passed - passed, trials: after.trials - trials };
    return split;
  });
  const found = likeliestDecline(splits);
  return found && { since: found.since, before: failures(found.before), after: failures(found.after) };
}
