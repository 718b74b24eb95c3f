import type { VolatileValue } from "../../core/trace.js";
import { handedOut } from "./hooks.js";
import { datesOfOtherDay, type FormattedDate, SHIFT_MS } from "./other-day.js";

// A date or time is the clock's if it names a moment at which this process was running. That needs no hook, so it
// holds for a command in any language and for what was computed at import.

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
/** A service's clock is a little off, and a time is often cut to whole seconds. */
const SLACK_MS = 5000;

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const anyOf = (names: string[]): string => `(?:${names.map((name) => `${name}|${name.slice(0, 3)}`).join("|")})`;
const [MONTH, WEEKDAY] = [`(?:Sept|${anyOf(MONTHS)})\\b`, `${anyOf(WEEKDAYS)}\\b`];
const TIME = "\\d\\d?:\\d\\d(?::\\d\\d(?:\\.\\d+)?)?";
const ZONE = "(?: ?(?:GMT|UTC)(?:[+-]\\d{1,4})?(?: \\([A-Za-z ]+ Time\\))?| [A-Z]{1,3}T\\b|Z|[+-]\\d\\d:\\d\\d)?";
const NTH = "(?:st|nd|rd|th)?";

/** Every format has one of these near its start or end. Looking for them first spares most of a text the other patterns. */
const HINT = new RegExp(
  `\\d(?:\\d{7}|:\\d|[/.年-]\\d\\d?[/.月-]\\d)|ear(?: is|:) \\d|${MONTHS.map((name) => name.slice(0, 3)).join("|")}`,
  "g",
);
const LONGEST_FORMAT = 100;

/** The moments that count as now. An offset is measured from the trial alone, since that needs a short span. */
type Span = { from: number; trialFrom: number; to: number };
type Dates = ReadonlyMap<string, FormattedDate>;
type Groups = Record<string, string | undefined>;
/** `offset` returns how far from now the match is, such as `""` or `"+1d"`, if it came from the clock. */
type Format = { kind: string; pattern: RegExp; offset(text: string, groups: Groups, span: Span): string | undefined };

const whole = (source: string): RegExp => new RegExp(`(?<![\\d.])(?:${source})(?!\\d)`, "g");
const day = (kind: string, source: string): Format => ({
  kind,
  pattern: whole(`(?:${WEEKDAY},? (?:the )?)?${source}(?: \\(${WEEKDAY}\\)|,? ${WEEKDAY})?`),
  offset: (_, groups, span) => dayOffset(groups, span),
});
const epoch = (kind: string, source: string, unitMs: number): Format => ({
  kind,
  pattern: whole(source),
  offset: (text, _, span) => momentOffset(Number(text) * unitMs, unitMs, span),
});

const FORMATS: Format[] = [
  {
    kind: "now",
    pattern: whole("\\d{4}-\\d\\d-\\d\\d[T ]\\d\\d:\\d\\d(?<s>:\\d\\d(?:\\.\\d+)?)?(?<zone>Z|[+-]\\d\\d:?\\d\\d)?"),
    offset: (text, { s, zone }, span) => {
      const readings = zone ? [text] : [text, `${text}Z`];
      const offsets = readings.map((one) => momentOffset(Date.parse(one.replace(" ", "T")), s ? 1000 : MINUTE, span));
      return offsets.includes("") ? "" : offsets.find(Boolean);
    },
  },
  day("today", "(?<y>\\d{4})-(?<m>\\d\\d)-(?<d>\\d\\d)"),
  day("today in words", `(?<m>${MONTH})\\.? {1,2}(?<d>\\d\\d?)${NTH}(?:(?: ${TIME}${ZONE})?,? (?<y>\\d{4}))?`),
  day("today in words", `(?<d>\\d\\d?)${NTH}(?: of |[ -])(?<m>${MONTH})(?:,?[ -](?<y>\\d{4}))?`),
  day("today in digits", "(?<y>\\d{4})[/.年](?<m>\\d\\d?)[/.月](?<d>\\d\\d?)"),
  day("today in digits", "(?<m>\\d\\d?)[/-](?<d>\\d\\d?)[/-](?<y>\\d{4}|\\d\\d)"),
  day("today in digits", "(?<d>\\d\\d?)[/.-](?<m>\\d\\d?)[/.-](?<y>\\d{4}|\\d\\d)"),
  day("today in digits", "(?<y>20\\d\\d)(?<m>\\d\\d)(?<d>\\d\\d)"),
  day("this month", `(?<!\\d${NTH} (?:of )?)(?<m>${MONTH}) (?<y>\\d{4})`),
  day("this year", "(?<=[Yy]ear(?: is|:) )(?<y>\\d{4})"),
  { kind: "time", pattern: whole(`(?<![T:+-])${TIME}(?:\\s?[AaPp][Mm]\\b)?${ZONE}`), offset: timeOffset },
  epoch("now in seconds", "[1-4]\\d{9}(?:\\.\\d+)?", 1000),
  epoch("now in milliseconds", "[1-4]\\d{12}", 1),
];

/** Code often adds a lifetime to the time, as in an expiry. Another lifetime is then a difference. */
function momentOffset(time: number, precisionMs: number, { from, trialFrom, to }: Span): string | undefined {
  if (time >= from - precisionMs - SLACK_MS && time <= to + SLACK_MS) return "";
  if (precisionMs === MINUTE || time % (15 * MINUTE) === 0) return undefined;
  for (const [unit, unitMs, most] of [["d", DAY, 366] as const, ["h", HOUR, 48] as const, ["m", MINUTE, 30] as const]) {
    const count = Math.ceil((time - to) / unitMs);
    const isUsual = Math.abs(count) <= most && (unit !== "m" || count % 5 === 0);
    if (isUsual && time - count * unitMs >= trialFrom - precisionMs) return signed(count, unit);
  }
  return undefined;
}

function signed(count: number, unit: string): string {
  return count === 0 ? "" : `${count > 0 ? "+" : ""}${count}${unit}`;
}

/** Shifts a moment so that its UTC fields read as the local clock does. */
function asLocal(time: number): number {
  return time - new Date(time).getTimezoneOffset() * MINUTE;
}

function dayOffset({ y, m, d }: Groups, { from, to }: Span): string | undefined {
  const month = Number(m) || MONTHS.findIndex((name) => m?.startsWith(name.slice(0, 3))) + 1;
  const isDay = (date: Date): boolean =>
    (!y || date.getUTCFullYear() % 10 ** y.length === Number(y)) &&
    (!m || date.getUTCMonth() + 1 === month) &&
    (!d || date.getUTCDate() === Number(d));
  if ([from, to, asLocal(from), asLocal(to)].some((time) => isDay(new Date(time)))) return "";
  // Another day counts only if the code was seen to work it out from the clock.
  for (const [text, { at, days }] of d ? handedOut.dates : [])
    if (days !== 0 && at >= from && /^\d{4}-\d\d-\d\d$/.test(text) && isDay(new Date(text))) return signed(days, "d");
  return undefined;
}

function timeOffset(text: string, _: Groups, { from, to }: Span): string | undefined {
  const [hours = 0, minutes = 0, seconds] = (/^[\d:]+/.exec(text)?.[0] ?? "").split(":").map(Number);
  const half = /([ap])m\b/i.exec(text)?.[1]?.toLowerCase();
  const time =
    (half ? (hours % 12) + (half === "p" ? 12 : 0) : hours) * HOUR + minutes * MINUTE + (seconds ?? 0) * 1000;
  const earliest = Math.max(from, to - HOUR) - (seconds === undefined ? MINUTE : SLACK_MS);
  const isInSpan = (start: number): boolean => (((time - start) % DAY) + DAY) % DAY <= to - earliest;
  return isInSpan(earliest) || isInSpan(asLocal(earliest)) ? "" : undefined;
}

/** Finds the dates and times in a text that came from the clock. The trial began at `startedAt`, on the steady clock. */
export function clockValuesIn(text: string, startedAt: number, recorder?: object): VolatileValue[] {
  const found = valuesAround(0, handedOut.dates, text, startedAt);
  const ofOtherDay = datesOfOtherDay(recorder);
  if (!ofOtherDay) return found;
  // Each of the two days is a week from the other, and the first reading of a value is the one that counts.
  const hasOffset = ({ kind }: VolatileValue): number => Number(/[+-]\d/.test(kind));
  return [...found, ...valuesAround(SHIFT_MS, ofOtherDay, text, startedAt)].sort((a, b) => hasOffset(a) - hasOffset(b));
}

function valuesAround(shiftMs: number, dates: Dates, text: string, startedAt: number): VolatileValue[] {
  const found: VolatileValue[] = [];
  if (text.length < 4) return found;
  const parts = partsWithHints(text);
  const formatted: [string, FormattedDate][] = [];
  for (const entry of dates) if (text.includes(entry[0])) formatted.push(entry);
  if (parts.length + formatted.length === 0) return found;
  const to = Date.now() + shiftMs;
  const span = { from: to - process.uptime() * 1000, trialFrom: to - (performance.now() - startedAt) - 5, to };
  for (const part of parts) {
    for (const { kind, pattern, offset } of FORMATS) {
      pattern.lastIndex = 0;
      for (let match = pattern.exec(part); match; match = pattern.exec(part)) {
        const ahead = offset(match[0], match.groups ?? {}, span);
        if (ahead === undefined) continue;
        const layout = layoutOf(kind, match[0], match.groups ?? {}, dates);
        found.push({ value: match[0], kind: kind + ahead, ...(layout && { layout }) });
      }
    }
  }
  // What a formatter returned covers other languages and time zones.
  for (const [value, date] of formatted) {
    if (date.at < span.from) continue;
    const layout = layoutOfFormatter(date);
    const kind = (kindByShape(value) ?? "formatted date") + signed(date.days, "d");
    found.push({ value, kind, ...(layout && { layout }) });
  }
  return found;
}

/** Says where a trial's dates of today may have come from, if anything is known of that. */
export function sourceOfToday(recorder: object | undefined): VolatileValue["source"] {
  if (recorder && (handedOut.dayReaders.has(recorder) || datesOfOtherDay(recorder))) return "clock";
  const ageMs = Date.now() - handedOut.dayReadAt;
  return ageMs >= 0 && ageMs <= process.uptime() * 1000 ? undefined : "unseen";
}

/** Says how a date or time is written, such as `M/D/Y`. On a day such as 3/3, it is `?/?/Y`. */
function layoutOf(kind: string, text: string, { y, m, d, zone }: Groups, dates: Dates): string | undefined {
  if (kind === "now") return `Y-M-D${text[10]}h:m${zone ? "Z" : ""}`;
  if (kind !== "today in digits") return undefined;
  for (const [formatted, date] of dates) if (formatted.includes(text)) return layoutOfFormatter(date);
  const [, first, separator] = /(\d+)(\D?)/.exec(text) ?? [];
  if (!separator || !y) return "YMD";
  if (first?.length === 4) return ["Y", "M", "D"].join(separator);
  return (Number(m) === Number(d) ? ["?", "?", "Y"] : first === m ? ["M", "D", "Y"] : ["D", "M", "Y"]).join(separator);
}

/** In every time zone this is the 22nd or the 23rd, so its day, month and year can be told apart. */
const TELLING_DAY = new Date("2033-11-22T12:00:00Z");

function layoutOfFormatter({ formatter }: FormattedDate): string | undefined {
  const digits = /\d+([./-]) ?\d+(?:\1 ?\d+)?/.exec(formatter?.format(TELLING_DAY) ?? "")?.[0];
  const layout = digits?.replace(/\d+/g, (part) => (part === "11" ? "M" : /^2[23]$/.test(part) ? "D" : "Y"));
  if (!layout?.includes("M") || !layout.includes("D")) return undefined;
  return formatter?.isLocal() ? `local ${layout}` : layout;
}

function partsWithHints(text: string): string[] {
  const ranges: [start: number, end: number][] = [];
  HINT.lastIndex = 0;
  while (HINT.test(text)) {
    const [start, end] = [Math.max(0, HINT.lastIndex - LONGEST_FORMAT), HINT.lastIndex + LONGEST_FORMAT];
    const last = ranges.at(-1);
    if (last && start <= last[1]) last[1] = end;
    else ranges.push([start, end]);
  }
  return ranges.map((range) => text.slice(...range));
}

/** Names the format that a text has, whichever moment it stands for. */
function kindByShape(text: string): string | undefined {
  return FORMATS.find(({ pattern }) => text.match(pattern)?.[0] === text)?.kind;
}

/** Writes today's date the way that `date` is written. */
export function asToday(date: string): string {
  const today = new Date(asLocal(Date.now()));
  const like = (name: string | undefined) => (old: string) =>
    (old.length > 3 || old === "May" ? name : name?.slice(0, 3)) ?? old;
  const named = date.replace(new RegExp(WEEKDAY), like(WEEKDAYS[today.getUTCDay()]));
  if (!new RegExp(MONTH).test(date)) return named.replace(/\d{4}-\d\d-\d\d/, today.toISOString().slice(0, 10));
  const number = today.getUTCDate();
  const suffix = (number < 11 || number > 13 ? ["th", "st", "nd", "rd"][number % 10] : undefined) ?? "th";
  return named
    .replace(new RegExp(MONTH), like(MONTHS[today.getUTCMonth()]))
    .replace(/\b\d\d?(st|nd|rd|th)?\b/, (_, nth) => `${number}${nth ? suffix : ""}`)
    .replace(/\d{4}(?!.*\d{4})/, String(today.getUTCFullYear()));
}
