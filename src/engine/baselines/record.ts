import { resolve } from "node:path";
import { checkRecording, wouldReplay } from "../../capture/recording.js";
import { blockingChanges, relativeFailures } from "../../compare/blocking-changes.js";
import { differsFrom } from "../../compare/changes.js";
import { withAssertionsOf } from "../../compare/new-assertions.js";
import { typicalTrial } from "../../compare/noise.js";
import { samplesOf } from "../../compare/outcome.js";
import { behavesAlike } from "../../compare/same-agent.js";
import { computeVerdict } from "../../compare/verdict.js";
import { baselineOf, decideWrite } from "../../compare/write-policy.js";
import { type Baseline, fullName, type Recording } from "../../core/baseline.js";
import { type CaseRun, heldTrial, isReplay, type RunVerdict, type Trial, trialStatus } from "../../core/run.js";
import { sumKnown } from "../../core/trace.js";
import { HarnessError, ignoreHarnessError, isHarnessError } from "../../platform/errors.js";
import { groupBy } from "../../platform/group-by.js";
import { hasRecordingFile, readRecording, writeBaseline } from "../../store/baselines.js";
import { runFolder } from "../../store/runs.js";
import { saveEnd, saveTrial } from "../../store/save-run.js";
import { shareTexts } from "../../store/share.js";
import { restoreSharedFiles } from "../../store/shared-in-git.js";
import { namedCases } from "../../suites/filters.js";
import type { Host, RunContext } from "../context.js";
import { loadEnvironment, scrub, withEnvironmentRestored } from "../environment.js";
import { restartsHistory, withNewHistory } from "../history/restart.js";
import { DEFAULT_ROOT, type RecordOptions } from "../options.js";
import type { Plan } from "../plan.js";
import type { PlannedCase, PlannedGrader, TrialRequest } from "../planned-case.js";
import { moreTrials, plannedTrials, scheduleOf } from "../schedules.js";
import { regrade } from "../trial/regrade.js";
import { acceptChanges, changesSinceBase } from "./accept-changes.js";
import { runAndCompare } from "./compared-run.js";
import { failsKeylessCheck, markNeedsOfAgent } from "./keyless-baselines.js";
import { withSuites } from "./plan-suites.js";
import { withStoredTrialsFirst } from "./stored-first.js";
import { resolveSuiteConflicts } from "./suite-conflicts.js";
import { hostsIn } from "./suite-recordings.js";
import { SuiteSaver } from "./suite-saver.js";

/** Runs the suites, and saves each case's baseline as soon as its trials have ended. */
export function recordSuites(options: RecordOptions & Host): Promise<RunVerdict> {
  return withEnvironmentRestored(async () => {
    const reason = cleanReason(options.reason);
    const root = resolve(options.root ?? DEFAULT_ROOT);
    await resolveSuiteConflicts(root, options);
    await restoreSharedFiles(root);
    const acceptsAgainst = reason !== undefined && options.cases?.length ? {} : undefined;
    return withSuites("record", { ...options, reason, acceptsAgainst, strict: false }, recordPlan);
  });
}

export async function recordPlan(plan: Plan, context: RunContext): Promise<RunVerdict> {
  // Under --missing, having nothing to record is success.
  if (plan.cases.length === 0) return { ...computeVerdict(plan.run), exit_code: plan.run.problems.length > 0 ? 2 : 0 };
  const verificationReplays = new Map<PlannedCase, "pending" | "replays" | "stale">();
  const schedule = scheduleOf(plan.cases, (planned) => {
    const trials = trialsToRecord(planned, context);
    if (trials.length > 0 || verificationReplays.has(planned) || !needsVerificationReplay(planned, context))
      return trials;
    verificationReplays.set(planned, "pending");
    return moreTrials(planned, 1, "replay");
  });
  const keeps = (planned: PlannedCase, trial: Trial): boolean => {
    if (!verificationReplays.has(planned)) return true;
    const { run } = planned;
    run.trials = run.trials.filter((other) => other !== trial);
    const isAsStored = run.baseline && !differsFrom({ ...run.baseline, noise: undefined }, trial.trace, run.ignore);
    verificationReplays.set(planned, isAsStored && !trial.fault && !trial.replay?.miss ? "replays" : "stale");
    return false;
  };
  const newHosts = new Set<string>();
  const saver = new SuiteSaver(plan.run, context);
  const restarts = restartsHistory(plan.run, context.options);
  const caseEnded = async (planned: PlannedCase): Promise<void> => {
    const hosts = planned.run.trials.flatMap(({ recording }) => hostsIn(recording));
    const known = hosts.length > 0 ? hostsIn(savedRecording(planned, context.root)) : [];
    await saveCase(
      planned,
      context,
      { runId: plan.run.id, saver, restarts },
      verificationReplays.get(planned) === "replays",
    );
    if (planned.run.written !== "created" && planned.run.written !== "updated") return;
    for (const host of hosts) if (!known.includes(host)) newHosts.add(host);
  };
  const verdict = await runAndCompare(withStoredTrialsFirst({ ...plan, schedule, keeps, caseEnded }, context), context);
  for (const [suite, cases] of groupBy(plan.cases, (planned) => planned.suite)) {
    verdict.notes.push(...saver.finish(suite, cases));
    const saved = cases.filter(({ run }) => run.written !== undefined && run.written !== "kept");
    if (!saved[0]?.isRecorded) continue;
    const obstacles = context.networks.obstaclesOf(saved[0]);
    verdict.notes.push(
      ...obstacles.map((why) => scrub(`The suite '${suite.name}' can't be replayed offline: ${why}.`)),
    );
  }
  await acceptNamedCases(plan, context);
  shareTexts(context.root, plan.run.cases);
  for (const host of saver.newHosts) newHosts.add(host);
  if (newHosts.size > 0) {
    const hosts = [...newHosts].sort().join(", ");
    verdict.notes.push(
      `The recordings now hold responses from ${hosts}. These may say more than the tools passed on, so read them before you commit.`,
    );
  }
  return verdict;
}

/** A reason covers a case's blocking changes only if `--case` named it. */
async function acceptNamedCases({ run, cases }: Plan, context: RunContext): Promise<void> {
  const { reason, cases: patterns } = context.options;
  const named = namedCases(run.cases, patterns);
  for (const planned of cases) {
    const { run: one } = planned;
    if (one.written === undefined || one.written === "kept") delete one.blocking_changes;
    else if (reason !== undefined && named.has(fullName(one))) {
      const sinceLast = { changes: one.blocking_changes ?? [], before: one.baseline, isBase: false };
      const sources = [await changesSinceBase(planned, context), sinceLast];
      one.blocking_changes = acceptChanges(context.root, one, sources, reason).accepted;
    }
  }
  if (reason !== undefined && named.size > 0) saveEnd(runFolder(context.root, run.id), run);
}

export function cleanReason(reason: string | undefined): string | undefined {
  if (reason?.trim() === "") throw new HarnessError("--reason needs some text: say why the change is right.");
  // A reason may quote a key that only `.env` holds.
  loadEnvironment();
  return reason === undefined ? undefined : scrub(reason.trim());
}

/** A replay is not a new sample, so repeats still run live, unless the replay confirms the recorded baseline. */
function trialsToRecord(planned: PlannedCase, context: RunContext): TrialRequest[] {
  const { trials, rules } = planned.run;
  const isOnlyReplay = trials.length > 0 && trials.every(isReplay);
  const needsSamples = isOnlyReplay && rules.repeats > 1 && !confirmsBaseline(planned, context);
  return needsSamples ? moreTrials(planned, rules.repeats) : plannedTrials(planned, context.replay);
}

function confirmsBaseline({ run, hasUnmaskedBaseline, isTorn }: PlannedCase, { options }: RunContext): boolean {
  const { baseline, trials, rules, ignore } = run;
  if (!baseline?.noise || baseline.noise.trials < rules.repeats || options.force || hasUnmaskedBaseline || isTorn)
    return false;
  const request = {
    existing: { ...(withAssertionsOf(baseline, trials[0] as Trial) ?? baseline), noise: undefined },
    trials,
    againstExisting: trials,
    ignore,
    allowances: run.allowances,
  };
  return decideWrite({ ...request, reason: undefined, force: false, isStale: false }) === "unchanged";
}

function savedRecording(planned: PlannedCase, root: string): Recording | undefined {
  // A recording that can't be read is about to be replaced.
  planned.recording ??= ignoreHarnessError(() => readRecording(root, planned.run, checkRecording));
  return planned.recording;
}

function isReplayedByAnyTrial(planned: PlannedCase, root: string): boolean {
  const answers = ({ recording, trace }: Trial): boolean =>
    recording !== undefined &&
    wouldReplay(savedRecording(planned, root), recording, trace, planned.suite.mask ?? [], planned.run.ignore);
  return planned.run.trials.some(answers);
}

/** A random agent's new trials don't show whether the stored recording still replays, so it is replayed once. */
function needsVerificationReplay(planned: PlannedCase, { root, options }: RunContext): boolean {
  const { baseline, trials, ignore } = planned.run;
  // An ignored value may stand in a later prompt, where it varies too.
  const varies = baseline && (baseline.noise !== undefined || ignore.length > 0);
  if (!varies || !planned.isRecorded || options.force || options.model || trials.some(isReplay)) return false;
  const isUnchanged = behavesAlike(baseline, trials, ignore);
  return isUnchanged && savedRecording(planned, root) !== undefined && !isReplayedByAnyTrial(planned, root);
}

async function saveCase(
  planned: PlannedCase,
  context: RunContext,
  { runId, saver, restarts }: { runId: string; saver: SuiteSaver; restarts(run: CaseRun): boolean },
  isVerified: boolean,
): Promise<void> {
  const { run } = planned;
  const { root, options } = context;
  if (run.problem !== undefined || run.trials.length === 0) return;
  if (heldTrial(run)) {
    run.written = "kept";
    return;
  }
  const samples = samplesOf(run);
  if (samples.length === 0 && confirmsBaseline(planned, context)) return keepTrials(planned, root, saver);
  const startsAnew = restarts(run);
  const againstExisting = samples.length > 0 ? samples : run.trials;
  const trials = await gradeAgainstEachOther(planned, againstExisting, context);
  run.trials = run.trials.map((trial) => trials[againstExisting.indexOf(trial)] ?? trial);
  run.written = "kept";
  if (trials.some((trial) => trialStatus(trial) === "unscored")) return;

  const { baseline: existing, ignore } = run;
  const hasRecording = trials.some(({ recording }) => recording !== undefined);
  const isRecordingStale = hasRecording
    ? !isVerified && !isReplayedByAnyTrial(planned, root)
    : hasRecordingFile(root, run);
  const isNamed = Boolean(options.cases?.length);
  // A reason goes only to traces that change, or that were asked for by name, so that it never covers a whole suite.
  const isNewReason = options.reason !== undefined && options.reason !== existing?.reason && isNamed;
  const isStale =
    existing !== undefined &&
    (isRecordingStale || planned.isTorn === true || isNewReason || startsAnew || planned.hasUnmaskedBaseline === true);
  const request = {
    existing,
    trials,
    againstExisting,
    ignore,
    allowances: run.allowances,
    reason: options.reason,
    force: options.force === true,
    isStale,
    isNamed,
  };
  let decision = decideWrite(request);
  if (decision === "unchanged" && samples.length > 0 && (await failsKeylessCheck(planned, context)))
    decision = decideWrite({ ...request, isStale: true });
  if (typeof decision === "string") {
    run.written = decision;
    return;
  }
  if (samples.length > 0) await markNeedsOfAgent(planned, decision.baseline, context);
  if (startsAnew) decision.baseline = withNewHistory(decision.baseline, existing, run);
  try {
    // The saved run must hold the verdicts that `report` will show.
    for (const trial of trials === againstExisting ? [] : trials) saveTrial(runFolder(root, runId), run, trial);
    saver.save(planned, () => writeBaseline(root, decision.baseline, decision.from.recording, run));
    planned.recorded = decision.baseline;
    run.written = run.baseline_stamp === undefined ? "created" : "updated";
    const finished = trials.flatMap(({ trace }) => (trace.error === null ? trace : []));
    const changes = existing
      ? [
          ...blockingChanges(existing, { ...decision.baseline, samples: finished }),
          ...relativeFailures(againstExisting),
        ]
      : [];
    if (changes.length > 0) run.blocking_changes = changes;
  } catch (error) {
    if (!isHarnessError(error)) throw error;
    run.problem = `${error.message} The trials are saved, so running it again with --resume pays for none again.`;
  }
}

/** The recorded trials still stand, so changed assertions are saved beside them, at no model call. */
function keepTrials(planned: PlannedCase, root: string, saver: SuiteSaver): void {
  const { run } = planned;
  const [baseline, replay] = [run.baseline as Baseline, run.trials[0] as Trial];
  const updated = withAssertionsOf(baseline, replay);
  run.written = updated ? "updated" : "unchanged";
  if (!updated) return;
  // The new recording also has the requests of the new graders.
  saver.save(planned, () => writeBaseline(root, { ...updated, allowances: run.allowances }, replay.recording, run));
  const changes = blockingChanges(baseline, updated);
  if (changes.length > 0) run.blocking_changes = changes;
}

/** Relative graders compare each trial with the others, as they will a later trial. With one trial they pass. */
async function gradeAgainstEachOther(planned: PlannedCase, trials: Trial[], context: RunContext): Promise<Trial[]> {
  const isDue = ({ grader }: PlannedGrader): boolean => grader.relative === true;
  if (!planned.graders.some(isDue)) return trials;
  const graded: Trial[] = [];
  for (const trial of trials) {
    const others = trials
      .filter((other) => other !== trial)
      .map((other) => ({ ...other, grades: other.grades.filter((grade) => !grade.relative) }));
    const typical = typicalTrial(others);
    const baseline = typical && baselineOf(others, typical, planned.run.ignore);
    const again = await regrade(planned, trial, { baseline, isDue }, context);
    if (again !== trial) again.judge_cost_usd = sumKnown([trial.judge_cost_usd, again.judge_cost_usd]);
    graded.push(again);
  }
  return graded;
}
