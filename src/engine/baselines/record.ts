import { checkRecording, wouldReplay } from "../../capture/recording.js";
import { differsFrom } from "../../compare/changes.js";
import { typicalTrial } from "../../compare/noise.js";
import { samplesOf } from "../../compare/outcome.js";
import { computeVerdict } from "../../compare/verdict.js";
import { baselineOf, decideWrite } from "../../compare/write-policy.js";
import type { Recording } from "../../core/baseline.js";
import { isReplay, type RunObserver, type RunVerdict, type Trial, trialStatus } from "../../core/run.js";
import { sumKnown } from "../../core/trace.js";
import { HarnessError, isHarnessError } from "../../platform/errors.js";
import { readRecording, writeBaseline } from "../../store/baselines.js";
import { runFolder } from "../../store/runs.js";
import { saveTrial } from "../../store/save-run.js";
import { scrub } from "../environment.js";
import type { RecordOptions } from "../options.js";
import type { PlannedCase, PlannedGrader, TrialRequest } from "../plan.js";
import { moreTrials, plannedTrials, scheduleOf } from "../schedules.js";
import { regrade } from "../trial/regrade.js";
import { unmasked } from "./attach-baselines.js";
import { runAndJudge } from "./compared-run.js";
import { type Session, withSession } from "./plan-suites.js";

/** Runs the suites, and saves each case's baseline as soon as its trials have ended. */
export function runRecord(options: RecordOptions, observer?: RunObserver): Promise<RunVerdict> {
  const reason = cleanReason(options.reason);
  return withSession("record", { ...options, reason, strict: false }, async (session) => {
    // Under --missing, having nothing to record is success.
    if (session.plans.length === 0)
      return { ...computeVerdict(session.run), exit_code: session.run.problems.length > 0 ? 2 : 0 };
    const verificationReplays = new Map<PlannedCase, "pending" | "replays" | "stale">();
    const schedule = scheduleOf(session.plans, (plan) => {
      const trials = trialsToRecord(plan, session);
      if (trials.length > 0 || verificationReplays.has(plan) || !needsVerificationReplay(plan, session)) return trials;
      verificationReplays.set(plan, "pending");
      return moreTrials(plan, 1, "replay");
    });
    return runAndJudge(session, schedule, observer, {
      keeps: (plan, trial) => {
        if (!verificationReplays.has(plan)) return true;
        plan.run.trials = plan.run.trials.filter((other) => other !== trial);
        const isAsStored =
          plan.run.baseline && !differsFrom({ ...plan.run.baseline, noise: undefined }, trial.trace, plan.run.ignore);
        verificationReplays.set(plan, isAsStored && !trial.fault && !trial.replay?.miss ? "replays" : "stale");
        return false;
      },
      settle: (plan) => saveCase(plan, session, verificationReplays.get(plan) === "replays"),
    });
  });
}

export function cleanReason(reason: string | undefined): string | undefined {
  if (reason?.trim() === "") throw new HarnessError("--reason needs some text: say why the change is right.");
  return reason === undefined ? undefined : scrub(reason.trim());
}

/** A replay is no sample, so it can't stand in for repeats, unless it shows that the recorded ones still hold. */
function trialsToRecord(plan: PlannedCase, session: Session): TrialRequest[] {
  const { trials, rules } = plan.run;
  const isOnlyReplay = trials.length > 0 && trials.every(isReplay);
  const needsSamples = isOnlyReplay && rules.repeats > 1 && !confirmsBaseline(plan, session);
  return needsSamples ? moreTrials(plan, rules.repeats) : plannedTrials(plan, session.run.settings.replay);
}

function confirmsBaseline({ run }: PlannedCase, { options }: Session): boolean {
  const { baseline, trials, rules, ignore } = run;
  if (!baseline?.noise || baseline.noise.trials < rules.repeats || options.force || unmasked.has(baseline))
    return false;
  const request = {
    existing: { ...baseline, noise: undefined },
    trials,
    againstExisting: trials,
    ignore,
    allowances: run.allowances,
  };
  return decideWrite({ ...request, reason: undefined, force: false, isStale: false }) === "unchanged";
}

function savedRecording(plan: PlannedCase, root: string): Recording | undefined {
  try {
    plan.recording ??= readRecording(root, plan.run, checkRecording);
  } catch (error) {
    // It is about to be replaced.
    if (!isHarnessError(error)) throw error;
  }
  return plan.recording;
}

function isReplayedByAnyTrial(plan: PlannedCase, root: string): boolean {
  const answers = ({ recording, trace }: Trial): boolean =>
    recording !== undefined &&
    wouldReplay(savedRecording(plan, root), recording, trace, plan.suite.mask ?? [], plan.run.ignore);
  return plan.run.trials.some(answers);
}

/** A random agent's new trials say nothing of whether the stored one still replays. Only replaying it does, for free. */
function needsVerificationReplay(plan: PlannedCase, { root, options }: Session): boolean {
  const { baseline, trials, ignore } = plan.run;
  if (!baseline?.noise || !plan.isRecorded || options.force || options.model || trials.some(isReplay)) return false;
  const isUnchanged = trials.every(({ trace }) => trace.error !== null || !differsFrom(baseline, trace, ignore));
  return isUnchanged && savedRecording(plan, root) !== undefined && !isReplayedByAnyTrial(plan, root);
}

async function saveCase(plan: PlannedCase, session: Session, isVerified: boolean): Promise<void> {
  const { run } = plan;
  const { root, options } = session;
  if (run.problem !== undefined || run.trials.length === 0) return;
  const samples = samplesOf(run);
  if (samples.length === 0 && confirmsBaseline(plan, session)) {
    run.written = "unchanged";
    return;
  }
  const againstExisting = samples.length > 0 ? samples : run.trials;
  const trials = await gradeAgainstEachOther(plan, againstExisting, session);
  run.trials = run.trials.map((trial) => trials[againstExisting.indexOf(trial)] ?? trial);
  run.written = "kept";
  if (trials.some((trial) => trialStatus(trial) === "unscored")) return;

  const { baseline: existing, ignore } = run;
  const hasRecording = trials.some(({ recording }) => recording !== undefined);
  const isRecordingStale = hasRecording
    ? !isVerified && !isReplayedByAnyTrial(plan, root)
    : savedRecording(plan, root) !== undefined;
  // A reason goes only to traces that change, or that were asked for by name, so that it never covers a whole suite.
  const isNewReason =
    options.reason !== undefined && options.reason !== existing?.reason && Boolean(options.cases?.length);
  const isStale = existing !== undefined && (isRecordingStale || isNewReason || unmasked.has(existing));
  const decision = decideWrite({
    existing,
    trials,
    againstExisting,
    ignore,
    allowances: run.allowances,
    reason: options.reason,
    force: options.force === true,
    isStale,
  });
  if (typeof decision === "string") {
    run.written = decision;
    return;
  }
  try {
    // The saved run must hold the verdicts that `report` will show.
    for (const trial of trials === againstExisting ? [] : trials)
      saveTrial(runFolder(root, session.run.id), run, trial);
    writeBaseline(root, decision.baseline, decision.from.recording);
    run.written = run.baseline_stamp === undefined ? "created" : "updated";
  } catch (error) {
    if (!isHarnessError(error)) throw error;
    const advice = " The trials are saved, so 'agentprdiff record --resume' pays for none again.";
    run.problem = error.message + (options.kind === undefined ? advice : "");
  }
}

/** Relative graders compare each trial with the others, which is what a later trial will face. A lone trial holds. */
async function gradeAgainstEachOther(
  plan: PlannedCase,
  trials: Trial[],
  { services, options }: Session,
): Promise<Trial[]> {
  const isDue = ({ grader }: PlannedGrader): boolean => grader.relative === true;
  if (!plan.graders.some(isDue)) return trials;
  const graded: Trial[] = [];
  for (const trial of trials) {
    const others = trials
      .filter((other) => other !== trial)
      .map((other) => ({ ...other, grades: other.grades.filter((grade) => !grade.relative) }));
    const typical = typicalTrial(others);
    const baseline = typical && baselineOf(others, typical, plan.run.ignore);
    const again = await regrade(plan, trial, { baseline, isDue, services, signal: options.signal });
    graded.push({
      ...again,
      judge_cost_usd: again === trial ? trial.judge_cost_usd : sumKnown([trial.judge_cost_usd, again.judge_cost_usd]),
    });
  }
  return graded;
}
