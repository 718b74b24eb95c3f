// Words the changes that a reason alone doesn't cover, and the commands that accept them.
import { type CaseName, fullName } from "../core/baseline.js";
import type { BlockingChange, Removal } from "../core/run.js";
import { groupBy } from "../platform/group-by.js";
import { plural, truncate } from "../platform/text.js";
import { caseFlags, commandLine, SOME_REASON } from "./command-line.js";

export const NEEDS_NAME = "check --base fails on these until they are accepted by name";

const MAX_TEXT = 300;
const MAX_NAMES = 12;

/** One line for each change. Cases that changed alike share it. */
function groupedLines(items: readonly (CaseName & { text: string })[]): string[] {
  return [...groupBy(items, ({ text }) => text)].map(([text, alike]) => {
    const more = alike.length - MAX_NAMES;
    const names = [
      ...alike.slice(0, MAX_NAMES).map(fullName),
      ...(more > 0 ? [`and ${plural(more, "more case")}`] : []),
    ];
    return `${names.join(", ")}: ${truncate(text, MAX_TEXT)}`;
  });
}

export function changeLines(cases: readonly (CaseName & { blocking_changes?: readonly BlockingChange[] })[]): string[] {
  return groupedLines(
    cases.flatMap(({ suite_name, case_name, blocking_changes = [] }) =>
      blocking_changes.map(({ text }) => ({ suite_name, case_name, text })),
    ),
  );
}

export function isWholeCase({ assertion, allowance, change }: Removal): boolean {
  return assertion === undefined && allowance === undefined && change === undefined;
}

export function removalLines(removals: readonly Removal[]): string[] {
  const what = ({ assertion, allowance, change }: Removal): string => {
    if (allowance !== undefined) return `the branch added ${allowance}`;
    return change ?? (assertion === undefined ? "the case was removed" : `${assertion} was removed or changed`);
  };
  const why = ({ reason }: Removal): string => (reason === undefined ? "" : ` (accepted: ${reason})`);
  const cases = removals.filter(({ writes }) => writes);
  const more = cases.length - MAX_NAMES;
  return [
    ...groupedLines(removals.map((one) => ({ ...one, text: what(one) + why(one) }))),
    ...cases.slice(0, MAX_NAMES).flatMap((one) => lostLines(one).map((line) => `${fullName(one)} ${line}`)),
    ...(more > 0 ? [`prune --dry-run --reason lists what ${plural(more, "more case")} wrote and asserted.`] : []),
  ];
}

/** What is no longer checked once a case is gone. */
export function lostLines({ writes = [], assertions = [] }: Removal): string[] {
  return [
    ...(writes.length > 0 ? [`wrote ${writes.join("; ")}`] : []),
    ...(assertions.length > 0 ? [`asserted ${assertions.join("; ")}`] : []),
  ];
}

/** It names every case, however many, since a pattern would also accept what nobody has seen. */
export function acceptByName(
  cases: readonly CaseName[],
  root: string | undefined,
  { files = [], base }: { files?: readonly string[]; base?: string },
): string {
  const names = [...new Set(cases.map(fullName))];
  const flags = [...caseFlags(names), ...SOME_REASON, ...(base === undefined ? [] : ["--base", base])];
  return commandLine(["accept", ...files, ...flags], root);
}
