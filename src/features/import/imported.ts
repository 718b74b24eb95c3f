import type { Trace } from "../../core/trace.js";
import { truncate } from "../../platform/text.js";

/** The most messages, steps or calls in one trace. Each prompt repeats the last, so the work grows with the square. */
const MAX_STEPS = 5000;

export const MAX_TRACES = 10_000;

/** A trace that has no suite or case yet. An input, output or result of null was not recorded. */
export type UnnamedTrace = Omit<Partial<Trace>, "suite_name" | "case_name">;

/** Where a trace was found. */
export interface Origin {
  file: string;
  /** Which of the file's traces it is, if that needs saying. */
  part?: string;
}

export interface Parsed {
  /** `messages`, `otlp`, `atif`, or a coding agent's name. */
  format: string;
  /** Names for its case, the best first. Without any, it is named after its file. */
  names?: string[];
  trace: UnnamedTrace;
  /** What its reader should know about the baseline. */
  notes: string[];
}

export type Imported = Origin & Parsed;

export type LeftOut = Origin & { reason: string };

export type ReadResult = Imported | LeftOut;

/** Thrown for a trace that must not become a baseline. The others in its file still do. */
export class UnusableTraceError extends Error {}

export function incomplete(cause: string): UnusableTraceError {
  return new UnusableTraceError(`it is incomplete: ${cause}`);
}

export function requireWithinLimit(count: number, nouns: string): void {
  if (count > MAX_STEPS) throw new UnusableTraceError(`it has ${count} ${nouns}, over the limit of ${MAX_STEPS}`);
}

/** A speaker who is none of the known ones would drop out of the trace without a word. */
export function requireKnown(what: string, speaker: string, known: readonly string[]): void {
  if (known.includes(speaker)) return;
  throw new UnusableTraceError(
    `${what} is ${JSON.stringify(truncate(speaker, 100))}, which is none of ${known.join(", ")}`,
  );
}

export function tryRead(origin: Origin, read: () => Parsed): ReadResult {
  try {
    return { ...origin, ...read() };
  } catch (error) {
    if (error instanceof UnusableTraceError) return { ...origin, reason: error.message };
    throw error;
  }
}

/** As traces hold times. Empty for one that is none. */
export function isoTime(milliseconds: number): string {
  const time = new Date(milliseconds);
  return milliseconds > 0 && !Number.isNaN(time.getTime()) ? time.toISOString() : "";
}
