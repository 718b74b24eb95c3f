// Sorts the cases that `accept` would take into groups that one answer can settle.
import { reviewVerdict } from "../../compare/review/from-verdict.js";
import type { Review } from "../../compare/review/types.js";
import { fullName } from "../../core/baseline.js";
import { openChanges } from "../../core/run.js";
import type { Candidate } from "../../engine/accept/candidates.js";
import { undrawnChanges } from "../../engine/accept/undrawn-changes.js";
import { groupBy } from "../../platform/group-by.js";
import { MAX_SINGLE_CHANGES } from "../../report/outline.js";

type Some = [Candidate, ...Candidate[]];

export interface Group {
  candidates: Some;
  /** Its cases fail, act differently or have changes to accept by name. Otherwise only edits and words differ. */
  hasEffects: boolean;
}

/** With `--case`, candidates may come from several runs. */
export function byRun(candidates: readonly Candidate[]): Some[] {
  return [...groupBy(candidates, ({ run }) => run.id).values()];
}

/** The candidates must come from one run. */
export function reviewOf(candidates: Some): Review {
  const run = { ...candidates[0].run, removed: [] };
  return reviewVerdict({ run, cases: candidates.map(({ verdict }) => verdict), suite_test: undefined });
}

/** A case is accepted whole, so cases share a group only if all their effects are alike. The gravest group comes first. */
export function groupCandidates(candidates: readonly Candidate[]): Group[] {
  return byRun(candidates).flatMap((ofRun) => {
    const { failures, problems, actions, cases } = reviewOf(ofRun);
    const places = new Map([...failures, ...problems, ...actions].map(({ id }, at) => [id, at]));
    const reviewed = new Map(cases.map((one) => [one.name, one]));
    const acting = new Set(actions.flatMap((group) => group.cases.map(({ name }) => name)));
    const sorted = ofRun.map((candidate) => {
      const { run } = candidate.verdict;
      const one = reviewed.get(fullName(run));
      const effects = (one?.groups.flatMap((id) => places.get(id) ?? []) ?? []).sort((a, b) => a - b);
      const open = [...openChanges(run), ...undrawnChanges(candidate.verdict)];
      const kinds = [...new Set(open.map(({ kind }) => kind))].sort();
      const hasEffects = effects.length + kinds.length > 0;
      // A group would not show a new case's output, and a few cases that act as before are judged by theirs.
      const isAlone = !run.baseline || (!acting.has(fullName(run)) && ofRun.length <= MAX_SINGLE_CHANGES);
      const key = isAlone ? candidate : JSON.stringify([effects, kinds]);
      return { candidate, key, hasEffects, place: effects[0] ?? places.size + Number(!hasEffects) };
    });
    const groups = groupBy(
      sorted.sort((a, b) => a.place - b.place),
      ({ key }) => key,
    );
    return Array.from(groups.values(), (alike) => ({
      candidates: alike.map(({ candidate }) => candidate) as Some,
      hasEffects: alike[0].hasEffects,
    }));
  });
}
