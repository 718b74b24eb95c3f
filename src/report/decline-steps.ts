// A history outlasts a plain `record`, so a loss that it shows is accepted with a reason.
import type { Run, SuiteTest } from "../core/run.js";
import { FETCH_COMMAND } from "../store/history/git-store.js";
import type { CaseView } from "./case-view.js";
import { caseFlags, commandLine, SOME_REASON } from "./command-line.js";

/** Whether the gate found a case worse than its history, with nothing edited that would start another. */
export function isWorseThanHistory({ outcome, run, count, summary, changed_action }: CaseView, whole: Run): boolean {
  // A plain `record` takes a changed action, and keeps what is known of the case's pass rate.
  if (summary === changed_action) return false;
  return outcome === "regression" && run.evidence !== undefined && count.trials > 0 && !mayBeEdited(whole);
}

/** A run that is left out of the history, as for its uncommitted files, was not searched for edits. */
function mayBeEdited({ history }: Run): boolean {
  return history?.left_out !== undefined || Boolean(history?.edited);
}

export function declineSteps(
  run: Run,
  cases: readonly CaseView[],
  suiteTest: SuiteTest | undefined,
  root: string | undefined,
): { purpose: string; command: string }[] {
  const worse = cases.filter((one) => isWorseThanHistory(one, run));
  const record = (flags: string[]): string => commandLine(["record", ...run.files, ...flags, ...SOME_REASON], root);
  const hasSuiteDeclined = suiteTest?.regressed && run.settings.has_history && !mayBeEdited(run);
  return [
    ...(hasSuiteDeclined || cases.some(({ worse_since }) => worse_since)
      ? [{ purpose: "See each case's trend", command: commandLine(["health", ...run.files], root) }]
      : []),
    ...(worse.length > 0
      ? [{ purpose: "If the loss is here to stay", command: record(caseFlags(worse.map(({ name }) => name))) }]
      : []),
    // With no name, `record` must see the decline in the history, which a laptop lacks until it has fetched.
    ...(hasSuiteDeclined
      ? [{ purpose: "If the suite's loss is here to stay", command: `${FETCH_COMMAND} && ${record([])}` }]
      : []),
  ];
}
