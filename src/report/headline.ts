import { reviewHeadline } from "../compare/review/headline.js";
import type { Review } from "../compare/review/types.js";
import { type CaseVerdict, heldTrial, type Outcome, type RunVerdict } from "../core/run.js";
import { plural } from "../platform/text.js";
import { describeCount, tally } from "./wording.js";

const BY_RULE = {
  strict: "failed --strict",
  replay: "differed under replay",
  "no baseline": "had no baseline",
  "new assertion": "had an assertion that is not recorded",
};

/** The run's verdict in a few words, and then what was edited and what came of it. */
export function headline(verdict: RunVerdict, review: Review): string {
  const { run, cases } = verdict;
  const withOutcome = (outcome: Outcome): number => cases.filter((one) => one.outcome === outcome).length;
  const effects = describeEffects(review, withOutcome("new"));
  const trouble = describeTrouble(verdict);
  const held = cases.filter((one) => one.outcome === "regression" && heldTrial(one.run)).length;
  const threw = withOutcome("regression") - held;
  const findings = [
    ...(run.mode === "record" ? [describeWrites(cases)] : describeRegression(verdict)),
    ...(run.mode === "record" && threw > 0 ? [`${plural(threw, "case")} threw`] : []),
    ...(held > 0 ? [`a write was held back in ${plural(held, "case")}`] : []),
  ];
  const words = [...findings, ...(trouble ? [trouble] : [])].join("; ");
  if (words) return [words.charAt(0).toUpperCase() + words.slice(1), ...effects].join(" · ");
  const toReview = (["fail", "flaky", "changed", "new", "fixed", "skipped"] as const).filter(withOutcome);
  const removals = run.removed.length > 0 ? [plural(run.removed.length, "accepted removal")] : [];
  if (toReview.length + removals.length === 0)
    return cases.length === 1 ? "The case passed" : `All ${cases.length} cases passed`;
  const leads = effects.length > 0 && withOutcome("changed") + review.counts.act_differently > 0;
  const untold = toReview.filter((outcome) => !leads || outcome !== "changed");
  const counts = [...untold.map((outcome) => describeCount(outcome, withOutcome(outcome))), ...removals];
  return leads ? [...effects, ...counts].join(" · ") : `No regressions, with ${counts.join(", ")}`;
}

/** The verdict already counts the cases that failed, broke off, were removed, or have no baseline. */
function describeEffects({ counts, edits }: Review, unrecorded: number): string[] {
  if (edits.length + counts.act_differently + counts.reworded === 0) return [];
  const compared = { ...counts, failed: 0, added: Math.max(0, counts.added - unrecorded), removed: 0 };
  return [reviewHeadline({ counts: compared, edits, problems: [], failures: [] })].filter(Boolean);
}

function describeTrouble({ run, cases }: RunVerdict): string | undefined {
  const errors = cases.filter(({ outcome }) => outcome === "error").length;
  if (run.stopped && run.stopped.cause !== "bail") return "the run did not finish";
  if (errors > 0) return `${plural(errors, "case")} had no verdict`;
  if (run.problems.length > 0) return "the run had errors";
  if (cases.some(({ unscored }) => unscored > 0)) return "some trials could not be scored";
  return cases.every(({ outcome }) => outcome === "skipped") ? "no case ran" : undefined;
}

function describeRegression({ run, cases, suite_test, has_regression }: RunVerdict): string[] {
  const { regressed, total } = tally(cases);
  const share = `${regressed} of ${plural(total, "case")}`;
  const areAll = (...outcomes: Outcome[]): boolean =>
    cases.every((one) => !one.regressed || outcomes.includes(one.outcome));
  if (regressed > 0 && areAll("fail")) return [`${share} failed, as when recorded`];
  const [rule, another] = new Set(cases.flatMap((one) => (one.regressed ? [one.fails_by] : [])));
  if (regressed > 0)
    return [`${share} ${rule && !another && areAll("new", "changed", "fixed", "flaky") ? BY_RULE[rule] : "regressed"}`];
  if (suite_test?.regressed) return ["the suite as a whole regressed"];
  const isElsewhere = run.removed.every(({ change, reason }) => change !== undefined || reason !== undefined);
  const finding = isElsewhere ? "changes cases that did not run" : "removes or loosens cases or assertions";
  return has_regression ? [`this branch ${finding}`] : [];
}

function describeWrites(cases: readonly CaseVerdict[]): string {
  // A case that threw and never had a baseline has none to keep.
  const onDisk = cases.filter(({ run }) => run.written !== "kept" || run.baseline);
  const counts = (["created", "updated", "moved", "unchanged", "kept"] as const)
    .map((written) => ({ written, count: onDisk.filter(({ run }) => run.written === written).length }))
    .filter(({ count }) => count > 0)
    .map(({ written, count }, at) => `${at === 0 ? plural(count, "baseline") : count} ${written}`);
  return counts.join(", ") || "no baseline was written";
}
