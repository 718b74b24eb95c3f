// A review as plain text, for JUnit, which has no markup and no width.
import type { Review } from "../compare/review/types.js";
import { unifiedDiff } from "../compare/text-diff.js";
import { actionEntry, describeWording, type Entry, editEntry, failureEntry, problemEntry } from "./review-entries.js";
import { totalRows } from "./review-totals.js";

export function reviewText(review: Review): string {
  const { headline, failures, problems, actions, edits, wording, counts } = review;
  const { metrics, assertions, rest } = totalRows(review);
  const entries = [
    ...failures.map((group) => failureEntry(group)),
    ...problems.map((group) => problemEntry(group)),
    ...actions.map((group) => actionEntry(group)),
    ...edits.map((edit) => editEntry(edit, counts.cases)),
  ];
  const totals = [...metrics, ...assertions].map(
    ({ name, before, after, change }) => `${name}: ${before} → ${after}${change && ` (${change})`}`,
  );
  const closing = [wording.cases.length > 0 && describeWording(wording), [...totals, rest].join("\n").trim()];
  return [headline, ...entries.map(entryText), ...closing].filter(Boolean).join("\n\n");
}

function entryText({ title, aside, lines, diff }: Entry): string {
  const rows = lines.map(({ names, text }) => `  ${[names?.join(", "), text].filter(Boolean).join(": ")}`);
  return [`${title} (${aside})`, ...rows, ...(diff ? [unifiedDiff(diff)] : [])].join("\n");
}
