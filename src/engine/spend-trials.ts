// Under `check --replay-or-live`, the trials that replayed cases save go to the cases that the change touched.
import { hasRule, knownCount } from "../compare/case-gate.js";
import type { Count } from "../core/baseline.js";
import { type CaseRun, expectationOf, heldTrial, isReplay, type Run } from "../core/run.js";
import { shareSpareAlpha, shareSpareTrials, sum } from "../stats/index.js";
import { runFolder } from "../store/runs.js";
import { saveStart } from "../store/save-run.js";
import type { RunContext } from "./context.js";
import type { Schedule } from "./loop.js";
import type { Plan } from "./plan.js";
import { isRunnable, scheduleOf } from "./schedules.js";

export function spendsSavedTrials({ kind, settings }: Run): boolean {
  return kind === "check" && settings.replay === "replay-or-live";
}

/** Only the gate can use more trials. A rule of the suite's is written for its own number of them. */
export function canUseMoreTrials(run: CaseRun): boolean {
  return expectationOf(run)?.noise !== undefined && !hasRule(run.rules);
}

/**
 * Deals out the trials that `replayed` saved, one a case at a time in the suites' order, and returns each case's share.
 * It stays within `--max-runs`, which replays count towards, so that the added trials don't stop the run.
 */
export function shareSavedTrials(
  { cases }: Run,
  { replayed, touched }: Record<"replayed" | "touched", readonly CaseRun[]>,
  maxRuns = Number.POSITIVE_INFINITY,
): Map<CaseRun, number> {
  const repeatsOf = (some: readonly CaseRun[]): number => sum(some.map(({ rules }) => rules.repeats));
  const planned = repeatsOf(cases) - repeatsOf(replayed) + replayed.length;
  const eligible = touched.filter(canUseMoreTrials);
  const repeats = eligible.map(({ rules }) => rules.repeats);
  const totals = shareSpareTrials(repeats, Math.min(repeatsOf(replayed), maxRuns - planned));
  const shares = eligible.map((one, at) => [one, (totals[at] as number) - one.rules.repeats] as const);
  return new Map(shares.filter(([, added]) => added > 0));
}

/**
 * A touched case waits after its first trial until every case has had one, since only then is the saving known. Whether
 * that trial passed plays no part, so the added trials are as good as any that were planned up front.
 */
export function spendingSchedule({ run: whole, cases }: Plan, next: Schedule["more"], context: RunContext): Schedule {
  let isShared = whole.cases.some(({ rules }) => rules.added !== undefined);
  const isTouched = (run: CaseRun): boolean =>
    isRunnable(run) && !heldTrial(run) && run.trials.some(({ replay }) => replay && replay.live_calls > 0);
  const waits = (run: CaseRun): boolean => !isShared && isTouched(run) && canUseMoreTrials(run);
  const share = (): void => {
    isShared = true;
    const replayed = whole.cases.filter(({ trials }) => trials.length > 0 && trials.every(isReplay));
    const found = { replayed, touched: whole.cases.filter(isTouched) };
    const shares = shareSavedTrials(whole, found, context.options.maxRuns);
    const knownOf = (some: readonly CaseRun[]): Count[] => some.flatMap((one) => knownCount(one) ?? []);
    const alpha_shares = shareSpareAlpha(knownOf([...shares.keys()]), knownOf(replayed));
    for (const [{ rules }, added] of shares)
      Object.assign(rules, { repeats: rules.repeats + added, added, alpha_shares });
    saveStart(runFolder(context.root, whole.id), whole);
  };
  return {
    ...scheduleOf(cases, (planned) => (waits(planned.run) ? [] : next(planned))),
    pause: { waiting: cases.filter(({ run }) => waits(run)), waits: ({ run }) => waits(run), end: share },
  };
}
