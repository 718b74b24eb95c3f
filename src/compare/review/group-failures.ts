// Groups the assertions that fail, and the cases that did not run to their end.
import type { Count } from "../../core/baseline.js";
import { groupBy } from "../../platform/group-by.js";
import { fingerprint } from "../../platform/json.js";
import { hasDropped } from "../blocking-changes.js";
import { ratio } from "../case-gate.js";
import { diffText } from "../text-diff.js";
import { oneLine } from "./action-text.js";
import type { EditPart } from "./case-edits.js";
import type { CaseFindings } from "./case-findings.js";
import { byText } from "./order.js";
import type { FailureGroup, ProblemGroup } from "./types.js";

const PROBLEMS: Record<ProblemGroup["kind"], string> = {
  held: "A write was held back",
  crash: "The agent crashed",
  miss: "The recording has no answer",
  outage: "The trial could not be run",
  grader: "An assertion could not be checked",
  error: "No verdict",
};

/** An assertion that failed once in ten trials, and now fails in nine, is no known failure. */
function failedAlike(before: Count, now: Count): boolean {
  if (before.passed === 0) return true;
  return before.passed < before.trials && now.passed > 0 && !hasDropped(before, now);
}

export function groupFailures(findings: readonly CaseFindings[]): FailureGroup[] {
  const failing = findings.flatMap(({ name: caseName, compared }) =>
    compared.assertions.flatMap(({ name, before, after, message, warning, reason }) => {
      if (!after || after.passed === after.trials) return [];
      const known = before !== undefined && failedAlike(before, after);
      const counts = after.trials > 1 ? `passed ${ratio(after)}${before ? `, and before ${ratio(before)}` : ""}` : "";
      const entry = {
        name: caseName,
        message: [counts, message].filter(Boolean).join(": "),
        ...(reason !== undefined && { reason }),
      };
      const isChance = compared.isFlaky === true && !(before && hasDropped(before, after));
      return { name, known, warning, flaky: isChance && !warning && reason === undefined, entry };
    }),
  );
  const groups = Array.from(
    groupBy(failing, ({ name, known, warning, flaky }) => JSON.stringify([name, flaky ? "flaky" : known, warning])),
    ([key, same]): FailureGroup => {
      const { name, warning, flaky } = same[0];
      const cases = Array.from(groupBy(same, ({ entry }) => entry.name).values(), ([{ entry }]) => entry);
      return { id: fingerprint(key), name, known: same.every(({ known }) => known), warning, flaky, cases };
    },
  );
  const rank = ({ known, warning, flaky }: FailureGroup): number => (flaky ? 4 : Number(known) + 2 * Number(warning));
  return groups.sort((a, b) => rank(a) - rank(b) || a.cases.length - b.cases.length || byText(a.name, b.name));
}

export function groupProblems(findings: readonly CaseFindings[], idOf: ReadonlyMap<EditPart, string>): ProblemGroup[] {
  const problems = findings.flatMap(({ name, compared: { problem }, missedBy }) => {
    if (!problem) return [];
    const explaining = problem.kind === "miss" && problem.miss?.recorded ? missedBy : [];
    const edits = [...new Set(explaining.flatMap((part) => idOf.get(part) ?? []))].sort();
    // One cause may name another order, port or step in each case.
    const cause =
      edits.length > 0
        ? edits.join()
        : oneLine(problem.message).replace(/\d+(?:\.\d+)?/g, (digits) =>
            /^[45]\d\d$/.test(digits) && problem.kind === "outage" ? digits : "0",
          );
    return { name, problem, edits, key: `${problem.kind} ${cause}` };
  });
  const groups = Array.from(
    groupBy(problems, ({ key }) => key),
    ([key, same]): ProblemGroup => {
      const { problem, edits } = same[0];
      const { kind, message, miss } = problem;
      const hasDiff = miss && edits.length === 0 && (miss.recorded || miss.held);
      const title = miss?.edit
        ? "The agent has not run since an edit to what steers it"
        : edits.length > 0
          ? `${PROBLEMS[kind]} for the edited request`
          : kind === "held"
            ? oneLine(message)
            : `${PROBLEMS[kind]}: ${oneLine(message)}`;
      const cases = same.map(({ name, problem }) => ({ name, message: problem.message }));
      return {
        id: fingerprint(key),
        kind,
        title,
        cases,
        edits,
        ...(hasDiff && { diff: diffText(miss.recorded, miss.requested) }),
      };
    },
  );
  const rank = ({ kind }: ProblemGroup): number => Object.keys(PROBLEMS).indexOf(kind);
  return groups.sort((a, b) => rank(a) - rank(b) || a.cases.length - b.cases.length || byText(a.id, b.id));
}
