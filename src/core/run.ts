import * as v from "valibot";
import type { JsonObject } from "../platform/json.js";
import { BOOLEAN, wholeNumber } from "../platform/schema.js";
import type { Baseline, CaseName, Count, Judgement, Recording } from "./baseline.js";
import type { Strictness } from "./config.js";
import type { Evidence } from "./evidence.js";
import type { Grade } from "./grader.js";
import type { TestPlace } from "./test-place.js";
import { sumKnown, type Trace } from "./trace.js";
import type { Fault, ReplayMode, ReplayReport } from "./transport.js";

/** One run of one case, graded and masked. */
export interface Trial {
  /** Counts from 0. */
  index: number;
  trace: Trace;
  grades: Grade[];
  /** What the agent printed, and the stack of its error. */
  logs: string;
  judgements: Judgement[];
  /** Judges and simulated users. Null if a price is unknown. */
  judge_cost_usd: number | null;
  /** A mask or the scrubber removed something, so graders saw more than `trace` holds. */
  masked?: true;
  fault?: Fault;
  replay?: ReplayReport;
  recording?: Recording;
  /** Things to say once in the summary, such as that the scrubber removed a key. */
  notes?: string[];
}

/** What decides a case, besides its baseline. */
export interface CaseRules {
  /** The least number of trials. */
  repeats: number;
  /** So many of the repeats are trials that replayed cases saved. */
  added?: number;
  /** It may raise the false alarms of so many cases, since the replayed ones can raise none. */
  alpha_shares?: number;
  max_failures?: number;
  min_pass_rate?: number;
  allow_known_failures?: true;
}

/** A change that a reason alone doesn't cover. Under `--base` it fails the check until its case is accepted by name. */
export interface BlockingChange {
  id: string;
  /** A baseline that is `missing` can only be recorded, not accepted. */
  kind: "write" | "failure" | "loosening" | "missing";
  text: string;
  /** The name of the assertion that was removed or changed. */
  assertion?: string;
  /** The setting that was added, and that lets more through. */
  allowance?: string;
  /** Why it was accepted, if it was. */
  reason?: string;
}

export interface CaseRun extends CaseName {
  /** The suite file, relative to the working folder, with forward slashes. */
  file?: string;
  test?: TestPlace;
  /** Its place in the whole selection, before any split into shards. */
  position: number;
  rules: CaseRules;
  ignore: readonly string[];
  /** Today's, as a baseline would hold them. */
  allowances?: string[];
  /** What it was compared with, under today's masks and prices. */
  baseline: Baseline | undefined;
  /** What earlier runs add to the baseline that it is held to. */
  evidence?: Evidence;
  /** In merged shards that had read other histories: the settings of its own shard, under which the gate judged it. */
  shard_settings?: RunSettings;
  /** A fingerprint of the working tree's baseline file when the run began. */
  baseline_stamp?: string;
  /** The name that its baseline had, if the case or its suite was renamed. */
  renamed_from?: CaseName;
  trials: Trial[];
  /** Why it could not run in this mode. */
  skipped?: string;
  /** Why no verdict can be had, such as an unreadable baseline. */
  problem?: string;
  /**
   * Under `--base`: the branch gave a reason for its own baseline, while `baseline` is the merge base's. `ids` are the
   * changes that it accepted by name.
   */
  accepted?: { reason: string; baseline: Baseline; ids?: string[] };
  /** Under `--base`: the merge base has no baseline for it. */
  is_added?: true;
  /** Those since the merge base or, for `record`, since the baseline that it replaced. */
  blocking_changes?: BlockingChange[];
  /** Under `--base`: the working tree's baseline, whose trial the recording holds, unless it is the merge base's. */
  replayed_baseline?: Baseline;
  /** What `record` did with the baseline file. */
  written?: "created" | "updated" | "unchanged" | "moved" | "kept";
}

/** What a branch took away, for its reviewer. */
export interface Removal extends CaseName {
  /** The assertion that was removed or changed. With none of these three fields, the whole case is gone. */
  assertion?: string;
  /** A setting that the branch added, and that lets more through. */
  allowance?: string;
  /** A changed write or a new failure in the baseline of a case that this run left out. */
  change?: string;
  /** What a whole case wrote and asserted at the merge base. */
  writes?: string[];
  assertions?: string[];
  /** This test file seems to have no agent test left. A helper may call the matcher, so only the whole run can tell. */
  test_file?: string;
  /** Why the branch accepted it, if it did. */
  reason?: string;
}

export interface RunSettings {
  strict: Strictness[];
  alpha: number;
  replay: ReplayMode;
  model?: string;
  /** `record`'s, for `--resume`. */
  reason?: string;
  force?: boolean;
  base?: { ref: string; commit: string };
  /** `index` counts from 1. `cases` is the size of the whole selection. */
  shard?: { index: number; count: number; cases: number };
  /** The recorded counts of the whole selection, which set the gate's levels alike on every shard. */
  recorded_counts: Count[];
  /** Likewise, the counts of the assertions and of finishing, where those were steadier than their case. */
  recorded_parts?: Count[];
  /** Likewise, the number of tools and arguments that varied, which says how often a steady one is so by luck. */
  varied_actions?: number;
  /** Likewise, the number of cases that have looked worse since some earlier run. */
  declining_cases?: number;
  /** Likewise, the number of cases with a history for which the branch recorded other trials. */
  rerecorded_cases?: number;
  /** Some of those counts include a history. */
  has_history?: boolean;
}

/** One of the set-ups that a run compares, such as another model, or an arm of an A/B test. */
export interface RunVariant {
  name: string;
  /** Its cases are saved as a suite of this name. */
  suite_name: string;
  /** The suite that it is a variant of, if the run has several. */
  varies?: string;
  model?: string;
}

/** What a feature saves beside a run, so that `--resume` goes on as the run began, and `report` needs nothing else. */
export interface Design {
  /** It covers all that must be the same for old and new trials to stand together. */
  fingerprint?: string;
  /** It lists what the fingerprint covers, for the message that says something changed. */
  fingerprint_of?: string;
  /** The commit that HEAD stood for. */
  head?: string;
  /** The commits that tasks were made from. */
  commits?: string[];
  options: JsonObject;
  /** What the feature's analysis needs besides the trials. */
  about?: JsonObject;
}

/** How a run got on with the history. It has no part in the verdict. */
export interface RunHistory {
  /** What could not be read or written. */
  problems: string[];
  /** Why none of its trials is evidence, such as "it ran with --model". */
  left_out?: string;
  /** The numbers of cases whose trials were added, and of those that an edit kept out. */
  added?: number;
  edited?: number;
  /** A shard lists the positions of the cases that it added as ordinary trials, for the merge to set apart. */
  ordinary?: number[];
}

/** Everything that a report needs. Its verdict is a pure function of it. */
export interface Run {
  /** The name of its folder. */
  id: string;
  /** The command that made it, as its id says: its mode, or such as `probe` or `ab`. */
  kind: string;
  mode: "record" | "check" | "review";
  /** It is empty if each case ran in one set-up only. */
  variants: RunVariant[];
  design?: Design;
  started_at: string;
  duration_ms: number;
  commit: string | null;
  /** The FILES that it was given, for the commands that reports suggest. */
  files: string[];
  settings: RunSettings;
  cases: CaseRun[];
  /** Why trials are missing. `unfinished` is what a killed run leaves behind. */
  stopped?: { cause: "bail" | "interrupt" | "limit" | "fault" | "unfinished"; message: string };
  /** Errors that belong to no case, such as a suite file that didn't load. */
  problems: string[];
  /** Baselines whose case is gone. */
  obsolete: CaseName[];
  removed: Removal[];
  history?: RunHistory;
}

export type Outcome = "pass" | "changed" | "new" | "fixed" | "fail" | "flaky" | "regression" | "skipped" | "error";

/** One assertion, then and now. Null is unknown or not measured. */
export interface AssertionChange {
  id: string;
  name: string;
  was: boolean | null;
  now: boolean | null;
  /** The grade in the shown trial. */
  grade: Grade;
  was_count?: Count;
  now_count?: Count;
}

export interface CaseVerdict {
  run: CaseRun;
  outcome: Outcome;
  /** It makes `check` exit 1. */
  regressed: boolean;
  /** One line in plain words, such as "passed 5/5, now 0/8". Empty where the outcome says it all. */
  summary: string;
  /** The trial to show: one that explains the outcome. */
  shown: Trial | undefined;
  /** Scored trials. A replay is never one. */
  count: Count;
  unscored: number;
  /** Behaviour differs from the baseline's, beyond its recorded noise. */
  differs: boolean;
  /** The trials do what the working tree's baseline holds, so any difference is between that and the merge base's. */
  repeats_own?: boolean;
  /** A write that the code changed while the model asked for the same, in one line. */
  changed_write?: string;
  /** A write that differs beyond the recorded noise, whatever the cause. */
  other_write?: string;
  /** A steady action that changed, in one line. */
  changed_action?: string;
  /** Its tool, endpoint or file. */
  changed_action_name?: string;
  /** When the first of the earlier runs began in which it already looked worse. The summary names the day. */
  worse_since?: string;
  /** Why its known failure was accepted, if it was. */
  accepted_failure?: string;
  /** The rule by which it fails the check, where its outcome alone would not. */
  fails_by?: "strict" | "replay" | "no baseline" | "new assertion";
  assertions: AssertionChange[];
}

export const SUITE_TEST = v.object({
  p_value: v.number(),
  regressed: BOOLEAN,
  /** First trials that passed, and how many the baselines led us to expect. */
  passed: wholeNumber(0),
  expected: v.number(),
  cases: wholeNumber(0),
  /** The loss shows over the runs since this time, and the figures above are those of all these runs. */
  since: v.optional(v.string()),
});
/** The test of all first trials against all recorded counts. */
export type SuiteTest = v.InferOutput<typeof SUITE_TEST>;

export interface RunVerdict {
  run: Run;
  cases: CaseVerdict[];
  suite_test: SuiteTest | undefined;
  /** A case regressed, the suite as a whole did, or the branch removed or loosened something. */
  has_regression: boolean;
  /** Things to say once: a newer model version, the judge, what replay saved, a hint to record repeats. */
  notes: string[];
  exit_code: 0 | 1 | 2 | 130;
}

/** Hears of a run as it goes, for progress displays. */
export interface RunObserver {
  planned(cases: readonly CaseRun[]): void;
  trialStarted(run: CaseRun, index: number): void;
  trialEnded(run: CaseRun, trial: Trial): void;
  caseEnded(verdict: CaseVerdict): void;
  /** No more will come. */
  ended(): void;
}

/** `unscored`: the machinery or a grader failed, so the trial says nothing about the agent. */
export function trialStatus(trial: Trial): "pass" | "fail" | "unscored" {
  if (trial.fault) return "unscored";
  if (trial.replay?.miss || trial.trace.error !== null) return "fail";
  if (!trial.grades.some(failsTrial)) return "pass";
  return trial.grades.some((grade) => failsTrial(grade) && grade.status === "error") ? "unscored" : "fail";
}

export function isFailOrError({ status }: Grade): boolean {
  return status === "fail" || status === "error";
}

/** It keeps its trial from passing. */
export function failsTrial(grade: Grade): boolean {
  return isFailOrError(grade) && !grade.warning;
}

/** All its model answers came from a recording, so it is no new sample of the agent. */
export function isReplay(trial: Trial): boolean {
  const { replay } = trial;
  return replay !== undefined && replay.live_calls === 0 && (replay.replayed_calls > 0 || replay.miss !== undefined);
}

/** A write was held back, which ended the trial. It enters no count and never becomes a baseline, but its cost is real. */
export function isHeld(trial: Trial): boolean {
  return trial.replay?.miss?.held === true && !trial.fault;
}

export function heldTrial(run: CaseRun): Trial | undefined {
  return run.trials.find(isHeld);
}

/** What the agent's live model calls cost. Null if a price is unknown. */
export function spentByAgent(trial: Trial): number | null {
  if (isReplay(trial)) return 0;
  const [cost, saved] = [trial.trace.total_cost_usd, trial.replay ? trial.replay.saved_usd : 0];
  return cost === null || saved === null ? null : Math.max(0, cost - saved);
}

/** What a trial really cost: its live model calls, judges and simulated user. Null if a price is unknown. */
export function spentOn(trial: Trial): number | null {
  return sumKnown([spentByAgent(trial), trial.judge_cost_usd]);
}

/** What a case is held to: the branch's own baseline, if it accepted a change by name. */
export function expectationOf(run: CaseRun): Baseline | undefined {
  return run.accepted?.ids?.length ? run.accepted.baseline : run.baseline;
}

/** The changes that nobody has accepted. */
export function openChanges(run: CaseRun): BlockingChange[] {
  return run.blocking_changes?.filter(({ reason }) => reason === undefined) ?? [];
}

/** The id of the change that an assertion now fails. One that compares with the baseline fails only against the old one. */
export function failureId({ id, relative }: { id: string; relative?: boolean }): string {
  return `${relative ? "differs" : "fails"} ${id}`;
}
