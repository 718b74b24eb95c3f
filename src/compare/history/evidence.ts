// Turns a baseline and its history into what the gate expects of a case.
import { type Baseline, type Count, finishedTrials } from "../../core/baseline.js";
import type { Evidence, HistoryEntry, Split, Track } from "../../core/evidence.js";
import { addCounts, exactDropTest, likeliestDecline, sum } from "../../stats/index.js";
import { actionsPrint, addTallies } from "./actions.js";
import { MOST_KNOWN } from "./entries.js";

const NONE: Count = { passed: 0, trials: 0 };
/** A recording is set aside if the chance that the history's agent gave so few passes is at most this. */
const WORSE_LEVEL = 0.01;

/** `history` is as `mergeHistories` returns it. There is no evidence if it adds nothing to the baseline. */
export function evidenceOf(baseline: Baseline, history: readonly HistoryEntry[]): Evidence | undefined {
  const entries = history.filter(({ apart }) => apart !== "recorded");
  if (!entries[0]) return undefined;
  const known = knownEntries(entries);
  const [recorded, print] = [recordedCounts(baseline), actionsPrint(baseline)];
  // Only a reason accepts a loss, so a recording of one is no more a part of what is expected than a red run is.
  const startOf = (now: Count, pick: (entry: HistoryEntry) => Count): Count =>
    exactDropTest([{ before: addCounts(known.map(pick)), now }]) <= WORSE_LEVEL ? NONE : now;
  const track = (own: Count, pick: (entry: HistoryEntry) => Count): Track => {
    const start = startOf(own, pick);
    const decline = likeliestDecline(splitsOf(start, entries, pick));
    return { known: addCounts([start, ...known.map(pick)]), ...(decline && { decline }) };
  };
  return {
    runs: sum(entries.map(({ runs }) => runs)),
    since: entries[0].at,
    count: track(recorded.count, ({ count }) => count),
    finished: track(recorded.finished, ({ finished }) => finished),
    assertions: Object.fromEntries(
      Object.entries(recorded.assertions).map(([id, start]) => [id, track(start, (one) => one.assertions[id] ?? NONE)]),
    ),
    // One broken case is no loss of the suite's, and would keep the suite red after it was mended.
    windows: windowsOf(
      startOf(recorded.count, ({ count }) => count),
      entries.filter(({ apart }) => apart !== "case"),
    ),
    actions: addTallies(entries.flatMap(({ actions, against }) => (against === print && actions) || [])),
  };
}

/** The counts of a baseline's own trials, of which there may be just one. */
export function recordedCounts({
  noise,
  trace,
  verdicts,
}: Baseline): Pick<HistoryEntry, "count" | "finished" | "assertions"> {
  if (noise) {
    const { passed, trials, assertions } = noise;
    return {
      count: { passed, trials },
      finished: { passed: Math.min(finishedTrials(noise), trials), trials },
      assertions,
    };
  }
  const once = (passed: boolean): Count => ({ passed: Number(passed), trials: 1 });
  return {
    count: once(trace.error === null && verdicts.every(({ passed }) => passed !== false)),
    finished: once(trace.error === null),
    assertions: Object.fromEntries(verdicts.map(({ id, passed }) => [id, passed === null ? NONE : once(passed)])),
  };
}

function knownEntries(entries: readonly HistoryEntry[]): HistoryEntry[] {
  let trials = 0;
  return entries.filter(({ apart, count }) => {
    if (apart || trials >= MOST_KNOWN) return false;
    trials += count.trials;
    return true;
  });
}

/** Splits the trials before each entry. A red run counts against a case, but never as what is expected of it. */
function splitsOf(start: Count, entries: readonly HistoryEntry[], pick: (entry: HistoryEntry) => Count): Split[] {
  let [before, after] = [start, addCounts(entries.map(pick))];
  return entries.map((entry) => {
    const split = { since: entry.at, before, after };
    const { passed, trials } = pick(entry);
    if (!entry.apart) before = addCounts([before, { passed, trials }]);
    after = { passed: after.passed - passed, trials: after.trials - trials };
    return split;
  });
}

/** The last window reaches back to the recording, so a decline is never forgotten, however slow or old it is. */
function windowsOf(start: Count, entries: readonly HistoryEntry[]): Split[] {
  const splits = splitsOf(start, entries, ({ count }) => count);
  const oldest = splits.find(({ before }) => before.trials > 0);
  const windows: Split[] = [];
  for (let at = entries.length - 1, runs = 0; splits[at]?.before.trials; at--) {
    runs += entries[at]?.runs ?? 0;
    while (runs >= 2 ** (windows.length + 1) - 1) windows.push(splits[at] as Split);
  }
  return oldest && windows.at(-1) !== oldest ? [...windows, oldest] : windows;
}
