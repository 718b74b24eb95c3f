import type { TrackedInput } from "../core/trace.js";
import type { Json } from "../platform/json.js";

/**
 * A stretch of a line. `changed` marks the words that differ from the line it replaces. In those, what can't be seen is
 * spelled out: `\r`, `\u{200b}`, and `·` for a space that is the whole change or ends the line.
 */
export type Span = { text: string; changed: boolean };
export type DiffLine = { kind: "same" | "removed" | "added"; spans: Span[] };

/** Changed lines with a little context. Line numbers count from 1. */
export type Hunk = { before_line: number; after_line: number; lines: DiffLine[] };

export interface TextDiff {
  hunks: Hunk[];
  /** The texts were too large and unlike to align, so this is coarser than the smallest diff, or is cut short. */
  bounded: boolean;
}

/** One difference inside a JSON value. A missing side was added or removed. */
export type ValueChange = {
  path: string;
  before?: Json;
  after?: Json;
  /** A number as its JSON text had it, such as `10.50`, where JavaScript writes it otherwise. */
  spelled?: { before?: string; after?: string };
  /** This is set if both sides are texts that are too long to read side by side. */
  diff?: TextDiff;
};

/** A stretch of a prompt or reply that differs. */
export interface TextChange {
  /** Such as `system prompt`, `message 3 (user)`, `reply` or `tool definition refund`. */
  label: string;
  diff: TextDiff;
}

/** A file that steers a coding agent, and that differs. */
export interface InputChange extends TextChange {
  kind: TrackedInput["kind"];
  state: "added" | "removed" | "edited";
}

/** One row of the two timelines, side by side. */
export interface AlignedStep {
  kind: "llm" | "tool" | "http";
  status: "same" | "changed" | "added" | "removed" | "moved";
  /** The tool's or the model's name, or a request's method and address. */
  name: string;
  /** Indexes into `llm_calls`, `tool_calls` or `http_calls`. */
  before?: number;
  after?: number;
  /** The row's name in a divergence, such as `call 1`, `step 4` or `request 2`. */
  label: string;
  /** In a conversation, its turn from 0: in the newer trace or, if it was removed, in the older. */
  turn?: number;
  /** The name of the tool that made a request, where that is known. */
  tool?: string;
  /** A tool's `arguments.…`, `result.…` and `error`; a model call's `model` and `parameters.…`; a request's `body.…`. */
  values: ValueChange[];
  /** A change is shown once, where it first appears, not in each later prompt that repeats it. */
  texts: TextChange[];
}

export interface TraceDiff {
  /** The earliest difference, such as "step 4: `refund.amount` 79.99 → 7999". It is undefined if there is none. */
  first_divergence: string | undefined;
  steps: AlignedStep[];
  input: TextDiff | undefined;
  output: TextDiff | undefined;
  /** What else differs: the error, and a coding agent's version, skills and changed files. */
  values: ValueChange[];
  /** A conversation's `turn 2 input` and `turn 2 output`, and a coding agent's `patch of a.py`. */
  texts?: TextChange[];
  /** The files that steer a coding agent, such as AGENTS.md. */
  inputs?: InputChange[];
  /** There were too many differences to detail, so some steps say only that they changed. */
  bounded?: boolean;
}
