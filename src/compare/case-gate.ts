// Puts a case's live trials through the gate: its passes, each part of it that was steadier than the whole, and its
// steady actions.
import { type Count, onlyWarns } from "../core/baseline.js";
import type { Track } from "../core/evidence.js";
import { type CaseRules, type CaseRun, expectationOf, type Run, type Trial, trialStatus } from "../core/run.js";
import { jsonEqual } from "../platform/json.js";
import {
  countOf,
  createGate,
  DECLINE_SHARE,
  type Decision,
  type DeclineLevels,
  decideDecline,
  decideSteady,
  defaultAlpha,
  exactDropTest,
  type Gate,
  sum,
} from "../stats/index.js";
import { hasDecline } from "./history/declined.js";
import { recordedCounts } from "./history/evidence.js";
import { brokenHabits, decideHabit, type Habits, variedCount } from "./history/steady-actions.js";

/**
 * The parts have a gate of their own at this share of alpha. A gate aims to spend at most 40% of its alpha on single
 * counts, so they add 8% of alpha to what the suite and the cases take.
 */
const PARTS_SHARE = 0.2;
/** The share of alpha for steady actions. */
const ACTIONS_SHARE = 0.05;
/** A replay can raise no false alarm, so the counts that a branch recorded take the share of single cases. */
const RECORDED_SHARE = 0.5;
/** A baseline of one trial is gated once its history has brought it to this many. */
const LEAST_KNOWN = 10;

export type RunGate = Gate & {
  parts: Gate;
  /** A branch has none, since it must not answer for the bad runs of the branch that it left. */
  decline: DeclineLevels | undefined;
  actionLevel: number;
  recordedLevel: number;
};

export function gateOf({ settings }: Pick<Run, "settings">): RunGate {
  const { recorded_counts, recorded_parts = [], varied_actions = 0, declining_cases = 1, alpha } = settings;
  const gate = createGate(recorded_counts, alpha, settings.has_history);
  const pooled = (alpha * DECLINE_SHARE) / Math.max(1, recorded_counts.length);
  return {
    ...gate,
    parts: createGate(recorded_parts, alpha * PARTS_SHARE),
    decline: settings.base ? undefined : { pooled, alone: alpha / declining_cases, cap: gate.cap },
    // An action that could differ so often by chance is nearly always seen to vary, so only those count as tests.
    actionLevel: (alpha * ACTIONS_SHARE) / (varied_actions + 1),
    recordedLevel: (alpha * RECORDED_SHARE) / (settings.rerecorded_cases ?? 1),
  };
}

/** What is known of a case's passes, crashes and assertions, if that is enough for the gate. */
function tracksOf(run: CaseRun): { count: Track; finished: Track; assertions: Record<string, Track> } | undefined {
  const baseline = expectationOf(run);
  if (!baseline) return undefined;
  const { count, finished, assertions } = recordedCounts(baseline);
  if (!baseline.noise) {
    const { passed = 0, trials = 0 } = run.evidence?.count.known ?? {};
    // One recorded failure doesn't make a known failure of a case that its history shows passing, unless it has a reason.
    const hasAcceptedFailure = baseline.accepted?.some(({ id }) => id.startsWith("fails "));
    const isAccepted = count.passed === 0 && (baseline.reason !== undefined || hasAcceptedFailure);
    return passed > 0 && trials >= LEAST_KNOWN && !isAccepted ? run.evidence : undefined;
  }
  return (
    run.evidence ?? {
      count: { known: count },
      finished: { known: finished },
      assertions: Object.fromEntries(Object.entries(assertions).map(([id, known]) => [id, { known }])),
    }
  );
}

/** All the trials that are known of a case, if they are enough for the gate. */
export function knownTrials(run: CaseRun): Count | undefined {
  return tracksOf(run)?.count.known;
}

/** What the gate holds a case to. It has no such count with a fixed rule, or with too few trials. */
export function knownCount(run: CaseRun): Count | undefined {
  return hasRule(run.rules) ? undefined : knownTrials(run);
}

/** Under `--base`, the trials that the branch recorded, unless they are the ones that the case is held to. */
export function rerecordedCount(run: CaseRun): Count | undefined {
  const noise = run.replayed_baseline?.noise;
  return noise && !jsonEqual(noise, expectationOf(run)?.noise) ? noise : undefined;
}

/** Says so if the trials that the branch recorded are worse than the history, which the merge base's few can't prove. */
export function recordedLoss(run: CaseRun, { recordedLevel }: RunGate): string | undefined {
  const [baseline, before, now] = [expectationOf(run), knownCount(run), rerecordedCount(run)];
  if (!run.evidence || !baseline || !before || !now) return undefined;
  // A reason can accept only a count that has fallen since the merge base.
  const { passed, trials } = recordedCounts(baseline).count;
  const isWorse = now.passed * trials < passed * now.trials && exactDropTest([{ before, now }]) <= recordedLevel;
  return isWorse ? `passed ${ratio(before)}, now recorded as ${ratio(now)}` : undefined;
}

/** Sets the gate's levels from the whole selection, before it is split into shards. `alpha` is the user's own. */
export function settleGate({ settings, cases }: Pick<Run, "settings" | "cases">, alpha: number | undefined): void {
  const gated = cases.filter(knownCount);
  settings.recorded_counts = gated.flatMap((one) => knownCount(one) ?? []);
  const parts = cases.flatMap(recordedParts).map(({ known }) => ({ passed: known.passed, trials: known.trials }));
  const varied = sum(gated.flatMap((one) => habitsOf(one) ?? []).map((one) => variedCount(one.baseline, one.history)));
  const declining = cases.filter(({ evidence }) => evidence && hasDecline(evidence)).length;
  const rerecorded = gated.filter((one) => one.evidence && rerecordedCount(one)).length;
  if (rerecorded > 0) settings.rerecorded_cases = rerecorded;
  if (parts.length > 0) settings.recorded_parts = parts;
  if (varied > 0) settings.varied_actions = varied;
  if (declining > 0) settings.declining_cases = declining;
  if (gated.some(({ evidence }) => evidence)) settings.has_history = true;
  settings.alpha = alpha ?? defaultAlpha(settings.recorded_counts);
}

export function hasRule(rules: CaseRules): boolean {
  return rules.max_failures !== undefined || rules.min_pass_rate !== undefined;
}

export function ratio({ passed, trials }: Count): string {
  return `${passed}/${trials}`;
}

/** An assertion or, with no `id`, ending without a crash. */
type Part = Track & { id?: string };

/** A case that often failed anyway would hide a new crash, or the failure of an assertion that always held. */
function recordedParts(run: CaseRun): Part[] {
  const tracks = tracksOf(run);
  if (!tracks) return [];
  const whole = tracks.count.known;
  if (whole.passed === whole.trials || (hasRule(run.rules) && expectationOf(run)?.noise?.passed !== 0)) return [];
  const assertions = Object.entries(tracks.assertions).filter(([id]) => !onlyWarns(run, id));
  const parts: Part[] = [tracks.finished, ...assertions.map(([id, track]) => ({ id, ...track }))];
  return parts.filter(({ known }) => known.passed * whole.trials > whole.passed * known.trials);
}

/** A branch that has recorded a case anew is held to that recording, and its changes are reviewed by other rules. */
function habitsOf(run: CaseRun): Habits | undefined {
  const expected = expectationOf(run);
  const baseline = run.replayed_baseline ?? run.accepted?.baseline ?? expected;
  if (!baseline || !knownCount(run)) return undefined;
  return { baseline, history: baseline === expected ? run.evidence?.actions : undefined, ignore: run.ignore };
}

/** A count is decided where its rule first stops, so trials that ran for another count's sake can't bias it. */
function decideInTurn(
  results: readonly boolean[],
  repeats: number,
  rule: (results: readonly boolean[], least: number) => Decision,
): Decision {
  const least = Math.min(repeats, results.length);
  for (let count = least; count > 0 && count <= results.length; count++) {
    const decision = rule(results.slice(0, count), least);
    if (decision !== "more") return decision;
  }
  return results.length > 0 ? "more" : "settled";
}

/** A count is tested against all that is known and, if it has looked worse lately, against the time before that. */
function decideTrack(
  { known, decline }: Track,
  results: readonly boolean[],
  { repeats, alpha_shares }: Pick<CaseRules, "repeats" | "alpha_shares">,
  gate: Gate,
  levels: DeclineLevels | undefined,
): Decision {
  const today = decideInTurn(results, repeats, (some, least) => gate.decide(known, some, least, alpha_shares));
  if (today === "regression" || !decline || !levels) return today;
  const lately = decideInTurn(results, repeats, (some) => decideDecline(decline, countOf(some), levels));
  return lately === "settled" ? today : lately;
}

/** Such as "passed 35/35, now 0/4", or "passed 33/35, 9/20 since 2026-03-02, now 4/11". */
export function describeTrack({ known, decline }: Track, now: Count): string {
  const lately = decline && `${ratio(decline.before)}, ${ratio(decline.after)} since ${decline.since.slice(0, 10)}`;
  return `${lately ?? ratio(known)}, now ${ratio(now)}`;
}

export interface GateFinding {
  /** The case passes less often than it did. */
  isWorse: boolean;
  /** A part that got worse, such as "finished 5/5, now 0/6". */
  worsePart: string | undefined;
  /** When the earlier runs began in which that already showed. */
  since: string | undefined;
  /** A steady action that changed, and a trial that shows it. */
  action: { name: string; text: string; trial: Trial } | undefined;
  needsMore: boolean;
}

/** `scored` are the case's live trials that have a verdict, in order. */
export function askGate(run: CaseRun, scored: readonly Trial[], gate: RunGate): GateFinding {
  const { repeats } = run.rules;
  const track = hasRule(run.rules) ? undefined : tracksOf(run)?.count;
  const passes = scored.map((trial) => trialStatus(trial) === "pass");
  const whole = track ? decideTrack(track, passes, run.rules, gate, gate.decline) : "settled";
  const partLevels = gate.decline && { ...gate.decline, pooled: gate.decline.pooled * PARTS_SHARE };
  const parts = recordedParts(run).map(({ id, ...part }) => {
    const grades = scored
      .flatMap((trial) => trial.grades)
      .filter((grade) => grade.id === id && (grade.status === "pass" || grade.status === "fail"));
    const results = id
      ? grades.map(({ status }) => status === "pass")
      : scored.map(({ trace }) => trace.error === null);
    const text = `${id ? `${grades[0]?.name} passed` : "finished"} ${describeTrack(part, countOf(results))}`;
    return { ...part, text, decision: decideTrack(part, results, { repeats }, gate.parts, partLevels) };
  });
  const habits = habitsOf(run);
  const actions = (habits ? brokenHabits(habits, scored) : []).map((habit) => ({
    ...habit,
    decision: decideHabit(habit, repeats, (...counts) => decideSteady(...counts, gate.actionLevel, gate.cap)),
  }));
  const decisions = [whole, ...[...parts, ...actions].map(({ decision }) => decision)];
  const part = parts.find(({ decision }) => decision === "regression");
  const action = actions.find(({ decision }) => decision === "regression");
  return {
    isWorse: whole === "regression",
    worsePart: part?.text,
    since: (whole === "regression" ? track : part)?.decline?.since,
    action: action && { name: action.name, text: action.describe(), trial: action.trial },
    needsMore: decisions.includes("more") && !decisions.includes("regression") && scored.length < gate.cap,
  };
}
