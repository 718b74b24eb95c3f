// Turns the verdict of a `check`, `record` or `review` into compared cases.
import type { Baseline, Count } from "../../core/baseline.js";
import {
  type CaseVerdict,
  failureId,
  isHeld,
  isReplay,
  openChanges,
  type Run,
  type RunVerdict,
  type Trial,
} from "../../core/run.js";
import { addCounts } from "../../stats/index.js";
import { samplesOf } from "../outcome.js";
import type { ComparedAssertion, ComparedCase } from "./compared-case.js";
import { baselineOfTrials, comparedAssertions } from "./from-baselines.js";
import { reviewCases } from "./review.js";
import type { Review } from "./types.js";

export function reviewVerdict({ run, cases, suite_test }: Pick<RunVerdict, "run" | "cases" | "suite_test">): Review {
  const removed = run.removed
    .filter(({ assertion, allowance, change }) => (assertion ?? allowance ?? change) === undefined)
    .map(({ suite_name, case_name, reason }): ComparedCase => {
      const nothing = { before: undefined, after: undefined, ignore: [], assertions: [], blocking: [] };
      return { suite_name, case_name, isRemoved: true, reason, ...nothing };
    });
  const compared = cases.map((one) => ({ isFlaky: !suite_test?.regressed && isFlaky(one), ...comparedCase(one, run) }));
  return reviewCases([...compared, ...removed]);
}

/** A replay repeats a trial that passed, so there only the recorded counts show that a case is flaky. */
function isFlaky({ outcome, regressed, run }: CaseVerdict): boolean {
  const { passed = 0, trials = 0 } = run.replayed_baseline?.noise ?? {};
  const isMixed = outcome === "flaky" || (["pass", "changed"].includes(outcome) && passed > 0 && passed < trials);
  return isMixed && !regressed && !openChanges(run).some(({ kind }) => kind === "failure");
}

const isWhole = ({ fault, replay, trace }: Trial): boolean => !fault && !replay?.miss && trace.error === null;
const hasCrashed = ({ fault, replay, trace }: Trial): boolean => !fault && !replay?.miss && trace.error !== null;

function comparedCase(verdict: CaseVerdict, { mode, settings }: Run): ComparedCase {
  const { run, shown, differs, other_write, changed_write, changed_action: text, changed_action_name: name } = verdict;
  const samples = samplesOf(run);
  const own = settings.base ? run.replayed_baseline : undefined;
  const isReplayed = shown !== undefined && samples.length === 0 && isReplay(shown);
  const isCutShort = shown !== undefined && !isWhole(shown);
  // Where the trial adds nothing to it, the branch's own baseline says what the branch changed, with all its trials.
  const stored =
    own && (!shown || (isReplayed && verdict.repeats_own) || shown.fault || shown.replay?.miss) ? own : undefined;
  // The trial that `record` shows need not be the one that it stored.
  const saved = run.written === "updated" && samples.length > 1 ? baselineOfTrials(run, samples) : undefined;
  const recordedReason = run.written === "updated" || run.written === "created" ? settings.reason : undefined;
  const isAsAccepted = stored !== undefined || mode === "record" || (other_write ?? changed_write) === undefined;
  // A case that the branch added and recorded only repeats itself, which doesn't show that it acts as it did.
  const baseline = run.is_added && !differs && !isCutShort ? undefined : run.baseline;
  return {
    suite_name: run.suite_name,
    case_name: run.case_name,
    // A replay repeats one stored trial, so no noise excuses a difference from it.
    before: isReplayed && !own && differs && baseline ? { ...baseline, noise: undefined } : baseline,
    after: stored ?? saved ?? (shown && { trace: shown.trace, allowances: run.allowances }),
    ignore: run.ignore,
    assertions: assertionsOf(verdict, isReplayed, stored),
    trials: stored ? undefined : run.trials.filter(isWhole).map(({ trace }) => trace),
    isReplayed: !stored && run.trials.some(({ replay }) => Boolean(replay?.replayed_calls)),
    isCutShort: !stored && !saved && isCutShort,
    problem: problemOf(verdict),
    missedReplay: stored && shown?.replay?.miss ? shown.trace : undefined,
    reason: recordedReason ?? (differs && !stored ? undefined : run.accepted?.reason),
    otherWrites: [other_write ?? changed_write ?? []].flat(),
    changedAction: text === undefined || name === undefined ? undefined : { name, text },
    blocking: (run.blocking_changes ?? []).filter(({ kind }) => isAsAccepted || kind !== "write"),
  };
}

function assertionsOf(verdict: CaseVerdict, isReplayed: boolean, stored: Baseline | undefined): ComparedAssertion[] {
  const { run, shown, assertions, accepted_failure } = verdict;
  const blocking = run.blocking_changes ?? [];
  const recorded = stored ? comparedAssertions(run.baseline, stored, blocking) : [];
  if (!shown || !isWhole(shown)) return recorded;
  const once = (passed: boolean | null): Count | undefined =>
    passed === null ? undefined : { passed: Number(passed), trials: 1 };
  return assertions.map(({ id, name, was, now, was_count, now_count, grade }) => {
    const today = now_count ?? once(now);
    // Lucky trials must not hide the failures that the branch recorded, nor may its passes dilute today's failures.
    const ofBranch =
      isReplayed || today?.passed !== today?.trials ? undefined : run.replayed_baseline?.noise?.assertions[id];
    const isAsStored = stored?.verdicts.some((one) => one.id === id && one.passed === now);
    return {
      id,
      name,
      before: (isReplayed && !isAsStored ? once(was) : undefined) ?? was_count ?? once(was),
      after:
        (isAsStored ? stored?.noise?.assertions[id] : undefined) ??
        (today && ofBranch ? addCounts([today, ofBranch]) : today),
      message: now === false ? grade.reason : "",
      warning: grade.warning === true,
      reason: blocking.find((one) => one.id === failureId(grade))?.reason ?? accepted_failure,
    };
  });
}

function problemOf({ run, shown }: CaseVerdict): ComparedCase["problem"] {
  if (run.problem !== undefined) return { kind: "error", message: run.problem };
  if (!shown) return undefined;
  if (shown.fault) return { kind: "outage", message: shown.fault.message };
  const miss = shown.replay?.miss;
  if (miss) return { kind: isHeld(shown) ? "held" : "miss", message: miss.summary, miss };
  // The trial that is shown may have only failed an assertion, while another crashed.
  const crash = shown.trace.error ?? samplesOf(run).find(hasCrashed)?.trace.error;
  if (typeof crash === "string") return { kind: "crash", message: crash };
  const broken = shown.grades.find(({ status }) => status === "error");
  return broken && { kind: "grader", message: `${broken.name}: ${broken.reason}` };
}
