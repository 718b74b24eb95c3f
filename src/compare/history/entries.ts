// Makes the entry that a run adds to a case's history, and merges histories so that they stay small.

import type { Baseline } from "../../core/baseline.js";
import type { HistoryEntry } from "../../core/evidence.js";
import { type Run, type Trial, trialStatus } from "../../core/run.js";
import { roundUsd, toolSequenceOf } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { canonicalJson } from "../../platform/json.js";
import { addCounts, countOf, sum } from "../../stats/index.js";
import { comparable } from "../behaviour.js";
import { assertionCounts } from "../noise.js";
import { actionsOf, actionsPrint, addTallies, shortPrint, tallyOf } from "./actions.js";

/** The newest entries stay as they are, so that a decline can be dated to its run. */
const WHOLE_ENTRIES = 16;
/** Older runs are summed up by the day for this long, and then by the month. */
const DAILY_MS = 45 * 24 * 60 * 60 * 1000;
/** What is expected of a case stops growing at this many trials, so that it can't follow a decline. */
export const MOST_KNOWN = 200;

/** `trials` are a case's live up-front trials. It returns undefined if none was scored. */
export function entryOf(
  { id, started_at }: Pick<Run, "id" | "started_at">,
  trials: readonly Trial[],
  { baseline, ignore }: { baseline: Baseline; ignore: readonly string[] },
  apart?: HistoryEntry["apart"],
): HistoryEntry | undefined {
  const scored = trials.filter((trial) => trialStatus(trial) !== "unscored");
  if (scored.length === 0) return undefined;
  const traces = scored.map(({ trace }) => trace);
  const finished = traces.filter(({ error }) => error === null);
  const costs = traces.flatMap(({ total_cost_usd }) => total_cost_usd ?? []);
  return {
    at: started_at,
    id,
    runs: 1,
    ...(apart && { apart }),
    count: countOf(scored.map((trial) => trialStatus(trial) === "pass")),
    finished: { passed: finished.length, trials: scored.length },
    assertions: assertionCounts(scored),
    tools: [...new Set(traces.flatMap(toolSequenceOf))].map(shortPrint).sort(),
    ...(!apart && {
      actions: addTallies(finished.map((trace) => tallyOf(actionsOf(comparable(trace, ignore))))),
      against: actionsPrint(baseline),
    }),
    cost_usd: { sum: roundUsd(sum(costs)), trials: costs.length },
    latency_ms: { sum: Math.round(sum(traces.map((trace) => trace.total_latency_ms))), trials: traces.length },
  };
}

/**
 * Merges any copies of one case's history, oldest first. Their order makes no difference, and no run counts twice.
 * A run that arrives after its day or month was summed up is taken to be in that sum.
 */
export function mergeHistories(...copies: readonly (readonly HistoryEntry[])[]): HistoryEntry[] {
  const all = withoutRepeats(copies.flat()).sort((a, b) => order(a.at, b.at) || order(a.id, b.id));
  const monthlyBefore = Date.parse(all.at(-1)?.at ?? "") - DAILY_MS;
  const periods = groupBy(all.slice(0, -WHOLE_ENTRIES), ({ at, apart }) => {
    return `${at.slice(0, Date.parse(at) < monthlyBefore ? 7 : 10)} ${apart}`;
  });
  const known = new Map<string | undefined, number>();
  return [...[...periods.values()].map(addEntries), ...all.slice(-WHOLE_ENTRIES)].map((entry) => {
    const { actions, ...counts } = entry;
    const earlier = known.get(entry.against) ?? 0;
    if (earlier >= MOST_KNOWN) return counts;
    known.set(entry.against, earlier + (actions?.trials ?? 0));
    return entry;
  });
}

function order(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** Of two entries that may hold the same run, the larger one stays. */
function withoutRepeats(entries: readonly HistoryEntry[]): HistoryEntry[] {
  const ranked = entries.toSorted(
    (a, b) =>
      b.runs - a.runs ||
      order(a.id, b.id) ||
      b.count.trials - a.count.trials ||
      // A run that was resumed has decided what it had left open.
      Number(a.apart === "undecided") - Number(b.apart === "undecided") ||
      order(b.apart ?? "", a.apart ?? "") ||
      order(canonicalJson(a), canonicalJson(b)),
  );
  const kept = new Map<string, HistoryEntry>();
  const sums: HistoryEntry[] = [];
  for (const entry of ranked) {
    const overlaps = ({ at, until = at, apart }: HistoryEntry): boolean =>
      apart === entry.apart && at <= (entry.until ?? entry.at) && entry.at <= until;
    if (kept.has(entry.id) || sums.some(overlaps)) continue;
    kept.set(entry.id, entry);
    if (entry.runs > 1) sums.push(entry);
  }
  return [...kept.values()];
}

function addEntries(entries: readonly [HistoryEntry, ...HistoryEntry[]]): HistoryEntry {
  const [first] = entries;
  if (entries.length === 1) return first;
  const total = (figure: "cost_usd" | "latency_ms"): HistoryEntry["cost_usd"] => ({
    sum: roundUsd(sum(entries.map((entry) => entry[figure].sum))),
    trials: sum(entries.map((entry) => entry[figure].trials)),
  });
  const assertions = groupBy(
    entries.flatMap((entry) => Object.entries(entry.assertions)),
    ([id]) => id,
  );
  const { actions: _first, ...rest } = first;
  const against = entries.at(-1)?.against;
  const actions = entries.flatMap((entry) => (entry.against === against && entry.actions) || []);
  return {
    ...rest,
    ...(against !== undefined && { against }),
    until: entries.map(({ at, until = at }) => until).sort()[entries.length - 1],
    runs: sum(entries.map(({ runs }) => runs)),
    count: addCounts(entries.map(({ count }) => count)),
    finished: addCounts(entries.map(({ finished }) => finished)),
    assertions: Object.fromEntries([...assertions].map(([id, all]) => [id, addCounts(all.map(([, count]) => count))])),
    tools: [...new Set(entries.flatMap(({ tools }) => tools))].sort(),
    ...(actions.length > 0 && { actions: addTallies(actions) }),
    cost_usd: total("cost_usd"),
    latency_ms: total("latency_ms"),
  };
}
