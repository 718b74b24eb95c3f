// What the server and its page send each other.
import type { Outcome } from "../../core/run.js";
import type { Tone } from "../../report/document.js";
import type { Page } from "../../report/html/view-types.js";

export interface ListedRun {
  id: string;
  kind: string;
  /** A run of `check`, `review` or `record` is drawn by the app. Any other has a report of its own. */
  is_check: boolean;
  is_running: boolean;
}

/** The page asks for this every second. */
export interface State {
  /** Newest first. */
  runs: ListedRun[];
  /** It changes whenever the run in view or a baseline does. */
  revision: string;
}

export interface RunSummary {
  headline: string;
  tone: Tone;
  facts: string[];
}

/** Where a case of a run stands, given what its baseline holds now. */
export interface Standing {
  /** A `quiet` case has nothing to decide. The baseline of an `outdated` one has become something else since the run. */
  state: "quiet" | "open" | "accepted" | "rejected" | "outdated";
  /** Why it was accepted. */
  reason?: string;
  /** The baseline holds the change already, so rejecting it puts the earlier files back. */
  is_written: boolean;
  /** It stands for the baseline file as it is now. */
  stamp: string;
}

export interface ShownCase extends Standing {
  /** As `suite/case`. */
  name: string;
  /** Each of its failures, changed actions and loosenings, since it is accepted whole. */
  changes: string[];
  /** An edit or new wording is all that it has. */
  acts_the_same: boolean;
}

export interface RunPage {
  id: string;
  /** It stands for the run's files as they are now. */
  stamp: string;
  progress?: { done: number; cases: number };
  page: Page;
  cases: ShownCase[];
}

/** A decision is made only if the run and the baselines still have the stamps that the page was drawn with. */
export interface Decision {
  run: string;
  stamp: string;
  cases: { name: string; stamp: string }[];
}

export interface Decided {
  done: string[];
  refused: { name: string; why: string }[];
}

export const RERUN_MODES = ["replay", "replay-or-live", "live"] as const;
export type RerunMode = (typeof RERUN_MODES)[number];

/** What a rerun would do, for the reviewer to read first. */
export interface RerunPlan {
  commands: Record<RerunMode, string>;
  /** What one live trial cost last time, in words. */
  cost: string;
  /** The writes that the case made last time. */
  writes: string[];
  /** What the suite keeps real under replay. */
  pass_through: string[];
}

export interface CaseHistory {
  /** Newest first. */
  runs: { id: string; outcome: Outcome; tone: Tone; summary: string }[];
  /** The number of older runs that are still to be read. Asking again reads more of them. */
  unread: number;
  commits: HistoryCommit[];
  /** Why commits are missing. */
  note?: string;
}

export interface HistoryCommit {
  hash: string;
  parent: string | undefined;
  date: string;
  author: string;
  subject: string;
  change: string;
  reason: string | undefined;
  figures: string;
}
