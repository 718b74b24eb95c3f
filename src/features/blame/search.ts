// Decides which mix of old and new parts to try next, and what the trials so far have shown.
import type { Count } from "../../core/baseline.js";
import { addCounts, classifyCommit, countOf, exactDropTest, trialsToClassify } from "../../stats/index.js";

/** The pass rates with and without the edit must differ at this level, or the search would follow noise. */
const SIGNIFICANCE_LEVEL = 0.05;
/** The two ends get at most this many trials each to show that they differ. */
const MOST_TRIALS_AT_ENDS = 30;

export interface Experiment<Part> {
  parts: readonly Part[];
  /** This is how the case fared when its baseline was made. */
  recorded: Count;
  /** Today's agent gets at least this many trials. */
  minTrials: number;
  /** Returns the scored trials in which just these parts were put back. */
  resultsOf(putBack: readonly Part[]): readonly boolean[];
}

/** Each of the `causes` breaks the case by itself, and does so only with all of its parts. */
export interface Finding<Part> {
  outcome: "found" | "passes" | "no_edit" | "unclear";
  causes: Part[][];
}

/** More trials are needed, with these parts put back. `causes` are those found so far. */
export interface Need<Part> {
  putBack: Part[];
  trials: number;
  causes: Part[][];
}

/** It keeps no state, so the parts and the results may change from one call to the next. */
export function nextStep<Part>(experiment: Experiment<Part>): Need<Part> | Finding<Part> {
  return search(experiment).next().value;
}

/** It is never resumed: at the first trials that it lacks, it yields and is dropped. */
function* search<Part>({
  parts,
  recorded,
  minTrials,
  resultsOf,
}: Experiment<Part>): Generator<Need<Part>, Finding<Part>> {
  const causes: Part[][] = [];
  const pools = { good: recorded, bad: { passed: 0, trials: 0 } };
  function* classify(putBack: Part[]): Generator<Need<Part>, "good" | "bad"> {
    const trials = trialsToClassify(pools, resultsOf(putBack));
    if (trials > 0) yield { putBack, trials, causes };
    return classifyCommit(pools, resultsOf(putBack)) as "good" | "bad";
  }

  const [today, old] = [countOf(resultsOf([])), countOf(resultsOf(parts))];
  if (today.trials < minTrials) yield { putBack: [], trials: minTrials - today.trials, causes };
  const fell = (before: Count): boolean => exactDropTest([{ before, now: today }]) <= SIGNIFICANCE_LEVEL;
  if (!fell(recorded) && (yield* classify([])) === "good") return { outcome: "passes", causes };
  if (parts.length === 0) return { outcome: "no_edit", causes };
  pools.bad = today;
  if ((yield* classify([...parts])) === "bad" && !fell(old)) return { outcome: "no_edit", causes };
  if (!fell(old)) {
    if (Math.min(today.trials, old.trials) >= MOST_TRIALS_AT_ENDS) return { outcome: "unclear", causes };
    yield { putBack: today.trials <= old.trials ? [] : [...parts], trials: 2, causes };
  }
  // The recorded trials ran on another day, and may have been graded by other assertions.
  pools.good = old;

  const keyOf = (kept: readonly Part[]): string => parts.map((part) => Number(kept.includes(part))).join("");
  const marks = new Map([
    [keyOf([]), false],
    [keyOf(parts), true],
  ]);
  /** Tells whether the case fails with just these parts as they are today. */
  function* breaks(kept: readonly Part[]): Generator<Need<Part>, boolean> {
    if (!marks.has(keyOf(kept))) {
      const putBack = parts.filter((part) => !kept.includes(part));
      const mark = yield* classify(putBack);
      pools[mark] = addCounts([pools[mark], countOf(resultsOf(putBack))]);
      marks.set(keyOf(kept), mark === "bad");
    }
    return marks.get(keyOf(kept)) as boolean;
  }

  for (let left = [...parts]; yield* breaks(left); left = left.filter((part) => !causes.flat().includes(part))) {
    // The shortest run of suspects that breaks the case ends in a part of the cause. Any other part lies before it.
    const cause: Part[] = [];
    for (let suspects = left; !(yield* breaks(cause)); ) {
      let [passing, failing] = [0, suspects.length];
      while (failing - passing > 1) {
        const middle = (passing + failing) >> 1;
        if (yield* breaks([...cause, ...suspects.slice(0, middle)])) failing = middle;
        else passing = middle;
      }
      cause.unshift(suspects[passing] as Part);
      suspects = suspects.slice(0, passing);
    }
    causes.push(cause);
  }
  // The early mixes were judged by rates that few trials had shown, so each must also hold up under the final ones.
  for (const [key, isBroken] of marks) {
    const mark = yield* classify(parts.filter((_, at) => key[at] === "0"));
    if ((mark === "bad") !== isBroken) return { outcome: "unclear", causes: [] };
  }
  return { outcome: "found", causes };
}
