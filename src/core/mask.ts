import type { Json } from "../platform/json.js";
import type { Trace } from "./trace.js";

export interface Mask {
  /** A dotted path into the trace. It runs through arrays, or picks an item by its index. */
  field: string;
  /** What to remove from that field, and from every other. Without a pattern, the whole field is masked. */
  pattern?: string | RegExp;
  /** Default: `<masked>`. */
  replacement?: string;
}

/** The masks of a suite, applied to one trace. */
export interface Masking {
  /** The trace, masked. It is the same object if nothing was masked. */
  readonly trace: Trace;
  /** Removes from any other text what was removed from the trace, and any credential. */
  text(text: string): string;
  /** Does the same to every string and key of a value. Masks leave numbers alone, unless `numbersToo` is set. */
  json(value: Json, numbersToo?: boolean): Json;
  /** Removes only the credentials that are cut across the events or lines of a text. */
  withoutSplit(text: string): string;
  /** Finds the credentials and masked values in binary data, which is given as Latin-1 text. */
  findInBytes(bytes: string): { start: number; end: number; replacement?: string }[];
  /** The credentials that were removed so far. */
  readonly secrets: ReadonlySet<string>;
  /** The masks that removed something, by their replacement. */
  readonly applied: readonly Mask[];
  /** Whether the built-in scrubber has removed a credential so far. */
  scrubbed(): boolean;
}
