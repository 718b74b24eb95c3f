// Finds the cases whose history `record --reason` must set aside, so that a lasting decline is accepted.
import type { Evidence } from "../../core/evidence.js";
import type { CaseRun } from "../../core/run.js";
import { exactDropTest } from "../../stats/index.js";

/** A suite is taken to have declined at a laxer level than the gate's, so that no red run is left unaccepted. */
const SUITE_LEVEL = 0.01;

/** Those that have looked worse since some run and, if the suite as a whole has, all those that pass less often. */
export function declinedCases(cases: readonly CaseRun[]): CaseRun[] {
  const longest = Math.max(0, ...cases.map(({ evidence }) => evidence?.windows.length ?? 0));
  const declined = new Set(cases.filter(({ evidence }) => evidence && hasDecline(evidence)));
  for (let at = 0; at < longest; at++) {
    const strata = cases.flatMap((run) => {
      const split = run.evidence?.windows[at] ?? run.evidence?.windows.at(-1);
      return split ? [{ run, before: split.before, now: split.after }] : [];
    });
    if (exactDropTest(strata) > SUITE_LEVEL) continue;
    // Starting anew only where the rate fell would keep the lucky half of the suite as what is expected.
    for (const { run, now } of strata) if (now.passed < now.trials) declined.add(run);
  }
  return cases.filter((run) => declined.has(run));
}

export function hasDecline({ count, finished, assertions }: Evidence): boolean {
  return [count, finished, ...Object.values(assertions)].some(({ decline }) => decline);
}
