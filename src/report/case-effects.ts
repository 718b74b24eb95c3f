// What a review says of each case, in plain lines, for the formats that list cases and not groups.
import type { Review, ReviewedCase } from "../compare/review/types.js";
import { groupBy } from "../platform/group-by.js";
import { type CaseView, OTHER_WRITE } from "./case-view.js";
import { findingLines } from "./explain.js";

export interface CaseEffects {
  /** The case acts as it did, so the edits and the wording are all there is to say, and those are said once. */
  actsTheSame: boolean;
  /** An edit made it miss its recording. */
  isMissedByEdit: boolean;
  /** The first changed action, in one line. */
  action: string | undefined;
  /** Cases with the same key changed, or went wrong, alike. A failed assertion has none, and stands alone. */
  key: string | undefined;
  /** Its changed actions, its other findings, and the edits that reached it. */
  lines: string[];
}

const KINDS = { write: "Changed write", read: "Changed read", result: "Changed result" };

export function caseEffects({ problems, actions, edits, cases }: Review): (view: CaseView) => CaseEffects {
  const reviewed = new Map(cases.map((one): [string, ReviewedCase] => [one.name, one]));
  const changes = groupBy(
    actions.flatMap((group) => group.cases.map((one) => ({ group, ...one }))),
    ({ name }) => name,
  );
  const editTitles = new Map(edits.map(({ id, title }) => [id, title]));
  const explained = new Set(problems.flatMap(({ id, edits }) => (edits.length > 0 ? id : [])));
  return (view) => {
    const { effect, groups = [] } = reviewed.get(view.name) ?? {};
    const own = changes.get(view.name) ?? [];
    const actionLines = own.flatMap(({ group, text, reason, follows }) => [
      `${group.within_noise ? "Within the recorded noise" : KINDS[group.kind]}: ${group.name}: ${text}${reason === undefined ? "" : ` (accepted: ${reason})`}`,
      ...follows.map((one) => `  and so, at ${one.label}: ${one.text}`),
    ]);
    // The first divergence is the cause, which the edits name, or else the first of the lines above.
    const findings = findingLines({ ...view, diff: undefined }).filter(
      (line) => own.length === 0 || !line.startsWith(OTHER_WRITE),
    );
    const effects = groups.filter((id) => !editTitles.has(id));
    const actsTheSame = effect === "edit" || effect === "wording" || effect === "noise";
    return {
      actsTheSame,
      isMissedByEdit: groups.some((id) => explained.has(id)),
      action: effect === "action" ? actionLines[0] : undefined,
      key: actsTheSame ? "same" : effect === "problem" || effect === "action" ? effects.join() : undefined,
      lines: [
        ...(effect === "edit" || effect === "wording"
          ? [effect === "edit" ? "Same actions" : "Same actions, other wording"]
          : []),
        ...(effect === "action" ? [...actionLines, ...findings] : [...findings, ...actionLines]),
        ...groups.flatMap((id) => (editTitles.has(id) ? `Edit: ${editTitles.get(id)}` : [])),
      ],
    };
  };
}
