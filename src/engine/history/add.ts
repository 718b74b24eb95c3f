// Adds a run's up-front trials to the history.
import { askGate, gateOf, knownTrials, type RunGate } from "../../compare/case-gate.js";
import { entryOf, mergeHistories } from "../../compare/history/entries.js";
import { recordingKey } from "../../compare/history/filing.js";
import { assertionsOf, hasSameSetUp, historyKey } from "../../compare/history/key.js";
import { samplesOf } from "../../compare/outcome.js";
import { testSuite } from "../../compare/verdict.js";
import { type Baseline, lacks } from "../../core/baseline.js";
import type { HistoryEntry } from "../../core/evidence.js";
import { type CaseRun, type CaseVerdict, type Run, type RunVerdict, type Trial, trialStatus } from "../../core/run.js";
import { ignoreHarnessError, isHarnessError } from "../../platform/errors.js";
import { jsonEqual } from "../../platform/json.js";
import type { Histories } from "../../store/history/format.js";
import { addHistories, historyPlace } from "../../store/history/git-store.js";
import { runFolder } from "../../store/runs.js";
import { saveEnd } from "../../store/save-run.js";
import type { RunContext } from "../context.js";
import { scrub } from "../environment.js";
import type { Plan } from "../plan.js";
import type { PlannedCase } from "../planned-case.js";

/** A history that can't be written costs only evidence, so the verdict stands, and the report says what happened. */
export async function addToHistory(verdict: RunVerdict, { cases }: Plan, { root }: RunContext): Promise<void> {
  const { run } = verdict;
  const { history } = run;
  // An interrupt drops the running trials that did not pass, so those that are left would flatter the agent.
  if (!history || history.left_out !== undefined || run.stopped?.cause === "interrupt") return;
  const place = historyPlace(root);
  if (!place) return;
  const added: Histories = new Map();
  const ordinary: number[] = [];
  let edited = 0;
  const gate = gateOf(run);
  // `record` fails on no loss, but what would have failed a check must not become what is expected.
  const suiteTest = run.mode === "record" ? testSuite(run, gate) : verdict.suite_test;
  for (const [at, planned] of cases.entries()) {
    const one = planned.run;
    const baseline = planned.recorded ?? one.baseline;
    if (!baseline || one.problem !== undefined) continue;
    const upFront = upFrontTrials(one);
    const apart = whyApart(verdict.cases[at] as CaseVerdict, gate, suiteTest?.regressed === true);
    const entry = entryOf(run, upFront, { baseline, ignore: one.ignore }, apart);
    if (!entry) continue;
    if (!planned.recorded && (await isEdited(planned, baseline, upFront))) {
      edited++;
      continue;
    }
    added.set(...filed(baseline, one, entry));
    if (!apart) ordinary.push(one.position);
  }
  try {
    if (added.size > 0) await addHistories(place, run, added, mergeHistories);
    Object.assign(history, { added: added.size, edited }, run.settings.shard && { ordinary });
  } catch (error) {
    if (!isHarnessError(error)) throw error;
    history.problems.push(scrub(`This run could not be added to the history: ${error.message}`));
  }
  ignoreHarnessError(() => saveEnd(runFolder(root, run.id), run));
}

/**
 * Only the merge of shards can see that the suite regressed as a whole, and by then they have added their trials. So it
 * adds them again as those of a red run, which take the place of the first.
 */
export async function setShardsApart(shards: readonly Run[], root: string): Promise<void> {
  const place = historyPlace(root);
  if (!place) return;
  for (const shard of shards) {
    const ordinary = new Set(shard.history?.ordinary);
    const again: Histories = new Map();
    for (const one of shard.cases) {
      const { baseline, ignore, position } = one;
      if (!baseline || !ordinary.has(position)) continue;
      const entry = entryOf(shard, upFrontTrials(one), { baseline, ignore }, "suite");
      if (entry) again.set(...filed(baseline, one, entry));
    }
    if (again.size > 0) await addHistories(place, shard, again, mergeHistories);
  }
}

function upFrontTrials(run: CaseRun): Trial[] {
  return samplesOf(run).slice(0, run.rules.repeats);
}

function filed(baseline: Baseline, run: CaseRun, entry: HistoryEntry): [string, Map<string, HistoryEntry[]>] {
  return [historyKey(baseline, run), new Map([[recordingKey(baseline), [entry]]])];
}

function whyApart({ run, outcome }: CaseVerdict, gate: RunGate, isSuiteWorse: boolean): HistoryEntry["apart"] {
  if (run.written === "created" || run.written === "updated") return "recorded";
  if (outcome === "regression" || run.written === "kept") return "case";
  const scored = samplesOf(run).filter((trial) => trialStatus(trial) !== "unscored");
  const finding = knownTrials(run) && askGate(run, scored, gate);
  if (finding && (finding.isWorse || finding.worsePart !== undefined || finding.action)) return "case";
  if (isSuiteWorse) return "suite";
  // A limit or an outage may end a case before its proof. Its changed action would then pass for one that varies.
  return finding?.needsMore ? "undecided" : undefined;
}

/** One edited trial keeps all of its case's out, so that which of them count never depends on how they went. */
async function isEdited({ run, graders }: PlannedCase, baseline: Baseline, trials: readonly Trial[]): Promise<boolean> {
  const today = assertionsOf(graders, lacks(baseline, "allowances") ? undefined : run.allowances);
  if (!jsonEqual(assertionsOf(baseline.verdicts, baseline.allowances), today)) return true;
  const doubtful = trials.filter(
    (trial) => trialStatus(trial) !== "unscored" && !hasSameSetUp(baseline, trial.trace, run.ignore),
  );
  if (doubtful.length === 0) return false;
  const { showsEdit } = await import("../../compare/history/edited.js");
  return doubtful.some(({ trace }) => showsEdit(baseline, trace, run));
}
