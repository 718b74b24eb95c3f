import { type CaseRun, type CaseVerdict, type Run, type RunVerdict, type SuiteTest, trialStatus } from "../core/run.js";
import { countOf, type Gate, type SuiteCase } from "../stats/index.js";
import { gateOf, knownCount, rerecordedCount } from "./case-gate.js";
import { runNotes } from "./notes.js";
import { computeCaseVerdict, samplesOf } from "./outcome.js";

/** Computes a run's verdict from the run alone. `known` holds the verdicts that were computed as their cases ended. */
export function computeVerdict(run: Run, known?: ReadonlyMap<CaseRun, CaseVerdict>): RunVerdict {
  const gate = gateOf(run);
  const shardGates = new Map(
    [...new Set(run.cases.map((one) => one.shard_settings))].map((settings) => [
      settings,
      settings && gateOf({ settings }),
    ]),
  );
  const cases = run.cases.map(
    (one) => known?.get(one) ?? computeCaseVerdict(one, run, shardGates.get(one.shard_settings) ?? gate),
  );
  // A shard sees too little of the suite, and testing every shard would multiply the false alarms.
  const suiteTest = run.mode === "check" && !run.settings.shard ? testSuite(run, gate) : undefined;
  const hasRegression =
    cases.some(({ regressed }) => regressed) ||
    suiteTest?.regressed === true ||
    run.removed.some(({ reason }) => reason === undefined);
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
export function testSuite(run: Pick<Run, "cases" | "settings">, gate: Gate): SuiteTest | undefined {
  const cases = run.cases.flatMap((one): SuiteCase[] => {
    const recorded = knownCount(one);
    if (!recorded) return [];
    // A replay is no sample, but the trials that the branch recorded are.
    const rerecorded = samplesOf(one).length === 0 ? rerecordedCount(one) : undefined;
    if (rerecorded) return [{ recorded, first: rerecorded }];
    const statuses = samplesOf(one).slice(0, one.rules.repeats).map(trialStatus);
    const first = countOf(statuses.filter((status) => status !== "unscored").map((status) => status === "pass"));
    // A branch must not answer for the bad runs of the branch that it left.
    const windows = run.settings.base ? undefined : one.evidence?.windows;
    return first.trials === 0 ? [] : [{ recorded, first, windows }];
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
