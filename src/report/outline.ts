// Decides which cases a report shows one by one, and which it leaves to the review's groups.
import type { TraceDiff } from "../compare/diff-types.js";
import type { Edit, Effect, FailureGroup, Review, ReviewedCase } from "../compare/review/types.js";
import { openChanges, trialStatus } from "../core/run.js";
import { type CaseView, CHANGED_ACTION, CHANGED_WRITE } from "./case-view.js";
import type { CheckView } from "./check-view.js";
import type { Standing } from "./review-entries.js";
import { countsAsPassed } from "./wording.js";

export interface Outline {
  /** The cases that no group explains, each without the edits that it shares with others. */
  single(view: CaseView): CaseView | undefined;
  /** What became of a case, in a few words, where that says more than its first divergence. */
  effect(view: CaseView): string | undefined;
  /** The review's groups explain the case, and it does as before, or differs within its noise or in words alone. */
  actsTheSame(view: CaseView): boolean;
  /** The review without the groups that these cases already show. A diff that `isCut` may have lost a write, so that stays. */
  rest(shown: readonly CaseView[], isCut?: (diff: TraceDiff) => boolean): Review;
  standing: Standing;
}

/** Up to this many changed cases are easier to read one by one. */
export const MAX_SINGLE_CHANGES = 3;
/** Of more cases than this that fail alike, one stands as an example. */
const MAX_SINGLE_FAILURES = 5;

export const SAME_ACTIONS: Partial<Record<Effect, string>> = {
  edit: "same actions",
  wording: "same actions, other words",
  noise: "within the recorded noise",
};

export function outline({ review, cases, worstFirst, run }: CheckView): Outline {
  const reviewed = new Map(review.cases.map((one) => [one.name, one]));
  const views = new Map(cases.map((one) => [one.name, one]));
  const edits = new Map(review.edits.map((edit) => [edit.id, edit]));
  const actions = new Map(review.actions.map((group) => [group.id, group]));
  const editsOf = (name: string): Edit[] => reviewed.get(name)?.groups.flatMap((id) => edits.get(id) ?? []) ?? [];
  const sharesAnEdit = (name: string): boolean => editsOf(name).some((edit) => edit.cases.length > 1);
  const isSmall =
    review.cases.filter(({ effect }) => effect !== "added" && effect !== "removed").length <= MAX_SINGLE_CHANGES;

  const places = new Map(worstFirst.map(({ name }, at) => [name, at]));
  const placeOf = ({ name }: { name: string }): number => places.get(name) ?? 0;
  // Flaky cases would crowd out what an edit did, so only one that stands alone is shown whole.
  const needsExample = ({ flaky, cases: alike }: FailureGroup): boolean =>
    !flaky || isSmall || (alike.length === 1 && !alike.some(({ name }) => sharesAnEdit(name)));
  const examples = new Set(
    [...review.failures.filter(needsExample), ...review.problems].flatMap(({ cases: alike }) =>
      (alike.length > MAX_SINGLE_FAILURES ? alike.toSorted((a, b) => placeOf(a) - placeOf(b)).slice(0, 1) : alike).map(
        ({ name }) => name,
      ),
    ),
  );

  const isGrouped = (view: CaseView): boolean => {
    const one = reviewed.get(view.name);
    if (!one || one.effect === "added") return false;
    if (countsAsPassed(view.outcome) && view.run.renamed_from !== undefined) return false;
    if (one.effect === "failure" || one.effect === "problem") return !examples.has(view.name);
    const own = one.groups.flatMap((id) => actions.get(id) ?? []);
    if (!isOnlyChanged(view) || (view.outcome === "regression" && !own.some(({ kind }) => kind === "write")))
      return false;
    // A group does not hold a file's patch.
    if (own.some(({ step }) => step === "file")) return false;
    const isShared = own.some((group) => group.cases.length > 1) || (one.effect === "edit" && sharesAnEdit(one.name));
    return !isSmall || isShared;
  };
  const sameActions = (view: CaseView): string | undefined =>
    isGrouped(view) ? SAME_ACTIONS[(reviewed.get(view.name) as ReviewedCase).effect] : undefined;

  return {
    single: (view) =>
      isGrouped(view) ? undefined : sharesAnEdit(view.name) ? withoutEdits(view, editsOf(view.name)) : view,
    effect(view) {
      const one = reviewed.get(view.name);
      const isHidden = one?.effect === "action" && (isGrouped(view) || editsOf(one.name).length > 0);
      return isHidden ? one.summary : sameActions(view);
    },
    actsTheSame: (view) => sameActions(view) !== undefined,
    rest(shown, isCut) {
      const names = new Set(shown.map(({ name }) => name));
      const withDiffs = new Set(shown.flatMap(({ name, diff, requestDiff }) => (diff || requestDiff ? name : [])));
      // A case's panel may show a trial that only failed an assertion, while another crashed.
      const withCrashes = new Set(shown.flatMap(({ name, hasOutput }) => (hasOutput ? [] : name)));
      // A panel lists the failures of today's trials, and not those that only the branch's recorded counts show.
      const listed = new Map(shown.map((one) => [one.name, new Set(one.notableAssertions.map(({ name }) => name))]));
      const whole = new Set(
        shown.flatMap(({ name, diff }) => (withDiffs.has(name) && !(diff && isCut?.(diff)) ? name : [])),
      );
      const isLeft = (among: Set<string>) => (group: { cases: { name: string }[] }) =>
        group.cases.some(({ name }) => !among.has(name));
      const reasonOf = ({ name, reason }: ReviewedCase): string | undefined => {
        const view = views.get(name);
        if (!view || run.mode !== "record") return names.has(name) ? undefined : view?.acceptedReason;
        return openChanges(view.run).length === 0 ? reason : undefined;
      };
      const reworded = review.wording.cases.some((name) => !withDiffs.has(name));
      return {
        ...review,
        failures: review.failures.filter((group) => group.cases.some(({ name }) => !listed.get(name)?.has(group.name))),
        problems: review.problems
          .filter((group) => isLeft(group.kind === "crash" ? withCrashes : names)(group))
          .map((group) =>
            group.cases.some(({ name }) => withDiffs.has(name)) ? { ...group, diff: undefined } : group,
          ),
        actions: review.actions.filter((group) => isLeft(group.kind === "write" ? whole : withDiffs)(group)),
        edits: review.edits.filter((edit) => edit.cases.some((name) => !withDiffs.has(name) || sharesAnEdit(name))),
        wording: reworded
          ? { ...review.wording, samples: review.wording.samples.filter(({ name }) => !withDiffs.has(name)) }
          : { cases: [], within_noise: 0, samples: [] },
        cases: review.cases.map((one) => ({ ...one, reason: reasonOf(one) })),
      };
    },
    standing(name, { kind, cases }) {
      const view = views.get(name);
      if (!view || kind !== "write" || run.mode === "record") return undefined;
      const titles = reviewed.get(name)?.groups.map((id) => actions.get(id)?.title) ?? [];
      return writeStanding(view, titles, cases.find((one) => one.name === name)?.text);
    },
  };
}

/** The case differs from its baseline, and nothing else is the matter with it. */
function isOnlyChanged({ run, outcome, hasOutput, notableAssertions }: CaseView): boolean {
  return (
    ["pass", "changed", "regression"].includes(outcome) &&
    hasOutput &&
    notableAssertions.length === 0 &&
    run.renamed_from === undefined &&
    run.trials.every((trial) => trialStatus(trial) === "pass") &&
    (run.blocking_changes ?? []).every(({ kind }) => kind === "write" || kind === "loosening")
  );
}

/** `values` are those that the line above shows. A tool call and its request have the same. */
function writeStanding(
  view: CaseView,
  titles: readonly (string | undefined)[],
  values: string | undefined,
): ReturnType<Standing> {
  const { run, changed_write, other_write, regressed } = view;
  const open = openChanges(run).filter(({ kind }) => kind === "write");
  if (changed_write !== undefined) return { tone: "bad", text: `${CHANGED_WRITE}.` };
  if (open.length > 0) {
    // The baselines may differ in a way that this run's trial doesn't show.
    const isSaid = (text: string): boolean => titles.includes(text) || text.endsWith(`: ${values}`);
    const others = open.flatMap(({ text }) => (isSaid(text) ? [] : text));
    const unsaid = others.length > 0 ? `: ${others.join("; ")}` : "";
    const reason = run.accepted ? ` The branch's reason doesn't cover this: ${run.accepted.reason}` : "";
    return { tone: "bad", text: `Not accepted${unsaid}.${reason}` };
  }
  if (view.changed_action !== undefined) return { tone: "bad", text: `${CHANGED_ACTION}: ${view.changed_action}.` };
  // Where an assertion fails the case, the write is not what fails the check.
  if (other_write === undefined || (regressed && view.hasFailed)) return undefined;
  if (regressed) return { tone: "bad", text: "A write differs, which fails the check." };
  return { tone: "warn", text: "This may be chance, so it does not fail the check." };
}

function withoutEdits(view: CaseView, edits: readonly Edit[]): CaseView {
  const labels = new Set(edits.map(({ label }) => label));
  const strip = (diff: TraceDiff): TraceDiff => ({
    ...diff,
    input: labels.has("input") ? undefined : diff.input,
    values: diff.values.filter(({ path }) => !labels.has(path)),
    steps: diff.steps.map((step) =>
      step.kind === "llm"
        ? {
            ...step,
            values: step.values.filter(({ path }) => !labels.has(path)),
            texts: step.texts.filter(({ label }) => !labels.has(label)),
          }
        : step,
    ),
  });
  return { ...view, diff: view.diff && strip(view.diff), requestDiff: view.isHeld ? view.requestDiff : undefined };
}
