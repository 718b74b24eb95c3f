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
  /** Unknown only if the search was stopped before any trial. */
  name: CaseName | undefined;
  /** In the order of testing. */
  tested: TestedCommit[];
  /** The first bad commit, or several that skipped ones leave in doubt. None if the search was stopped. */
  suspects: Commit[];
  /** A failing trial of the earliest bad commit, against a passing one of the latest good commit. */
  evidence?: { verdict: CaseVerdict; good: Commit; bad: Commit };
  /** Why the search ended early, and the ends to go on from. */
  stopped?: { cause: "interrupt" | "limit" | "fault"; message: string; good: string; bad: string };
  trials: number;
  /** Null if a price is unknown. */
  cost_usd: number | null;
}
