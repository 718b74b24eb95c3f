// The one analysis that every report draws. It is a pure function of the compared cases, in whatever order they come.
import { fullName } from "../../core/baseline.js";
import { oneLine } from "./action-text.js";
import { type CaseFindings, findingsOf } from "./case-findings.js";
import type { ComparedCase } from "./compared-case.js";
import { groupActions } from "./group-actions.js";
import { groupEdits } from "./group-edits.js";
import { groupFailures, groupProblems } from "./group-failures.js";
import { reviewHeadline } from "./headline.js";
import { byText } from "./order.js";
import { assertionTotals, figureTotals } from "./totals.js";
import type { Effect, Review, ReviewCounts, ReviewedCase, Wording } from "./types.js";

const SAMPLES = 3;

type Groups = Pick<Review, "failures" | "problems" | "actions" | "edits" | "wording">;

/** `unchanged` counts further cases that are known to be the same on both sides. They enter no total. */
export function reviewCases(given: readonly ComparedCase[], unchanged = 0): Review {
  const cases = given
    .map((one) => ({ one, name: `${fullName(one)}\n${one.suite_name}` }))
    .sort((a, b) => byText(a.name, b.name))
    .map(({ one }) => one);
  const findings = cases.map(findingsOf);
  const { edits, idOf } = groupEdits(findings);
  const groups: Groups = {
    failures: groupFailures(findings),
    problems: groupProblems(findings, idOf),
    actions: groupActions(findings),
    edits,
    wording: wordingOf(findings),
  };
  const counts = countsOf(findings, groups, unchanged);
  const reviewed = reviewedCases(findings, groups);
  const assertions = assertionTotals(cases);
  const hasNews =
    reviewed.length > 0 ||
    assertions.some(({ before, after }) => before.passed * after.trials !== after.passed * before.trials);
  return {
    headline: reviewHeadline({ counts, ...groups }),
    counts,
    ...groups,
    totals: hasNews ? figureTotals(cases) : [],
    assertions: hasNews ? assertions : [],
    cases: reviewed,
  };
}

const actsDifferently = ({ actions }: CaseFindings): boolean => actions.some(({ action }) => !action.within_noise);

/** The samples are the texts that changed the most, since a changed meaning is likeliest there. */
function wordingOf(findings: readonly CaseFindings[]): Wording {
  const reworded = findings.flatMap((one) => {
    if (!one.wording || actsDifferently(one)) return [];
    const spans = one.wording.diff.hunks.flatMap(({ lines }) => lines.flatMap((line) => line.spans));
    return {
      name: one.name,
      size: spans.reduce((sum, { text, changed }) => sum + (changed ? text.length : 0), 0),
      ...one.wording,
    };
  });
  return {
    cases: reworded.map(({ name }) => name),
    within_noise: reworded.filter(({ within_noise }) => within_noise).length,
    samples: reworded
      .toSorted((a, b) => Number(a.within_noise) - Number(b.within_noise) || b.size - a.size)
      .slice(0, SAMPLES)
      .map(({ name, label, diff }) => ({ name, label, diff })),
  };
}

function standingOf(one: CaseFindings): "removed" | "added" | "act_differently" | "not_compared" | "act_the_same" {
  const { before, after, isRemoved, isCutShort, problem } = one.compared;
  if (isRemoved) return "removed";
  if (actsDifferently(one)) return "act_differently";
  if (!after || isCutShort || (problem && problem.kind !== "grader")) return "not_compared";
  return before ? "act_the_same" : "added";
}

function countsOf(
  findings: readonly CaseFindings[],
  { failures, wording, edits }: Groups,
  unchanged: number,
): ReviewCounts {
  const failed = failures.flatMap(({ warning, cases }) => (warning ? [] : cases.map(({ name }) => name)));
  const counts = {
    cases: findings.length + unchanged,
    act_differently: 0,
    act_the_same: unchanged,
    not_compared: 0,
    added: 0,
    removed: 0,
  };
  for (const one of findings) counts[standingOf(one)]++;
  return { ...counts, failed: new Set(failed).size, reworded: wording.cases.length, edits: edits.length };
}

function reviewedCases(findings: readonly CaseFindings[], groups: Groups): ReviewedCase[] {
  const byName = new Map(findings.map((one) => [one.name, one.compared]));
  const reviewed = new Map<string, ReviewedCase>();
  // The most serious effects are noted first, so a case keeps the first that it gets.
  const note = (name: string, effect: Effect, summary: string, id?: string): void => {
    const { suite_name, case_name, reason, blocking } = byName.get(name) as ComparedCase;
    // A reason alone doesn't cover a changed write or a new failure.
    const isAccepted = reason !== undefined && blocking.every((change) => change.reason !== undefined);
    const one = reviewed.get(name) ?? {
      name,
      suite_name,
      case_name,
      effect,
      summary,
      groups: [],
      ...(isAccepted && { reason }),
    };
    if (id !== undefined) one.groups.push(id);
    reviewed.set(name, one);
  };
  const noteFailures = (areNew: boolean): void => {
    for (const { id, name, known, warning, flaky, cases } of groups.failures)
      if (areNew === !(known || warning || flaky))
        for (const one of cases) note(one.name, "failure", oneLine([name, one.message || "fails"].join(": ")), id);
  };
  const noteActions = (effect: Effect): void => {
    for (const { id, name, within_noise, cases } of groups.actions)
      if (within_noise === (effect === "noise"))
        for (const one of cases) note(one.name, effect, `${oneLine(name, 120)}: ${one.text}`, id);
  };
  noteFailures(true);
  for (const { id, title, cases } of groups.problems) for (const { name } of cases) note(name, "problem", title, id);
  noteActions("action");
  noteFailures(false);
  for (const [effect, summary] of [
    ["added", "a new case"],
    ["removed", "the case was removed"],
  ] as const)
    for (const one of findings) if (standingOf(one) === effect) note(one.name, effect, summary);
  noteActions("noise");
  for (const name of groups.wording.cases) note(name, "wording", "same actions, other wording");
  for (const { id, title, cases } of groups.edits)
    for (const name of cases) note(name, "edit", `same actions (${title})`, id);
  return [...reviewed.values()];
}
