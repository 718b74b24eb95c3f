// A trial may run as if on another day, which shows the dates that follow the clock. Only the way that the present is
// written changes. `Date.now()` stays true, so the timers, rate limits and caches that other trials share are unharmed.
import { processWide } from "../../platform/process-wide.js";
import { currentTrial } from "../current-trial.js";

/** When a date was formatted, how many days from then it was, and the locale's formatter that wrote it. */
export type FormattedDate = { at: number; days: number; formatter?: Formatter };
/** `isLocal` says whether the machine chose the locale. */
export type Formatter = { format(date: Date): string; isLocal(): boolean };

/** A week earlier the weekday is the same, and a day such as 3/3 has become one whose day and month differ. */
export const SHIFT_MS: number = -7 * 86_400_000;

/** This maps the recorder of each such trial to the dates that it formatted, which no other trial may take for today. */
const shifted = processWide("trials on another day", () => new WeakMap<object, Map<string, FormattedDate>>());

export function moveToOtherDay(recorder: object): void {
  shifted.set(recorder, new Map());
}

/** Returns nothing for a trial on the real day. */
export function datesOfOtherDay(recorder: object | undefined): Map<string, FormattedDate> | undefined {
  return recorder && shifted.get(recorder);
}

/** Returns the date to write in place of this one. It is another only for the present, in a trial on another day. */
export function asWritten<Given>(date: Given): Given | Date {
  if (!datesOfOtherDay(currentTrial()?.recorder)) return date;
  const now = Date.now();
  const time = Number(date ?? now);
  return time <= now && now - time <= process.uptime() * 1000 ? new Date(time + SHIFT_MS) : date;
}
