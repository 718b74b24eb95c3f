import type { Baseline } from "../core/baseline.js";
import {
  type AssertionChange,
  type CaseRun,
  type CaseVerdict,
  expectationOf,
  heldTrial,
  isHeld,
  isReplay,
  type Outcome,
  openChanges,
  type Run,
  type Trial,
  trialStatus,
} from "../core/run.js";
import { countOf } from "../stats/index.js";
import { askGate, type GateFinding, knownTrials, type RunGate, ratio, recordedLoss } from "./case-gate.js";
import { differsFrom, mayBeChance } from "./changes.js";
import { writeChangedByCode } from "./code-writes.js";
import {
  acceptedFailure,
  type Decision,
  decideCheck,
  decideRecord,
  failed,
  failsAsRecorded,
  hadFailure,
  type Scored,
} from "./failures.js";
import { unrecordedAssertions } from "./new-assertions.js";
import { assertionCounts } from "./noise.js";
import { writeOutsideNoise } from "./write-changes.js";

export type RunFacts = Pick<Run, "mode" | "settings">;

/** The trials that called a live model and were not held back. A replay counts towards the outcome only if there are none. */
export function samplesOf(run: CaseRun): Trial[] {
  return run.trials.filter((trial) => !isReplay(trial) && !isHeld(trial));
}

export function computeCaseVerdict(run: CaseRun, facts: RunFacts, gate: RunGate): CaseVerdict {
  const samples = samplesOf(run);
  const isSampled = samples.length > 0;
  const trials = isSampled ? samples : run.trials.filter((trial) => !isHeld(trial));
  const scored = trials.filter((trial) => trialStatus(trial) !== "unscored");
  const count = countOf(isSampled ? scored.map((trial) => !failed(trial)) : []);

  // Under --base, the trials are held to the working tree's baseline, and that baseline to the merge base's.
  const own = (facts.settings.base && run.replayed_baseline) || run.baseline;
  const expected = expectationOf(run);
  const baseline = isSampled ? expected : own;
  const found = compareTrials(run, scored, isSampled, own, facts);
  const finding = isSampled && facts.mode !== "record" && knownTrials(run) ? askGate(run, scored, gate) : undefined;
  const loss = isSampled || facts.mode === "record" ? undefined : recordedLoss(run, gate);
  const evidence = { trials, scored, isSampled, baseline, loss, write: found.blocking?.text };
  const decision = decide(run, evidence, facts, finding);
  const action = decision.outcome === "regression" ? finding?.action : undefined;
  const shown =
    heldTrial(run) ??
    (decision.outcome === "error" ? trials.find((trial) => !scored.includes(trial)) : undefined) ??
    found.blocking?.trial ??
    (action?.text === decision.summary ? action.trial : undefined) ??
    scored.find((trial) => failed(trial) && !failsAsRecorded(trial, baseline)) ??
    scored.find(failed) ??
    found.write?.trial ??
    found.differing ??
    trials[0];
  const assertions = shown ? assertionChanges(run.baseline, shown, samples.length > 1 ? scored : undefined) : [];

  let outcome = decision.outcome;
  if (outcome === "clean") {
    const hadFailed = expected?.noise && isSampled ? expected.noise.passed === 0 : hadFailure(expected, shown);
    const isChanged = found.differing || run.accepted || (facts.settings.base && unrecordedAssertions(run).length > 0);
    outcome = !expected ? "new" : hadFailed ? "fixed" : isChanged ? "changed" : "pass";
  }
  const accepted_failure = outcome === "fail" ? acceptedFailure(own, shown) : undefined;
  const isOpenFailure = outcome === "fail" && !run.rules.allow_known_failures && accepted_failure === undefined;
  const isRegressed = outcome === "regression" || (facts.mode !== "record" && isOpenFailure);
  const fails_by = isRegressed ? undefined : ruleThatFails(run, outcome, found, facts);
  return {
    run,
    outcome,
    regressed: isRegressed || fails_by !== undefined,
    summary: decision.summary,
    shown,
    count,
    unscored: trials.length - scored.length,
    differs: found.differing !== undefined || action !== undefined,
    repeats_own: run.replayed_baseline !== undefined && !found.differsFromOwn,
    changed_write: found.byCode?.text,
    other_write: found.byCode ? undefined : found.write?.text,
    changed_action: action?.text,
    changed_action_name: action?.name,
    worse_since: outcome === "regression" ? finding?.since : undefined,
    fails_by,
    accepted_failure,
    assertions,
  };
}

type Finding = { trial: Trial; text: string };

interface Differences {
  /** A trial that differs from the baseline that the report shows, or from the one that the branch gave a reason for. */
  differing: Trial | undefined;
  differsFromOwn: boolean;
  byCode?: Finding;
  /** A write that lies outside the recorded noise. */
  write?: Finding;
  /** A write that makes the case a regression. One trial is proof of it, so no count or rule can excuse it. */
  blocking?: Finding;
}

function compareTrials(
  run: CaseRun,
  scored: readonly Trial[],
  isSampled: boolean,
  own: Baseline | undefined,
  { mode, settings }: RunFacts,
): Differences {
  // A replay repeats the working tree's stored trial, so none of that baseline's noise excuses a difference.
  const exact = own && !isSampled ? { ...own, noise: undefined } : own;
  const firstDiffering = (baseline: Baseline | undefined): Trial | undefined =>
    baseline && scored.find((trial) => differsFrom(baseline, trial.trace, run.ignore));
  const fromOwn = firstDiffering(exact);
  const differing = fromOwn ?? (run.accepted || own === run.baseline ? undefined : firstDiffering(run.baseline));
  const found = { differing, differsFromOwn: fromOwn !== undefined };
  if (!exact || mode === "record") return found;

  // After a miss, the writes that are lacking were never reached.
  const complete = scored.filter((trial) => !trial.replay?.miss);
  const findings = (describe: (trial: Trial) => string | undefined): Finding[] =>
    complete.flatMap((trial) => {
      const text = describe(trial);
      return text ? { trial, text } : [];
    });
  const [byCode] = findings(({ trace }) => writeChangedByCode(exact, trace, run.ignore));
  const writes = fromOwn ? findings(({ trace }) => writeOutsideNoise(exact, trace, run.allowances, run.ignore)) : [];
  const byEdit = settings.base && writes.find(({ trial }) => !mayBeChance(exact, trial.trace, run.ignore));
  return { ...found, byCode, write: writes[0], blocking: byCode ?? byEdit };
}

function ruleThatFails(
  run: CaseRun,
  outcome: Outcome,
  { differing, differsFromOwn }: Differences,
  { mode, settings }: RunFacts,
): CaseVerdict["fails_by"] {
  if (mode === "record" || outcome === "error" || outcome === "skipped") return undefined;
  const isReplayed = settings.replay === "replay";
  if (outcome === "new" && settings.strict.includes(outcome)) return "strict";
  if (!run.baseline && (isReplayed || settings.base)) return "no baseline";
  if (isReplayed && differsFromOwn) return "replay";
  if (settings.base && unrecordedAssertions(run).length > 0) return "new assertion";
  const isExcused = run.accepted !== undefined && !differing;
  return outcome === "changed" && settings.strict.includes(outcome) && !isExcused ? "strict" : undefined;
}

function decide(
  run: CaseRun,
  evidence: Scored & { trials: Trial[]; write: string | undefined; loss: string | undefined },
  facts: RunFacts,
  finding: GateFinding | undefined,
): Decision {
  const { trials, scored } = evidence;
  if (run.problem !== undefined) return { outcome: "error", summary: run.problem };
  if (heldTrial(run)) return { outcome: "regression", summary: "" };
  if (evidence.write !== undefined) return { outcome: "regression", summary: evidence.write };
  const open = facts.mode === "record" ? undefined : openChanges(run).find(({ kind }) => kind !== "loosening");
  if (open) return { outcome: "regression", summary: open.text };
  if (evidence.loss !== undefined) return { outcome: "regression", summary: evidence.loss };
  if (trials.length === 0 && run.written === "moved") return { outcome: "clean", summary: "" };
  if (trials.length === 0) return { outcome: "skipped", summary: run.skipped ?? "not run" };
  const decision = facts.mode === "record" ? decideRecord(scored) : decideCheck(run, evidence, finding);
  const unscored = trials.find((trial) => !scored.includes(trial));
  if (!unscored || (decision.outcome === "regression" && facts.mode !== "record")) return decision;
  const broken = unscored.grades.find((grade) => grade.status === "error" && !grade.warning);
  const cause = unscored.fault?.message ?? `${broken?.name}: ${broken?.reason}`;
  const tally = `${ratio(countOf(scored.map((trial) => !failed(trial))))} scored, ${trials.length - scored.length} unscored`;
  return { outcome: "error", summary: trials.length > 1 ? `${tally}: ${cause}` : cause };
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
