import { type CaseName, fullName } from "../../core/baseline.js";
import { type CaseRun, isReplay, type Run, type Trial } from "../../core/run.js";
import { expectedCost } from "../budget.js";
import { TrialLoop } from "../loop.js";
import type { AnyRunOptions } from "../options.js";
import { isRunnable, moreTrials, plannedTrials } from "../schedules.js";
import { canUseMoreTrials, shareSavedTrials, spendsSavedTrials } from "../spend-trials.js";
import { withSuites } from "./plan-suites.js";

export interface CasePreview extends CaseName {
  trials: number;
  /** The cost is undefined if no baseline records one. */
  costUsd: number | undefined;
  /** This says why the case would not run. */
  obstacle: string | undefined;
  /** This is known only where the plan rests on a replay. */
  replay?: ReplayFinding;
}

/** A case that misses a write ends there, with the write held back. */
type ReplayFinding = "replayed" | "touched" | "held";

/**
 * Works out what a run would do, for `--list` and `--dry-run`. Nothing is written, and nothing runs, except that
 * `mayReplay` lets it replay the cases where the plan depends on which of them a change touched.
 */
export async function previewRun(
  mode: Run["mode"],
  options: AnyRunOptions,
  mayReplay = false,
): Promise<{ cases: CasePreview[]; problems: string[]; isGated: boolean }> {
  const { run, cases } = await withSuites(mode, { ...options, callsNoModel: true }, async (plan) => plan);
  const isFresh = !options.from && !options.resume;
  const isSpending = mayReplay && isFresh && spendsSavedTrials(run) && run.cases.some(canUseMoreTrials);
  const findings = isSpending ? await findTouched(options) : new Map<string, ReplayFinding>();
  const those = (kind: ReplayFinding): CaseRun[] => run.cases.filter((one) => findings.get(fullName(one)) === kind);
  const shares = shareSavedTrials(run, { replayed: those("replayed"), touched: those("touched") }, options.maxRuns);
  const previews = cases.map((planned): CasePreview => {
    const { suite_name, case_name, problem, skipped, rules } = planned.run;
    const [obstacle, replay] = [problem ?? skipped, findings.get(fullName(planned.run))];
    let trials = options.from || obstacle !== undefined ? [] : plannedTrials(planned, run.settings.replay);
    if (replay === "touched") trials = moreTrials(planned, rules.repeats + (shares.get(planned.run) ?? 0));
    const paid = replay === "replayed" ? 0 : trials.filter((trial) => trial.mode !== "replay").length;
    const each = paid === 0 ? 0 : expectedCost(planned);
    return { suite_name, case_name, trials: trials.length, costUsd: each && each * paid, obstacle, replay };
  });
  const isGated = mode === "check" && run.settings.replay !== "replay" && run.settings.recorded_counts.length > 0;
  return { cases: previews, problems: run.problems, isGated };
}

/** Replays each case once, as `--replay` does, so that no model and no service is called. A case that misses is touched. */
function findTouched({
  model,
  allowWrites,
  maxRuns: _,
  ...options
}: AnyRunOptions): Promise<Map<string, ReplayFinding>> {
  const findingOf = (trial: Trial | undefined): ReplayFinding | undefined => {
    const miss = trial?.replay?.miss;
    if (!trial || !isReplay(trial)) return undefined;
    // Another model answers afresh.
    return model ? "touched" : !miss ? "replayed" : miss.write && !allowWrites ? "held" : "touched";
  };
  return withSuites("check", { ...options, replay: true, replayOrLive: false }, async ({ cases }, context) => {
    const recorded = cases.filter(({ run, recording }) => isRunnable(run) && recording !== undefined);
    const first = recorded.flatMap((planned) => moreTrials(planned, 1, "replay"));
    await new TrialLoop({ first, more: () => [] }, context, { trialEnded() {}, caseEnded() {} }).run();
    const findings = recorded.map(({ run }) => [fullName(run), findingOf(run.trials[0])] as const);
    return new Map(findings.flatMap(([name, finding]) => (finding ? [[name, finding]] : [])));
  });
}
