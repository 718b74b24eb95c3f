import type { CaseName, Count } from "../../core/baseline.js";
import type { CaseVerdict } from "../../core/run.js";
import type { Commit } from "../../platform/git/commit.js";

export interface TestedCommit {
  commit: Commit;
  mark: "good" | "bad" | "skip";
  count: Count;
  skipped_reason?: string;
}

export interface Bisection {
  /** The name is undefined only if the search was stopped before any trial. */
  name: CaseName | undefined;
  /** The commits are in the order in which they were tested. */
  tested: TestedCommit[];
  /** This is the first bad commit, or several if skips hide which one. It is empty if the search was stopped. */
  suspects: Commit[];
  /** This compares a failing trial of the earliest bad commit with a passing one of the latest good commit. */
  evidence?: { verdict: CaseVerdict; good: Commit; bad: Commit };
  /** This says why the search ended early, and from which ends it can continue. */
  stopped?: { cause: "interrupt" | "limit" | "fault"; message: string; good: string; bad: string };
  trials: number;
  /** The cost is null if a price is unknown. */
  cost_usd: number | null;
}
