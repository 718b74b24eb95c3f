// Compares any two of saved runs, git refs and the working tree, by drawing the second as a check against the first.
import { typicalTrial } from "../../compare/noise.js";
import { samplesOf } from "../../compare/outcome.js";
import { identityOfBaseline, matchRenames } from "../../compare/renames.js";
import { reviewBaselines } from "../../compare/review/from-baselines.js";
import { computeVerdict } from "../../compare/verdict.js";
import { baselineOf } from "../../compare/write-policy.js";
import { allowedValues, type Baseline, type CaseName, fullName } from "../../core/baseline.js";
import type { Grade } from "../../core/grader.js";
import { type CaseRun, type Run, type Trial, trialStatus } from "../../core/run.js";
import { baselinesAt } from "../../engine/baselines/base-files.js";
import { catchHarnessError, HarnessError, isHarnessError } from "../../platform/errors.js";
import { mergeBase, resolveCommit } from "../../platform/git/repository.js";
import { plural } from "../../platform/text.js";
import { loadCheckView } from "../../report/check-view.js";
import { pageData } from "../../report/html/index.js";
import type { Page } from "../../report/html/view-types.js";
import { optionalNotice } from "../../report/notices.js";
import { type BaselineSource, diskBaselines, nameOfFile, readBaseline } from "../../store/baselines.js";
import { kindOfRun, readRun } from "../../store/runs.js";
import { folderOfRun } from "./saved-runs.js";

/** A case as one side has it. It lacks a baseline if its file can't be read, or none of its trials is whole. */
type SideCase = CaseName & { baseline?: Baseline; trials: Trial[]; problem?: string };

interface Side {
  label: string;
  /** A run may have left cases out, so one that it lacks is unknown, and not gone. */
  isRun: boolean;
  cases: Map<string, SideCase>;
}

/** A side is a run's id, a git ref, `REF...` for the merge base with it, or `.` for the working tree. */
export async function comparisonPage(root: string, from: string, to: string): Promise<Page> {
  const [before, after] = [await readSide(root, from), await readSide(root, to)];
  const onlyIn = (side: Side, other: Side): SideCase[] =>
    [...side.cases].flatMap(([name, one]) => (other.cases.has(name) ? [] : one));
  const [olds, news] = [onlyIn(before, after), onlyIn(after, before)];
  const renames = before.isRun || after.isRun ? new Map<SideCase, SideCase>() : renamesAmong(olds, news);
  const leftOut = new Set([...(after.isRun ? olds : []), ...(before.isRun ? news : [])]);
  const renamed = new Set(renames.values());
  const removed = olds.filter((one) => !leftOut.has(one) && !renamed.has(one));
  const cases = [...after.cases]
    .filter(([, one]) => !leftOut.has(one))
    .map(([name, one], position) => comparedCase(before.cases.get(name) ?? renames.get(one), one, position));
  if (cases.length + removed.length === 0)
    throw new HarnessError(`${before.label} and ${after.label} have no case in common. Choose two others.`);

  const view = await loadCheckView(computeVerdict(checkOf(cases, removed)), { root });
  // Two sets of baselines also say why each change was accepted, and how each varied.
  const review = after.isRun || cases.some(({ problem }) => problem) ? view.review : reviewOf(cases, removed, after);
  const notices = [
    ...optionalNotice(
      "warn",
      "Left out",
      leftOut.size > 0 && `Only one side has ${plural(leftOut.size, "other case")}.`,
    ),
  ];
  const headline = review.headline || "No differences";
  const page = pageData({ ...view, review, headline, notices, nextSteps: [] });
  const sides: [string, string] = [before.label, after.label];
  const facts = [`${before.label} → ${after.label}`, plural(cases.length, "case")];
  return { ...page, facts, cases: page.cases.map((one) => ({ ...one, commands: [], sides })) };
}

function reviewOf(
  cases: readonly CaseRun[],
  removed: readonly SideCase[],
  after: Side,
): ReturnType<typeof reviewBaselines> {
  return reviewBaselines([
    ...cases.map((one) => ({ ...one, before: one.baseline, after: after.cases.get(fullName(one))?.baseline })),
    ...removed.map((one) => ({ ...one, before: one.baseline, after: undefined })),
  ]);
}

function renamesAmong(olds: readonly SideCase[], news: readonly SideCase[]): Map<SideCase, SideCase> {
  const identities = (cases: readonly SideCase[]) =>
    cases.flatMap((one) => (one.baseline ? { ...identityOfBaseline(one.baseline), one } : []));
  return new Map(matchRenames(identities(olds), identities(news)).map(({ from, to }) => [to.one, from.one]));
}

function comparedCase(before: SideCase | undefined, after: SideCase, position: number): CaseRun {
  const { suite_name, case_name, trials } = after;
  const isRenamed = before !== undefined && fullName(before) !== fullName(after);
  return {
    suite_name,
    case_name,
    position,
    rules: { repeats: Math.max(1, trials.length) },
    ignore: allowedValues(before?.baseline?.allowances, "ignore"),
    allowances: after.baseline?.allowances,
    baseline: before?.baseline,
    renamed_from: isRenamed ? { suite_name: before.suite_name, case_name: before.case_name } : undefined,
    trials,
    problem: after.problem ?? (before && !before.baseline ? (before.problem ?? NO_WHOLE_TRACE) : undefined),
  };
}

const NO_WHOLE_TRACE = "the first run has no whole trace of it to compare with.";

function checkOf(cases: CaseRun[], removed: readonly CaseName[]): Run {
  return {
    id: "",
    kind: "review",
    mode: "review",
    variants: [],
    started_at: "",
    duration_ms: 0,
    commit: null,
    files: [],
    settings: {
      strict: [],
      alpha: 0.05,
      replay: "live",
      recorded_counts: cases.flatMap((one) => one.baseline?.noise ?? []),
    },
    cases,
    problems: [],
    obsolete: [],
    removed: removed.map(({ suite_name, case_name }) => ({ suite_name, case_name })),
  };
}

async function readSide(root: string, name: string): Promise<Side> {
  const side = (label: string, cases: SideCase[], isRun = false): Side => {
    return { label, isRun, cases: new Map(cases.map((one) => [fullName(one), one])) };
  };
  if (name === ".") return side("the working tree", casesOfBaselines(diskBaselines(root)));
  if (kindOfRun(name) !== "") {
    const run = readRun(folderOfRun(root, name));
    const label = `the ${run.kind} of ${run.started_at.slice(0, 19).replace("T", " ")} UTC`;
    return side(label, run.cases.filter(({ trials }) => trials.length > 0).map(caseOfRun), true);
  }
  const ref = name.replace(/\.\.\.$/, "");
  const commit = ref === name ? await resolveCommit(ref, root) : await mergeBase(ref, root);
  const label = ref === name ? name.replace(/^([0-9a-f]{8})[0-9a-f]{32,}$/, "$1") : `the merge base with ${ref}`;
  return side(label, casesOfBaselines(await baselinesAt(commit, root, label)));
}

function caseOfRun(run: CaseRun): SideCase {
  const { suite_name, case_name, ignore, allowances } = run;
  // A grade that compared a trial with the run's own baseline says nothing about the other side.
  const trials = run.trials.map((trial) => ({ ...trial, grades: trial.grades.filter(({ relative }) => !relative) }));
  const samples = samplesOf({ ...run, trials });
  const whole = (samples.length > 0 ? samples : trials).filter(
    (trial) => trialStatus(trial) !== "unscored" && !trial.replay?.miss,
  );
  const typical = typicalTrial(whole);
  const baseline = typical && { ...baselineOf(whole, typical, ignore, allowances), allowances };
  return { suite_name, case_name, baseline, trials };
}

function casesOfBaselines(source: BaselineSource): SideCase[] {
  return source.files().map((file): SideCase => {
    const baseline = catchHarnessError(() => readBaseline(source, file) as Baseline);
    if (isHarnessError(baseline)) return { ...nameOfFile(source, file), trials: [], problem: baseline.message };
    const { trace, verdicts, judgements } = baseline;
    const grades = verdicts.map(
      ({ id, name, passed }): Grade => ({
        id,
        name,
        status: passed ? "pass" : passed === false ? "fail" : "not_measured",
        reason: "",
      }),
    );
    const trial = { index: 0, trace, grades, logs: "", judgements, judge_cost_usd: 0 };
    return { suite_name: trace.suite_name, case_name: trace.case_name, baseline, trials: [trial] };
  });
}
