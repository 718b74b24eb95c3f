import type { Trace } from "../../core/trace.js";
import { truncate } from "../../platform/text.js";

/** One trace may have this many messages, steps or calls. Each prompt repeats the last, so the work is quadratic. */
const MAX_STEPS = 5000;

export const MAX_TRACES = 10_000;

/** This trace has no suite or case yet. An input, output or result of null was not recorded. */
export type UnnamedTrace = Omit<Partial<Trace>, "suite_name" | "case_name">;

export interface Origin {
  file: string;
  /** This tells which of the file's traces it is, if there are several. */
  part?: string;
}

export interface Parsed {
  /** The format is `messages`, `otlp`, `atif`, or a tracing product's or coding agent's name. */
  format: string;
  /** These are possible names for the case, the best first. Without any, it is named after its file. */
  names?: string[];
  trace: UnnamedTrace;
  /** The user is told these about the baseline. */
  notes: string[];
}

export type Imported = Origin & Parsed;

export type LeftOut = Origin & { reason: string };

export type ReadResult = Imported | LeftOut;

/** This is thrown for a trace that must not become a baseline. The others in its file are still imported. */
export class UnusableTraceError extends Error {}

export function incomplete(cause: string): UnusableTraceError {
  return new UnusableTraceError(`it is incomplete: ${cause}`);
}

export function requireWithinLimit(count: number, nouns: string): void {
  if (count > MAX_STEPS) throw new UnusableTraceError(`it has ${count} ${nouns}, over the limit of ${MAX_STEPS}`);
}

/** Throws on an unknown speaker, whose messages would otherwise drop out of the trace silently. */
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

/** Formats a time as traces hold it. An invalid time becomes an empty string. */
export function isoTime(milliseconds: number): string {
  const time = new Date(milliseconds);
  return milliseconds > 0 && !Number.isNaN(time.getTime()) ? time.toISOString() : "";
}

/** A time with no zone is read as UTC, so that the baseline is the same on every machine. */
export function withZone(time: string): string {
  return /:\d\d(\.\d+)?$/.test(time) && !/[+-]\d\d:\d\d$/.test(time) ? `${time}Z` : time;
}
