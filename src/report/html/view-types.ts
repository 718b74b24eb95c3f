// What the page's script gets. It is ready to draw, so the script does no aligning, comparing or wording.
import type { AlignedStep, TextChange } from "../../compare/diff-types.js";
import type { Count } from "../../core/baseline.js";
import type { Outcome } from "../../core/run.js";
import type { Interval } from "../../stats/index.js";
import type { Tone } from "../document.js";
import type { NextStep } from "../next-steps.js";
import type { Notice } from "../notices.js";

/** A place in `Page.texts`, where each distinct text stands once. */
export type TextIndex = number;

export interface StepView {
  kind: "input" | "model" | "tool" | "request" | "output" | "file" | "agent";
  name: string;
  preview: TextIndex;
  blocks: [label: TextIndex, text: TextIndex][];
  figures?: string;
  /** Only calls and requests have a latency. */
  latency_ms?: number;
  start_ms?: number;
  agent?: string;
  /** An input, an output or a model's reply, as the chat shows it. */
  said?: TextIndex;
  /** What the user wrote just before a model call, unless that is an input of the trace. */
  heard?: TextIndex;
  failed?: boolean;
  /** A request that is drawn under the tool that made it. */
  nested?: true;
  patch?: TextIndex;
}

/** `before` and `after` are places in the baseline's and the trial's steps. */
export interface RowView {
  status: AlignedStep["status"];
  label: string;
  before?: number;
  after?: number;
  changes: TextChange[];
  /** The case has a change that matters more, so this one starts closed. */
  minor?: true;
}

export interface MetricView {
  label: string;
  before: number | null;
  after: number | null;
  was: string;
  now: string;
  change: string;
  tone: Tone;
}

type Badge = { tone: Tone; text: string };

export interface TrialView {
  number: number;
  status: "pass" | "fail" | "unscored";
  replayed: boolean;
  notices: Notice[];
  miss: TextChange | undefined;
  divergence: string | undefined;
  assertions: { name: string; was: Badge; now: Badge; reason: string }[];
  metrics: MetricView[];
  steps: StepView[];
  rows: RowView[];
  logs: TextIndex;
}

/** What one group says of one case. `step` counts the shown trial's rows from 1. */
interface Finding {
  text: string;
  step?: number;
  /** The later changes that only follow from this one. */
  follows: string[];
  /** One of them is a write, so they don't start folded. */
  has_later_write?: boolean;
  /** Why it was accepted, if it was. */
  reason?: string;
  /** What the check makes of it, such as that it is not accepted. */
  standing?: { text: string; tone?: Tone };
}

/** `name` is `suite/case`. A case that was removed has no `position` in `Page.cases`. */
export type GroupMember = Finding & { name: string; position?: number };

/** Cases that changed alike. Where the review has the group too, the id is the review's. */
export interface PageGroup {
  id: string;
  kind: "failure" | "problem" | "action" | "edit" | "wording" | "added" | "removed" | "other";
  section: string;
  tone: Tone;
  badge: string;
  title: string;
  note?: string;
  changes: TextChange[];
  members: GroupMember[];
  /** Its members write different values, so none may be folded away from whoever accepts them. */
  is_whole?: boolean;
  command?: NextStep;
}

export interface PageCase {
  /** `suite/case`. */
  id: string;
  suite: string;
  name: string;
  file: string | undefined;
  outcome: Outcome;
  /** What `is:` finds it by. */
  states: string[];
  /** The groups that it is in. One with no text is told of elsewhere on the case's page. */
  effects: (Finding & { group: string; tone: Tone; badge: string })[];
  /** The names of the two sides, where they are not the baseline and this run. */
  sides?: [before: string, after: string];
  summary: string;
  /** The line under its name in the list. */
  gist: string;
  repeats: string;
  notices: Notice[];
  baseline: StepView[] | undefined;
  trials: TrialView[];
  shown: number;
  commands: NextStep[];
}

/** `position` is a place in `Page.cases`. */
type Chart = { title: string; note: string };
export type BarChart = Chart & { bars: (MetricView & { position: number })[] };
export type Rate = Count & Interval;
export type RateChart = Chart & {
  rates: { label: string; position?: number; before?: Rate; after: Rate; remark?: string }[];
};

/** One suite's variants side by side. Each of `rows` is a case, with a cell for each variant. */
export interface Comparison {
  suite: string;
  variants: { name: string; tone: Tone; passed: string; figures: string; finding: string }[];
  note: string;
  rows: { position: number; tone: Tone; passed: string; figures: string; causes: string[] }[][];
}

export interface Page {
  headline: string;
  tone: Tone;
  counts: string;
  facts: string[];
  has_suites: boolean;
  outcomes: Record<string, { tone: Tone; mark: string }>;
  /** The buttons under the filter box. */
  filters: { state: string; tone: Tone; label: string }[];
  groups: PageGroup[];
  /** Only a run of `compare` has these. */
  comparisons?: Comparison[];
  notices: Notice[];
  totals: MetricView[];
  totals_note: string;
  charts: BarChart[];
  rates: RateChart[];
  commands: NextStep[];
  /** The worst case comes first. */
  cases: PageCase[];
  texts: string[];
}
