// An edit is split into parts, each of which can be put back by itself.
import type { Json } from "../../platform/json.js";

/** A value in a prompt that is new in each trial: a date, an id, a masked value, or a quote of an earlier step. */
export interface Slot {
  name: string;
  /** What stood there in the stored trace. */
  text: string;
}

/** A line of a prompt, or one sentence of a line that has several. */
export interface Sentence {
  /** The white space before it. A text's first sentence has a line break. */
  lead: string;
  text: string;
  pieces: (string | Slot)[];
}

/** Today's sentences `after` stand where the baseline has `before`. Without an `id`, they are no part of the edit. */
export interface Stretch {
  id?: string;
  before: Sentence[];
  after: Sentence[];
  /** Text that only quotes an earlier step comes first, so the sentence before it says nothing of its place. */
  followsQuote?: true;
}

export interface PromptMessage {
  role: string;
  text: string;
}

/** One change of one caller's requests. Changes that have the same `id` are one part. */
export type Change =
  | { kind: "text"; role: string; stretches: Stretch[] }
  /** `at` counts today's messages before these, apart from system prompts. */
  | { kind: "messages"; id: string; at: number; before: PromptMessage[]; after: PromptMessage[] }
  /** `at` is the tool's place in the baseline's list. */
  | { kind: "tool"; id: string; at: number; before?: Json; after?: Json }
  | { kind: "order"; id: string; before: string[] }
  | { kind: "parameter"; id: string; name: string; before?: Json; after?: Json }
  | { kind: "model"; id: string; before: string; after: string };

/** A part as a reader sees it. */
export interface Part {
  id: string;
  kind: "prompt" | "tool" | "parameter" | "model";
  /** Such as `system prompt, line 4`, `tool refund` or `parameter temperature`. */
  label: string;
  /** A side is missing where the part was added or removed. */
  before?: Json;
  after?: Json;
  /** For text that is gone, this is what now stands next to its place. */
  beside?: string;
}

export interface Difference {
  parts: Part[];
  changes: Change[];
}
