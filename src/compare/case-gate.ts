// Puts a case's live trials through the gate: its passes, and each part of it that was steadier than the whole.
import { type Count, finishedTrials, onlyWarns } from "../core/baseline.js";
import { type CaseRules, type CaseRun, expectationOf, type Run, type Trial, trialStatus } from "../core/run.js";
import { countOf, createGate, defaultAlpha, type Gate } from "../stats/index.js";

/**
 * The parts have a gate of their own at this share of alpha. A gate aims to spend at most 40% of its alpha on single
 * counts, so they add 8% of alpha to the 90% that the suite and the cases take.
 */
const PARTS_SHARE = 0.2;

export type RunGate = Gate & { parts: Gate };

export function gateOf({ settings }: Pick<Run, "settings">): RunGate {
  const { recorded_counts, recorded_parts = [], alpha } = settings;
  return { ...createGate(recorded_counts, alpha), parts: createGate(recorded_parts, alpha * PARTS_SHARE) };
}

/** What the gate holds a case to. It has no such count with a fixed rule, or with too few trials. */
export function knownCount(run: CaseRun): Count | undefined {
  const noise = hasRule(run.rules) ? undefined : expectationOf(run)?.noise;
  return noise && (run.evidence?.count.known ?? { passed: noise.passed, trials: noise.trials });
}

/** Sets the gate's levels from the whole selection, before it is split into shards. `alpha` is the user's own. */
export function settleGate({ settings, cases }: Pick<Run, "settings" | "cases">, alpha: number | undefined): void {
  settings.recorded_counts = cases.flatMap((one) => knownCount(one) ?? []);
  const parts = cases.flatMap(recordedParts).map(({ recorded }) => recorded);
  if (parts.length > 0) settings.recorded_parts = parts;
  if (cases.some((one) => one.evidence && knownCount(one))) settings.has_history = true;
  settings.alpha = alpha ?? defaultAlpha(settings.recorded_counts);
}

export function hasRule(rules: CaseRules): boolean {
  return rules.max_failures !== undefined || rules.min_pass_rate !== undefined;
}

export function ratio({ passed, trials }: Count): string {
  return `${passed}/${trials}`;
}

/** An assertion or, with no `id`, ending without a crash. */
type Part = { id?: string; recorded: Count };

/** A case that often failed anyway would hide a new crash, or the failure of an assertion that always held. */
export function recordedParts(run: CaseRun): Part[] {
  const noise = expectationOf(run)?.noise;
  if (!noise || noise.passed === noise.trials || (hasRule(run.rules) && noise.passed > 0)) return [];
  const parts: Part[] = [
    { recorded: { passed: Math.min(finishedTrials(noise), noise.trials), trials: noise.trials } },
    ...Object.entries(noise.assertions).flatMap(([id, { passed, trials }]) =>
      onlyWarns(run, id) ? [] : { id, recorded: { passed, trials } },
    ),
  ];
  return parts.filter(({ recorded }) => recorded.passed * noise.trials > noise.passed * recorded.trials);
}

/** A count is decided where its rule first stops, so trials that ran for another count's sake can't bias it. */
function decideInTurn(
  gate: Gate,
  recorded: Count,
  results: readonly boolean[],
  repeats: number,
): ReturnType<Gate["decide"]> {
  const least = Math.min(repeats, results.length);
  for (let count = least; count > 0 && count <= results.length; count++) {
    const decision = gate.decide(recorded, results.slice(0, count), least);
    if (decision !== "more") return decision;
  }
  return results.length > 0 ? "more" : "settled";
}

export interface GateFinding {
  /** The case passes less often than it did. */
  isWorse: boolean;
  /** A part that got worse, such as "finished 5/5, now 0/6". */
  worsePart: string | undefined;
  needsMore: boolean;
}

/** `scored` are the case's live trials that have a verdict, in order. */
export function askGate(run: CaseRun, scored: readonly Trial[], gate: RunGate): GateFinding {
  const recorded = hasRule(run.rules) ? undefined : expectationOf(run)?.noise;
  const passes = scored.map((trial) => trialStatus(trial) === "pass");
  const whole = recorded ? decideInTurn(gate, recorded, passes, run.rules.repeats) : "settled";
  const parts = recordedParts(run).map(({ id, recorded }) => {
    const grades = scored
      .flatMap((trial) => trial.grades)
      .filter((grade) => grade.id === id && (grade.status === "pass" || grade.status === "fail"));
    const results = id
      ? grades.map(({ status }) => status === "pass")
      : scored.map(({ trace }) => trace.error === null);
    const text = `${id ? `${grades[0]?.name} passed` : "finished"} ${ratio(recorded)}, now ${ratio(countOf(results))}`;
    return { text, decision: decideInTurn(gate.parts, recorded, results, run.rules.repeats) };
  });
  const decisions = [whole, ...parts.map(({ decision }) => decision)];
  return {
    isWorse: whole === "regression",
    worsePart: parts.find(({ decision }) => decision === "regression")?.text,
    needsMore: decisions.includes("more") && !decisions.includes("regression") && scored.length < gate.cap,
  };
}
