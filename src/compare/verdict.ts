import {
  type CaseRun,
  type CaseVerdict,
  expectationOf,
  type Run,
  type RunVerdict,
  type SuiteTest,
  trialStatus,
} from "../core/run.js";
import { countOf, createGate, type Gate } from "../stats/index.js";
import { runNotes } from "./notes.js";
import { computeCaseVerdict, hasRule, samplesOf } from "./outcome.js";

export function gateOf({ settings }: Pick<Run, "settings">): Gate {
  return createGate(settings.recorded_counts, settings.alpha);
}

/** Computes a run's verdict from the run alone. `known` holds the verdicts that were computed as their cases ended. */
export function computeVerdict(run: Run, known?: ReadonlyMap<CaseRun, CaseVerdict>): RunVerdict {
  const gate = gateOf(run);
  const cases = run.cases.map((one) => known?.get(one) ?? computeCaseVerdict(one, run, gate));
  // A shard sees too little of the suite, and testing every shard would multiply the false alarms.
  const suiteTest = run.mode === "check" && !run.settings.shard ? testSuite(run, gate) : undefined;
  const hasRegression =
    cases.some(({ regressed }) => regressed) ||
    suiteTest?.regressed === true ||
    (run.removed.length > 0 && run.settings.strict.includes("removed"));
  return {
    run,
    cases,
    suite_test: suiteTest,
    has_regression: hasRegression,
    notes: runNotes(run, cases),
    exit_code: run.stopped?.cause === "interrupt" ? 130 : isIncomplete(run, cases) ? 2 : hasRegression ? 1 : 0,
  };
}

/** Only the trials that were planned up front count, since later ones ran because of failures and would bias the test. */
function testSuite(run: Run, gate: Gate): SuiteTest | undefined {
  const cases = run.cases.flatMap((one) => {
    const recorded = expectationOf(one)?.noise;
    if (!recorded || hasRule(one.rules)) return [];
    const statuses = samplesOf(one).slice(0, one.rules.repeats).map(trialStatus);
    const first = countOf(statuses.filter((status) => status !== "unscored").map((status) => status === "pass"));
    return first.trials === 0 ? [] : [{ recorded, first }];
  });
  return cases.length === 0 ? undefined : gate.testSuite(cases);
}

function isIncomplete(run: Run, cases: readonly CaseVerdict[]): boolean {
  // With more shards than cases, some shards have nothing to run. The merged run is still checked.
  const ranNothing = cases.every(({ outcome }) => outcome === "skipped") && !run.settings.shard;
  return (
    ranNothing ||
    run.problems.length > 0 ||
    (run.stopped !== undefined && run.stopped.cause !== "bail") ||
    cases.some(({ outcome, unscored }) => outcome === "error" || unscored > 0)
  );
}
