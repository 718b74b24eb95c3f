// A review sorts what changed in many cases by cause and effect. It is plain JSON, since it also goes to a browser.
// Groups name their cases as `suite/case`, in alphabetical order. An id is the same whenever the change is.
import type { Count, Metric } from "../../core/baseline.js";
import type { TextDiff, ValueChange } from "../diff-types.js";

/** The lists stand in the order in which a reviewer reads them. */
export interface Review {
  /** Such as "1 prompt edit · 2 cases act differently · 50 act the same". It is empty if nothing changed. */
  headline: string;
  counts: ReviewCounts;
  failures: FailureGroup[];
  problems: ProblemGroup[];
  /** Writes come first, then reads, then results, and within each the rarest. Those within the noise come last. */
  actions: ActionGroup[];
  /** The edit that reached the most cases comes first. */
  edits: Edit[];
  wording: Wording;
  /** It is empty if nothing changed. */
  totals: Total[];
  assertions: AssertionTotal[];
  /** Each case of which there is something to say, the most serious effect first. The others did not change. */
  cases: ReviewedCase[];
}

/** Each case counts in just one of the five numbers after `cases`. */
export interface ReviewCounts {
  cases: number;
  act_differently: number;
  /** These include the cases that were only reworded, or that differ within their noise. */
  act_the_same: number;
  /** Their actions are unknown, since they crashed, met an outage, missed their recording or did not run. */
  not_compared: number;
  added: number;
  removed: number;
  /** The cases with a failed assertion. */
  failed: number;
  reworded: number;
  edits: number;
}

/** The most serious thing that happened to a case. `edit` means that an edit reached it, and nothing came of it. */
export type Effect = "failure" | "problem" | "action" | "added" | "removed" | "noise" | "wording" | "edit";

export interface ReviewedCase {
  name: string;
  suite_name: string;
  case_name: string;
  effect: Effect;
  /** One line, such as `book_reservation: cabin "economy" → "business"`. */
  summary: string;
  /** The ids of the failures, problems, actions and edits that it is in. */
  groups: string[];
  /** The reason that its newer baseline was accepted with. */
  reason?: string;
}

/** One assertion that fails. Those that passed before come first, and flaky ones last. */
export interface FailureGroup {
  id: string;
  /** The assertion's name. */
  name: string;
  /** It failed in the baselines too. */
  known: boolean;
  /** It only warns. */
  warning: boolean;
  /** Its cases are flaky, and don't fail the check. */
  flaky: boolean;
  /** `message` is the grader's, and is empty where only baselines were compared. `reason` is why it was accepted. */
  cases: { name: string; message: string; reason?: string }[];
}

/** Cases that did not run to their end, or could not be graded, for one cause. */
export interface ProblemGroup {
  id: string;
  /** An `outage` is of a provider or the machinery, and `grader` means that a judge or a grader gave no answer. */
  kind: "crash" | "outage" | "grader" | "miss" | "held" | "error";
  /** One line, such as "The agent crashed: TypeError: x is not a function". */
  title: string;
  cases: { name: string; message: string }[];
  /** For a miss, the ids of the edits that explain it. Their diffs stand there, and not here. */
  edits: string[];
  /** For a held write, or a miss that no edit explains, the first case's request against the recorded one. */
  diff?: TextDiff;
}

/** One change of one action, in all the cases that changed alike. */
export interface ActionGroup {
  id: string;
  /** `result` means that the call was the same, and returned something else. */
  kind: "write" | "read" | "result";
  step: "tool" | "request" | "file" | "model";
  /** The tool's name, a request's method and address, or a file's path. */
  name: string;
  change: "changed" | "added" | "removed" | "moved";
  /** One line. It holds the values if all cases share them, as in `book_reservation: cabin "economy" → "business"`. */
  title: string;
  /** The title holds every case's whole `text`. */
  uniform: boolean;
  /** The recorded trials of these cases varied in this way too. */
  within_noise: boolean;
  /** The reason, if all cases were accepted with the same one. */
  reason?: string;
  cases: ActionCase[];
}

export interface ActionCase {
  name: string;
  /** Where it is in the case's diff, such as `step 4`. */
  label: string;
  /** The values in one line, such as `cabin "economy" → "business"`. */
  text: string;
  /** Paths start with `arguments`, `result`, `body` and so on, as in a case's diff. */
  values: ValueChange[];
  /** The later changes that only follow from this one. Those that are writes have `written`, their own values. */
  follows: { label: string; text: string; written?: ValueChange[] }[];
  /** Why it was accepted, if it was. */
  reason?: string;
}

/** Something that the developer changed. */
export interface Edit {
  id: string;
  kind: "prompt" | "tool" | "model" | "parameter" | "skill" | "instructions" | "setting" | "input";
  /** Such as `system prompt`, `tool definition refund`, `model` or `parameters.temperature`. */
  label: string;
  /** One line, such as `model "gpt-4o" → "gpt-5"` or "system prompt: 1 line added". */
  title: string;
  /** A text has a `diff`, taken from the first case, and any other value has a `value`. */
  diff?: TextDiff;
  value?: ValueChange;
  cases: string[];
}

/** The cases whose actions are the same, and whose replies or output are worded otherwise. */
export interface Wording {
  cases: string[];
  /** How many of them varied in wording when they were recorded too. */
  within_noise: number;
  samples: { name: string; label: string; diff: TextDiff }[];
}

/** A sum over the cases that have this figure on both sides. Against several trials, a case gives their mean. */
export interface Total {
  metric: Metric;
  before: number;
  after: number;
  cases: number;
  /** The new sum lies between the sums of the least and the greatest recorded figures. */
  within_noise: boolean;
}

/** One assertion's passes, over the cases that measured it on both sides. Those that moved come first. */
export interface AssertionTotal {
  name: string;
  before: Count;
  after: Count;
  /** The rate moved, but only in cases that are flaky now or were before, and by no more than chance explains. */
  within_noise: boolean;
}
