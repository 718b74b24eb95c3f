// A fix in the agent's code keeps a case's key, and the failures from before it would then excuse new ones. So under a
// key, the entries of each recording are kept apart, and those that today's recording has outgrown are left out.
import type { Baseline, Count } from "../../core/baseline.js";
import type { HistoryEntry } from "../../core/evidence.js";
import { canonicalJson } from "../../platform/json.js";
import { addCounts, exactRiseTest } from "../../stats/index.js";
import { shortPrint } from "./actions.js";
import { mergeHistories } from "./entries.js";
import { recordedCounts } from "./evidence.js";

const RISE_LEVEL = 0.05;

type Counts = ReturnType<typeof recordedCounts>;

/** Recordings with the same counts are one, since nothing tells that either is the better. */
export function recordingKey(baseline: Baseline): string {
  return shortPrint(canonicalJson(recordedCounts(baseline)));
}

/** Returns a baseline's history, oldest first. `filed` is all that is stored under its `historyKey`, by `recordingKey`. */
export function historyOf(baseline: Baseline, filed: ReadonlyMap<string, HistoryEntry[]> | undefined): HistoryEntry[] {
  if (!filed) return [];
  const [own, recorded] = [recordingKey(baseline), recordedCounts(baseline)];
  const kept = [...filed].filter(([key, entries]) => key === own || !hasOutgrown(recorded, mergeHistories(entries)));
  return mergeHistories(...kept.map(([, entries]) => entries));
}

/** Red runs take no part, or mending what they found would throw away the good runs before them. */
function hasOutgrown(recorded: Counts, entries: readonly HistoryEntry[]): boolean {
  const usual = entries.filter(({ apart }) => !apart);
  const wasRed = entries.some(({ apart }) => apart === "case");
  const hasRisen = (pick: (counts: Counts) => Count | undefined): boolean => {
    const [before, now] = [addCounts(usual.flatMap((entry) => pick(entry) ?? [])), pick(recorded)];
    if (!now?.passed || before.trials === 0) return false;
    // A known failure that now passes is fixed, though one recorded trial can't prove it.
    return (before.passed === 0 && !wasRed) || exactRiseTest([{ before, now }]) <= RISE_LEVEL;
  };
  return (
    hasRisen(({ count }) => count) ||
    hasRisen(({ finished }) => finished) ||
    Object.keys(recorded.assertions).some((id) => hasRisen(({ assertions }) => assertions[id]))
  );
}
