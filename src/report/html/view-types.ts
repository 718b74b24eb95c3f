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
  /** Only model calls and tool calls have a latency. */
  latency_ms?: number;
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

export interface PageCase {
  suite: string;
  name: string;
  file: string | undefined;
  outcome: Outcome;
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
export type RateChart = Chart & { rates: { label: string; position?: number; before?: Rate; after: Rate }[] };

export interface Page {
  headline: string;
  tone: Tone;
  counts: string;
  facts: string[];
  /** The page opens on the worst case, unless the overview has more to say. */
  opens_on_case: boolean;
  outcomes: Record<string, { tone: Tone; mark: string; count: number; label: string }>;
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
