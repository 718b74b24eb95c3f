import type { BaselineChange, Figures } from "../../compare/baselines.js";
import type { Review } from "../../compare/review/types.js";
import type { CaseName } from "../../core/baseline.js";
import type { Commit } from "../../platform/git/commit.js";

/** What became of one baseline file between two versions. */
export interface CaseChange extends CaseName {
  status: "added" | "changed" | "removed" | "unreadable";
  renamed_from?: CaseName;
  /** Why one of the versions could not be read. */
  problem?: string;
  change?: BaselineChange;
  before: Figures | null;
  after: Figures | null;
}

export interface BaselinesDiff {
  /** The two sides, in words. */
  from: string;
  to: string;
  cases: CaseChange[];
  unchanged: number;
  review: Review;
}

export interface HistoryEntry {
  commit: Commit;
  /** The suite's folder before this commit moved the root, from the top of the repository. */
  moved_from?: string;
  /** Against the first parent. A merge has only what it changed by itself. */
  changes: CaseChange[];
  /** How many cases changed, which `changes` may be only the first of. */
  changed: number;
  /** It covers all the cases that changed. */
  review: Review;
  /** How many baselines there were afterwards, their totals, and those less the first parent's. */
  cases: number;
  figures: Figures | null;
  delta: Figures | null;
}

export interface History {
  suite_name: string;
  case_name: string | null;
  /** Newest first. */
  entries: HistoryEntry[];
  /** Older commits that `--limit` left out. */
  omitted: number;
  /** The clone lacks older commits. */
  shallow: boolean;
}
