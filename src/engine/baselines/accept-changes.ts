// Accepts a case's blocking changes by its name, and saves in its baseline which ones those were.
import {
  blockingChanges,
  droppedId,
  lowerCount,
  recordedFailures,
  relativeFailures,
  unrecordedLoosenings,
} from "../../compare/blocking-changes.js";
import { firstRequests } from "../../compare/first-requests.js";
import {
  type Acceptance,
  allowedValues,
  type Baseline,
  type CaseName,
  type RecordedVerdict,
} from "../../core/baseline.js";
import type { BlockingChange } from "../../core/run.js";
import { notMeasured } from "../../graders/verdict.js";
import { maskTrace } from "../../redact/masks.js";
import { diskBaselines, readBaseline, rewriteBaseline, storedName } from "../../store/baselines.js";
import { caseFile } from "../../store/names.js";
import type { RunContext } from "../context.js";
import { withNewHistory } from "../history/restart.js";
import type { PlannedCase, PlannedGrader } from "../planned-case.js";
import { gradeTrace } from "../trial/grade.js";
import { JudgeLedger } from "../trial/judging.js";
import { applyCurrentMasks } from "./attach-baselines.js";

/** Changes, and the baseline that they are changes from. */
export interface ChangesSince {
  changes: readonly BlockingChange[];
  before: Baseline | undefined;
  /** That baseline is the merge base's, so the acceptances in it are those of earlier branches. */
  isBase: boolean;
  /** Today's assertions that the case's own baseline lacks, and that its trace passes. */
  newVerdicts?: readonly RecordedVerdict[];
}

/** All that `check --base` would hold against the baseline that a case has on the disk now. */
export async function changesSinceBase(planned: PlannedCase, context: RunContext): Promise<ChangesSince> {
  const { run, atBase: before, graders } = planned;
  const stored = readBaseline(diskBaselines(context.root), caseFile(storedName(context.root, run)));
  if (!stored) return { changes: [], before, isBase: true };
  const own = await applyCurrentMasks(stored, { ...planned }, context);
  const today = { allowances: run.allowances, assertions: graders };
  const since = { before, isBase: true, newVerdicts: await newVerdictsOf(planned, own, context) };
  if (!before) return { ...since, changes: unrecordedLoosenings(own, before, today, []) };
  const { trace } = own;
  const grades = await gradeTrace(planned, {
    trace,
    baseline: before,
    masking: maskTrace(trace, [], []),
    judging: new JudgeLedger(context, own.judgements, true),
    signal: context.signal,
    instead: ({ grader }: PlannedGrader) => (grader.relative ? undefined : notMeasured("")),
  });
  // A judge is not asked here, so a comparison that needs one is accepted as it may turn out.
  for (const grade of grades)
    if (grade.status === "error") Object.assign(grade, { status: "fail", reason: "not judged" });
  const found = blockingChanges(before, own, today);
  // Once an `ignore` or `reads` is accepted, what it leaves of a changed write is another change, so that is listed too.
  const asAccepted = found.flatMap(({ id, text, allowance }) =>
    allowance ? { id, change: text, reason: "", at: "" } : [],
  );
  const left = asAccepted.length > 0 ? blockingChanges(before, { ...own, accepted: asAccepted }, today) : [];
  const changes = [
    ...found,
    ...left.filter(({ id }) => !found.some((one) => one.id === id)),
    ...unrecordedLoosenings(own, before, today, found),
    ...firstRequests(before, own, planned.changedCode),
    ...relativeFailures([{ grades }]),
  ];
  // A small drop blocks nothing alone, but it may add up with others to a regression of the suite.
  return { ...since, changes: changes.length > 0 ? changes : lowerCount(before, own) };
}

/** An edited assertion is a removed one and a new one, and accepting the first must not leave the second to be recorded. */
async function newVerdictsOf(planned: PlannedCase, own: Baseline, context: RunContext): Promise<RecordedVerdict[]> {
  const graders = planned.graders.filter(
    ({ id, grader }) => !grader.needs && !own.verdicts.some((verdict) => verdict.id === id),
  );
  // Assertions see a trace before its masks, and that one is gone.
  if (graders.length === 0 || planned.suite.mask?.length) return [];
  const grades = await gradeTrace(
    { ...planned, graders },
    {
      trace: own.trace,
      baseline: own,
      masking: maskTrace(own.trace, [], context.credentials()),
      judging: new JudgeLedger(context, own.judgements, true),
      signal: context.signal,
    },
  );
  return grades.flatMap(({ id, name, status }) => (status === "pass" ? { id, name, passed: true } : []));
}

/**
 * Saves these changes as accepted, with the assertions that the baseline fails. Returns what the case now has accepted
 * with this reason, and whether its file changed.
 */
export function acceptChanges(
  root: string,
  name: CaseName,
  sources: readonly ChangesSince[],
  reason: string,
): { accepted: BlockingChange[]; isWritten: boolean } {
  const own = readBaseline(diskBaselines(root), caseFile(name));
  if (!own) return { accepted: [], isWritten: false };
  const failures = recordedFailures(own);
  const all = [...sources.flatMap(({ changes }) => changes).filter(({ kind }) => kind !== "missing"), ...failures];
  const changes = all.filter(({ id }, at) => all.findIndex((other) => other.id === id) === at);
  if (changes.length === 0) return { accepted: [], isWritten: false };

  const isIn = (some: readonly ChangesSince[], { id, at }: Acceptance): boolean =>
    some.some(({ before }) => before?.accepted?.some((old) => old.id === id && old.at === at));
  const bases = sources.filter(({ isBase }) => isBase);
  const isOpen = (id: string): boolean =>
    sources.some(({ changes }) => changes.some((one) => one.id === id && one.reason === undefined));
  // A failure that was accepted stays known after the merge. Any other acceptance has done its work by then.
  const kept = (own.accepted ?? []).filter((one) =>
    isOpen(one.id)
      ? one.reason === reason && !isIn(sources, one)
      : !isIn(bases, one) || failures.some(({ id }) => id === one.id),
  );
  const at = new Date().toISOString();
  const added = changes.flatMap(({ id, text }) =>
    kept.some((one) => one.id === id) ? [] : { id, change: text, reason, at },
  );
  const accepted = [...kept, ...added];
  const isWritten = added.length > 0;
  const newVerdicts = sources.flatMap((source) => source.newVerdicts ?? []);
  // The history from before a failure that is now accepted would go on failing the case.
  const isLoss = own.noise && changes.some(({ id, kind }) => kind === "failure" && added.some((one) => one.id === id));
  const before = isLoss ? sources.find((one) => one.before)?.before : undefined;
  const filed = { ...name, ignore: allowedValues(own.allowances, "ignore") };
  if (isWritten)
    rewriteBaseline(root, name, (stored) =>
      withNewHistory({ ...withLoosenings(stored, changes, newVerdicts), reason, accepted }, before, filed),
    );
  const reasonOf = (id: string): string | undefined => accepted.find((one) => one.id === id)?.reason;
  return { accepted: changes.map((one) => ({ ...one, reason: reasonOf(one.id) })), isWritten };
}

/** The baseline may have been recorded before the suite was loosened, and the next branch must not inherit the change. */
function withLoosenings(
  stored: Baseline,
  changes: readonly BlockingChange[],
  added: readonly RecordedVerdict[],
): Baseline {
  const allowances = [
    ...new Set([...(stored.allowances ?? []), ...changes.flatMap(({ allowance }) => allowance ?? [])]),
  ];
  const verdicts = stored.verdicts
    .filter(({ id }) => !changes.some((change) => change.id === droppedId(id)))
    .concat(added);
  return { ...stored, verdicts, ...(allowances.length > 0 && { allowances: allowances.sort() }) };
}
