// Before `record` pays for a case that was renamed or merged, it tries whether a stored trial still holds.
import { existsSync } from "node:fs";
import { checkRecording } from "../../capture/recording-format.js";
import { fullName, lacks } from "../../core/baseline.js";
import type { Trial } from "../../core/run.js";
import { ignoreHarnessError } from "../../platform/errors.js";
import { groupBy } from "../../platform/group-by.js";
import { deleteBaselines, readRecording, rewriteBaseline, writeBaseline } from "../../store/baselines.js";
import { settlePending } from "../../store/changes.js";
import type { Side } from "../../store/merge-sides.js";
import { moveRenamed } from "../../store/moves.js";
import { pathOfSuiteFile, placeOf } from "../../store/owners.js";
import type { RunContext } from "../context.js";
import type { ScheduledPlan } from "../plan.js";
import type { PlannedCase, TrialRequest } from "../planned-case.js";
import { moreTrials } from "../schedules.js";

/** A case's stored trials that are still to be replayed, and what it goes on with if none of them holds. */
type Attempts = { sides: Side[]; otherwise: Side };

/** Moves the files of renamed cases, and puts replays of stored trials before the plan's own trials. */
export function withStoredTrialsFirst(plan: ScheduledPlan, context: RunContext): ScheduledPlan {
  const { root } = context;
  const { cases, schedule, leftovers = [] } = plan;
  settlePending(root);
  const runs = cases.flatMap(({ run }) => (run.problem === undefined ? run : []));
  const moved = new Set(moveRenamed(root, runs));
  for (const planned of cases) followSuiteFile(planned, root);
  const deleteLeftovers = (heir: string | undefined): void =>
    deleteBaselines(
      root,
      leftovers.flatMap((one) => (one.heir === heir ? one.file : [])),
    );
  deleteLeftovers(undefined);

  const attempts = new Map<PlannedCase, Attempts>();
  const [onlyMoved, restored] = [new Set<PlannedCase>(), new Set<PlannedCase>()];
  for (const [, ofSuite] of groupBy(cases, ({ suite }) => suite)) {
    const areAllMoved = ofSuite.every(({ run }) => moved.has(run));
    for (const planned of ofSuite.filter(({ run }) => run.problem === undefined && run.trials.length === 0)) {
      const sides = planned.sides ?? (moved.has(planned.run) ? sidesOfMoved(planned, areAllMoved, context) : []);
      if (sides === "none") onlyMoved.add(planned);
      else if (sides.length > 0)
        attempts.set(planned, { sides, otherwise: { baseline: planned.run.baseline, recording: planned.recording } });
    }
  }

  const use = (planned: PlannedCase, { baseline = planned.run.baseline, recording }: Side): void => {
    planned.run.baseline = baseline;
    planned.recording = recording;
  };
  const spared = context.networks.sparedWrite();
  const afterSetUp = (planned: PlannedCase, requests: readonly TrialRequest[]): readonly TrialRequest[] => {
    if (spared === undefined || requests.every(({ mode }) => mode === "replay")) return requests;
    planned.run.problem =
      `It needs a live trial, but this run looked like a rename alone, so the set-up's ${spared} was not sent. ` +
      "Run 'agentprdiff record --force' on the case.";
    return [];
  };
  const next = (planned: PlannedCase): readonly TrialRequest[] => {
    const side = attempts.get(planned)?.sides[0];
    if (!side) return onlyMoved.has(planned) ? [] : afterSetUp(planned, schedule.more(planned));
    use(planned, side);
    return moreTrials(planned, 1, "replay");
  };
  const keeps = (planned: PlannedCase, trial: Trial): boolean => {
    const attempt = attempts.get(planned);
    const side = attempt?.sides.shift();
    if (!attempt || !side) return plan.keeps?.(planned, trial) ?? true;
    if (trial.fault || trial.replay?.miss || trial.trace.error !== null) {
      planned.run.trials = planned.run.trials.filter((other) => other !== trial);
      // Its requests were never recorded, and a rename is no reason to send them.
      if (trial.replay?.miss?.unknown && !planned.isTorn) onlyMoved.add(planned);
      use(planned, attempt.otherwise);
      return false;
    }
    attempts.delete(planned);
    if (planned.isTorn && side.baseline) {
      writeBaseline(root, side.baseline, side.recording, planned.run);
      restored.add(planned);
      planned.isTorn = false;
    }
    return true;
  };
  const caseEnded: ScheduledPlan["caseEnded"] = async (planned, stop) => {
    await plan.caseEnded?.(planned, stop);
    const { run } = planned;
    if (restored.has(planned) && run.written === "unchanged") run.written = "updated";
    if (moved.has(run) && (onlyMoved.has(planned) || run.written === "unchanged")) run.written = "moved";
    if (run.written === "updated") deleteLeftovers(fullName(run));
  };
  const planned = groupBy(schedule.first, (request) => request.planned);
  const first = cases.flatMap((one) =>
    attempts.has(one) || onlyMoved.has(one) ? next(one) : afterSetUp(one, planned.get(one) ?? []),
  );
  return { ...plan, schedule: { ...schedule, first, more: next }, keeps, caseEnded };
}

/** `none` means that the case is not run at all, because it can't be without a model call or a write. */
function sidesOfMoved(planned: PlannedCase, areAllMoved: boolean, context: RunContext): Side[] | "none" {
  const { root, options, replay } = context;
  const { run, suite, isRecorded } = planned;
  if (options.force || options.model || options.repeats !== undefined || !run.baseline) return [];
  const recording = ignoreHarnessError(() => readRecording(root, run, checkRecording, run.baseline));
  const needsNone = run.baseline.trace.llm_calls.length === 0 && !lacks(run.baseline, "llm_calls");
  if (!isRecorded || (!recording && !needsNone)) return "none";
  // A live run sends what the suite's own hooks request.
  if (replay === "live" && areAllMoved && (suite.beforeAll || suite.afterAll)) return "none";
  return [{ recording }];
}

/** A baseline that named a file which has since moved could be taken for that of a suite which is gone. */
function followSuiteFile({ run }: PlannedCase, root: string): void {
  const stored = run.baseline?.test_file ?? run.baseline?.suite_file;
  const place = placeOf(root, run, run.baseline?.suite_file);
  const current = place.test_file ?? place.suite_file;
  if (stored === undefined || current === null || stored === current) return;
  // A test takes over a baseline that names no file, or one that its suite has left.
  if (!run.test && (stored === null || existsSync(pathOfSuiteFile(root, stored)))) return;
  // A file that holds a conflict is about to be written anew.
  ignoreHarnessError(() => rewriteBaseline(root, run, (old) => ({ ...old, ...place })));
}
