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
  /** Applies `text` to every string and key of a value. Numbers are left alone. */
  json(value: Json): Json;
  /** The masks that removed something, by their replacement. */
  readonly applied: readonly Mask[];
  /** Whether the built-in scrubber has removed a credential so far. */
  scrubbed(): boolean;
}
