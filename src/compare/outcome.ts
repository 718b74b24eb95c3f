import type { Baseline, Count } from "../core/baseline.js";
import {
  type AssertionChange,
  type CaseRules,
  type CaseRun,
  type CaseVerdict,
  expectationOf,
  heldTrial,
  isHeld,
  isReplay,
  type Outcome,
  type Run,
  type Trial,
  trialStatus,
} from "../core/run.js";
import { countOf, type Gate } from "../stats/index.js";
import { differsFrom } from "./changes.js";
import { withWritesOf, writeChangedByCode } from "./code-writes.js";
import { assertionCounts } from "./noise.js";

export type RunFacts = Pick<Run, "mode" | "settings">;

/** `clean` means that nothing failed. The baseline then decides between pass, changed, new and fixed. */
type Decision = { outcome: Outcome | "clean"; summary: string };

const ratio = (count: Count): string => `${count.passed}/${count.trials}`;
const failed = (trial: Trial): boolean => trialStatus(trial) === "fail";

export function hasRule(rules: CaseRules): boolean {
  return rules.max_failures !== undefined || rules.min_pass_rate !== undefined;
}

/** The trials that called a live model and were not held back. A replay counts towards the outcome only if there are none. */
export function samplesOf(run: CaseRun): Trial[] {
  return run.trials.filter((trial) => !isReplay(trial) && !isHeld(trial));
}

export function computeCaseVerdict(run: CaseRun, facts: RunFacts, gate: Gate): CaseVerdict {
  const baseline = expectationOf(run);
  const samples = samplesOf(run);
  const trials = samples.length > 0 ? samples : run.trials.filter((trial) => !isHeld(trial));
  const scored = trials.filter((trial) => trialStatus(trial) !== "unscored");
  const count = countOf(samples.length > 0 ? scored.map((trial) => !failed(trial)) : []);

  // A replay repeats the stored trial, so no recorded noise excuses a difference, unless the merge base's trial is another.
  const comparedWith =
    baseline && samples.length === 0 && !run.replayed_baseline ? { ...baseline, noise: undefined } : baseline;
  const differing = comparedWith && scored.find((trial) => differsFrom(comparedWith, trial.trace, run.ignore));
  // The merge base's baseline may not know its requests, or may not be the one that was replayed.
  const own = samples.length === 0 || !baseline?.trace.http_calls ? run.replayed_baseline : undefined;
  const write =
    facts.mode === "record" ? undefined : findChangedWrite([comparedWith, own], scored, run.ignore, facts.settings);
  const decision = decide(run, { trials, scored, isSampled: samples.length > 0, write: write?.text }, facts, gate);
  const shown =
    heldTrial(run) ??
    (decision.outcome === "error" ? trials.find((trial) => !scored.includes(trial)) : undefined) ??
    write?.trial ??
    scored.find((trial) => failed(trial) && !failsAsRecorded(trial, baseline)) ??
    scored.find(failed) ??
    differing ??
    trials[0];
  const assertions = shown ? assertionChanges(run.baseline, shown, samples.length > 1 ? scored : undefined) : [];

  let outcome = decision.outcome;
  if (outcome === "clean") {
    const hadFailed = baseline?.noise && samples.length > 0 ? baseline.noise.passed === 0 : hadFailure(baseline, shown);
    outcome = !baseline ? "new" : hadFailed ? "fixed" : differing || run.accepted ? "changed" : "pass";
  }
  const isExcused = run.accepted !== undefined && !(outcome === "changed" && differing);
  const regressed =
    outcome === "regression" ||
    (facts.mode !== "record" && outcome === "fail" && !run.rules.allow_known_failures && !run.accepted) ||
    ((outcome === "new" || outcome === "changed") && facts.settings.strict.includes(outcome) && !isExcused);
  const unscored = trials.length - scored.length;
  return {
    run,
    outcome,
    regressed,
    summary: decision.summary,
    shown,
    count,
    unscored,
    differs: Boolean(differing),
    changed_write: write?.text,
    assertions,
  };
}

function findChangedWrite(
  baselines: readonly (Baseline | undefined)[],
  trials: readonly Trial[],
  ignore: readonly string[],
  { base }: RunFacts["settings"],
): { trial: Trial; text: string } | undefined {
  for (const trial of trials) {
    // After a miss, the writes that are lacking were never reached.
    for (const baseline of trial.replay?.miss ? [] : baselines) {
      const text =
        baseline && writeChangedByCode(baseline, base ? withWritesOf(baseline, trial.trace) : trial.trace, ignore);
      if (text) return { trial, text };
    }
  }
  return undefined;
}

interface Evidence {
  trials: Trial[];
  scored: Trial[];
  isSampled: boolean;
  /** A write that the code changed. One trial is proof of that, so no count or rule can excuse it. */
  write: string | undefined;
}

function decide(run: CaseRun, evidence: Evidence, facts: RunFacts, gate: Gate): Decision {
  const { trials, scored } = evidence;
  if (run.problem !== undefined) return { outcome: "error", summary: run.problem };
  if (heldTrial(run)) return { outcome: "regression", summary: "" };
  if (evidence.write !== undefined) return { outcome: "regression", summary: evidence.write };
  if (trials.length === 0 && run.written === "moved") return { outcome: "clean", summary: "" };
  if (trials.length === 0) return { outcome: "skipped", summary: run.skipped ?? "not run" };
  const decision = facts.mode === "record" ? decideRecord(scored) : decideCheck(run, evidence, gate);
  const unscored = trials.find((trial) => !scored.includes(trial));
  if (!unscored || (decision.outcome === "regression" && facts.mode !== "record")) return decision;
  const broken = unscored.grades.find((grade) => grade.status === "error" && !grade.warning);
  const cause = unscored.fault?.message ?? `${broken?.name}: ${broken?.reason}`;
  const tally = `${ratio(countOf(scored.map((trial) => !failed(trial))))} scored, ${trials.length - scored.length} unscored`;
  return { outcome: "error", summary: trials.length > 1 ? `${tally}: ${cause}` : cause };
}

function decideRecord(scored: Trial[]): Decision {
  const count = countOf(scored.map((trial) => !failed(trial)));
  const summary = count.trials > 1 ? `passed ${ratio(count)}` : "";
  if (scored.every((trial) => trial.trace.error !== null)) return { outcome: "regression", summary };
  return { outcome: count.passed === count.trials ? "clean" : count.passed === 0 ? "fail" : "flaky", summary };
}

function decideCheck(run: CaseRun, { scored, isSampled }: Evidence, gate: Gate): Decision {
  const baseline = expectationOf(run);
  const recorded = isSampled ? baseline?.noise : undefined;
  const results = scored.map((trial) => !failed(trial));
  const now = countOf(results);
  const failures = now.trials - now.passed;
  const before =
    recorded ??
    (baseline && now.trials > 1 ? { passed: hadFailure(baseline, scored[0]) ? 0 : 1, trials: 1 } : undefined);
  const tally = before ? `passed ${ratio(before)}, now ${ratio(now)}` : now.trials > 1 ? `passed ${ratio(now)}` : "";
  if (failures === 0)
    return (
      (!isSampled && decideByRecordedCounts(run, gate)) || { outcome: "clean", summary: now.trials > 1 ? tally : "" }
    );
  if (scored.some((trial) => trial.replay?.miss)) return { outcome: "regression", summary: "" };

  const isKnown = recorded
    ? recorded.passed === 0
    : scored.every((trial) => !failed(trial) || failsAsRecorded(trial, baseline));
  if (isKnown && now.passed === 0) return { outcome: "fail", summary: tally };
  if (isSampled && hasRule(run.rules)) {
    const broken = brokenRule(run.rules, failures);
    return broken
      ? { outcome: "regression", summary: [tally, broken].filter(Boolean).join("; ") }
      : { outcome: "flaky", summary: tally };
  }
  if (isKnown) return { outcome: "flaky", summary: tally };
  const isProved =
    !recorded || gate.decide(recorded, results, Math.min(run.rules.repeats, results.length)) === "regression";
  return { outcome: isProved ? "regression" : "flaky", summary: tally };
}

/** A baseline stores a trial that passed, so a replay alone would hide that the branch recorded fewer passes. */
function decideByRecordedCounts(run: CaseRun, gate: Gate): Decision | undefined {
  const [before, now] = [run.baseline?.noise, run.accepted ? undefined : run.replayed_baseline?.noise];
  if (!before || !now || now.passed * before.trials >= before.passed * now.trials) return undefined;
  const results = Array.from({ length: now.trials }, (_, at) => at >= now.trials - now.passed);
  const isWorse = hasRule(run.rules)
    ? brokenRule({ ...run.rules, repeats: now.trials }, now.trials - now.passed) !== undefined
    : gate.decide(before, results, now.trials) === "regression";
  return {
    outcome: isWorse ? "regression" : "flaky",
    summary: `passed ${ratio(before)}, now recorded as ${ratio(now)}`,
  };
}

/** The rate is taken over all planned trials, so a run that was cut short breaks a rule only if it was bound to. */
function brokenRule({ repeats, max_failures, min_pass_rate }: CaseRules, failures: number): string | undefined {
  if (max_failures !== undefined && failures > max_failures) return `maxFailures is ${max_failures}`;
  const isBelow = min_pass_rate !== undefined && (repeats - failures) / repeats < min_pass_rate - 1e-9;
  return isBelow ? `minPassRate is ${min_pass_rate}` : undefined;
}

function failsAsRecorded(trial: Trial, baseline: Baseline | undefined): boolean {
  if (!baseline) return false;
  const typeOf = (error: string | null): string | undefined => error?.split(":", 1)[0];
  if (trial.trace.error !== null) return typeOf(trial.trace.error) === typeOf(baseline.trace.error);
  const failures = trial.grades.filter((grade) => grade.status === "fail" && !grade.warning);
  return failures.every(({ id }) => baseline.verdicts.some((verdict) => verdict.id === id && verdict.passed === false));
}

/** A failure of an assertion that is gone, or that only warns, or that could not be measured now, doesn't count. */
function hadFailure(baseline: Baseline | undefined, trial: Trial | undefined): boolean {
  const counts = (id: string): boolean =>
    trial?.grades.some((grade) => grade.id === id && !grade.warning && grade.status !== "not_measured") ?? false;
  return (
    baseline !== undefined &&
    (baseline.trace.error !== null || baseline.verdicts.some(({ id, passed }) => passed === false && counts(id)))
  );
}

function assertionChanges(
  baseline: Baseline | undefined,
  shown: Trial,
  repeated: Trial[] | undefined,
): AssertionChange[] {
  const counts = repeated && assertionCounts(repeated);
  return shown.grades.map((grade) => ({
    id: grade.id,
    name: grade.name,
    was: baseline?.verdicts.find(({ id }) => id === grade.id)?.passed ?? null,
    now: grade.status === "pass" ? true : grade.status === "fail" ? false : null,
    grade,
    was_count: baseline?.noise?.assertions[grade.id],
    now_count: counts?.[grade.id],
  }));
}
