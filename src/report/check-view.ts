// The view model of a check. It is built once from the verdict, and every format draws it.
import { quietReview } from "../compare/review/quiet.js";
import type { Review } from "../compare/review/types.js";
import { fullName } from "../core/baseline.js";
import {
  type CaseVerdict,
  isFailOrError,
  isReplay,
  type Outcome,
  type Run,
  type RunVerdict,
  type SuiteTest,
} from "../core/run.js";
import { groupBy } from "../platform/group-by.js";
import { formatDuration, formatUsd, plural } from "../platform/text.js";
import { changeLines, NEEDS_NAME, removalLines } from "./blocking-changes.js";
import { type CaseView, caseView, needsDiff } from "./case-view.js";
import { declineSteps } from "./decline-steps.js";
import type * as Analysis from "./differ.js";
import type { Tone } from "./document.js";
import { dayOf, evidenceNotices } from "./evidence.js";
import { headline } from "./headline.js";
import { type NextStep, nextSteps } from "./next-steps.js";
import { type Notice, optionalNotice } from "./notices.js";
import { type RunCosts, runCosts } from "./run-costs.js";
import { describeCount, OUTCOMES, outcomeCounts } from "./wording.js";

export interface CheckView extends RunVerdict {
  /** In the suites' order. */
  cases: CaseView[];
  suites: Map<string, CaseView[]>;
  /** What fails the check comes first, then the worse outcome, then the suites' order. */
  worstFirst: CaseView[];
  /** What changed, by cause and effect. */
  review: Review;
  headline: string;
  tone: Tone;
  /** The outcomes that occur, the worst first. */
  counts: [Outcome, number][];
  countsText: string;
  trials: number;
  costs: RunCosts;
  /** How the run was made, and what it took. */
  facts: string[];
  /** What belongs to no one case. A `bad` or `fault` notice is a reason for the exit code. */
  notices: Notice[];
  nextSteps: NextStep[];
  /** `--root`, for the commands that a report suggests. */
  root: string | undefined;
}

export interface ViewOptions {
  root?: string;
  /** Gives every case its diff and a full panel, as `review` does. */
  panels?: boolean;
}

export async function loadCheckView(verdict: RunVerdict, options: ViewOptions): Promise<CheckView> {
  const isNeeded = options.panels || hasNews(verdict);
  return checkView(verdict, options, isNeeded ? await import("./differ.js") : undefined);
}

/** A check in which every case passed as it was recorded needs no analysis. */
function hasNews({ run, cases }: RunVerdict): boolean {
  const isNews = (one: CaseVerdict): boolean =>
    needsDiff(one) ||
    (one.outcome !== "pass" && one.outcome !== "skipped") ||
    one.run.blocking_changes !== undefined ||
    (one.shown?.grades.some(isFailOrError) ?? false);
  return run.removed.length > 0 || cases.some(isNews);
}

export function checkView(
  verdict: RunVerdict,
  { root, panels }: ViewOptions,
  differ: typeof Analysis | undefined,
): CheckView {
  const { run } = verdict;
  const cases = verdict.cases.map((one) => caseView(one, run.mode, panels || needsDiff(one) ? differ : undefined));
  const counts = outcomeCounts(cases.map(({ outcome }) => outcome));
  const trials = cases.reduce((sum, one) => sum + one.run.trials.length, 0);
  const costs = runCosts(run);
  const analysis = hasNews(verdict) ? differ : undefined;
  const review = analysis
    ? analysis.reviewVerdict(verdict)
    : quietReview(cases.length, cases.filter(({ outcome }) => outcome === "skipped").length);
  return {
    ...verdict,
    cases,
    suites: groupBy(cases, (one) => one.run.suite_name),
    worstFirst: cases.toSorted((a, b) => rank(a) - rank(b)),
    review,
    headline: headline(verdict, review),
    tone: runTone(verdict, cases),
    counts,
    countsText: counts.map(([outcome, count]) => describeCount(outcome, count)).join(", ") || "no cases",
    trials,
    costs,
    facts: runFacts(verdict, trials, costs),
    notices: runNotices(verdict),
    nextSteps: [
      ...(analysis?.blameSteps(run, cases, root) ?? []),
      ...nextSteps(run, cases, root),
      ...declineSteps(run, cases, verdict.suite_test, root),
    ],
    root,
  };
}

function rank({ outcome, regressed, run }: CaseView): number {
  return (
    OUTCOMES.indexOf(outcome) + (regressed || outcome === "error" ? 0 : OUTCOMES.length) - (run.accepted ? 0.5 : 0)
  );
}

function runTone({ run, has_regression, exit_code }: RunVerdict, cases: readonly CaseView[]): Tone {
  if (has_regression && run.mode !== "record") return "bad";
  if (exit_code !== 0 || run.problems.length > 0 || cases.some(({ outcome }) => outcome === "error")) return "fault";
  return cases.every(({ displayOutcome }) => displayOutcome === "pass" || displayOutcome === "fixed") ? "good" : "warn";
}

function runFacts({ run }: RunVerdict, trials: number, { agent_usd, judges_usd }: RunCosts): string[] {
  const { base, model, replay, shard, strict } = run.settings;
  return [
    trials > run.cases.length && plural(trials, "trial"),
    formatDuration(run.duration_ms),
    agent_usd !== 0 && `cost ${formatUsd(agent_usd)}`,
    judges_usd !== 0 && `judges ${formatUsd(judges_usd)}`,
    replay !== "live" && replay,
    model !== undefined && `model ${model}`,
    strict.length > 0 && `strict on ${strict.join(", ")}`,
    shard && `shard ${shard.index}/${shard.count}`,
    run.commit && `commit ${run.commit.slice(0, 7)}`,
    base && `against ${base.ref} (${base.commit.slice(0, 7)})`,
  ].filter((fact) => typeof fact === "string");
}

function runNotices({ run, suite_test: test, notes }: RunVerdict): Notice[] {
  const isOpen = run.removed.some(({ reason }) => reason === undefined);
  return [
    ...optionalNotice(run.stopped?.cause === "bail" ? "warn" : "fault", "The run stopped", run.stopped?.message),
    ...run.problems.flatMap((problem) => optionalNotice("fault", "Error", problem)),
    ...optionalNotice(test?.regressed ? "bad" : "plain", "Suite test", test && describeSuiteTest(test, run)),
    ...evidenceNotices(run),
    ...optionalNotice(isOpen ? "bad" : "warn", "Removed on this branch", removalLines(run.removed).join("\n")),
    ...recordNotices(run),
    ...optionalNotice("warn", "Obsolete baselines", run.obsolete.map(fullName).join("\n")),
    ...notes.flatMap((note) => optionalNotice("plain", "Note", note)),
  ];
}

export function describeSuiteTest({ regressed, passed, expected, cases, p_value, since }: SuiteTest, run: Run): string {
  const p = p_value < 0.001 ? "p < 0.001" : `p = ${p_value.toFixed(3)}`;
  if (since !== undefined)
    return `The suite as a whole has been worse since ${dayOf(since)}: in the runs from then on, ${plural(passed, "first trial")} passed in ${plural(cases, "case")}, where the trials before predict ${expected.toFixed(1)} (${p}).`;
  const finding = regressed ? "The suite as a whole regressed" : "The suite as a whole is within its recorded noise";
  // A replay samples nothing, so there the test is of the counts that the branch recorded.
  const noun = run.cases.every(({ trials }) => trials.every(isReplay)) ? "recorded trial" : "first trial";
  return `${finding}: ${plural(passed, noun)} passed in ${plural(cases, "case")}, where the baselines predict ${expected.toFixed(1)} (${p}).`;
}

/** A `record` has no panels for its differences, so their list stands for the whole run. */
export function recordNotices({ mode, cases }: Run): Notice[] {
  const lines = (areOpen: boolean): string =>
    changeLines(
      cases.map((one) => ({
        ...one,
        blocking_changes: one.blocking_changes?.filter(({ reason }) => (reason === undefined) === areOpen),
      })),
    ).join("\n");
  if (mode !== "record") return [];
  return [...optionalNotice("good", "Accepted", lines(false)), ...optionalNotice("warn", NEEDS_NAME, lines(true))];
}
