import crypto from "node:crypto";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { processWide } from "../../platform/process-wide.js";
import { currentTrial, isOwnWork, trialContext } from "../current-trial.js";
import { asWritten, datesOfOtherDay, type FormattedDate, type Formatter, SHIFT_MS } from "./other-day.js";

/** Only the latest draws wait to be read, so that code which draws millions of numbers costs no memory. */
export const MOST_DRAWS = 2048;
const MOST_BYTES = 8192;
const MOST_NOTES = 256;
const DAY_MS = 86_400_000;

/**
 * What the random sources and the date formatters have handed out. It belongs to the process and not to a trial, since
 * libraries fill a pool of random bytes for many ids at once, and a value may be made at import.
 */
export const handedOut = processWide("volatile sources", () => ({
  isWatched: false,
  /** This is a ring of what `Math.random` returned. */
  fractions: new Float64Array(MOST_DRAWS),
  fractionCount: 0,
  bytes: [] as Buffer[],
  uuids: [] as string[],
  integers: new Set<string>(),
  folders: new Set<string>(),
  dates: new Map<string, FormattedDate>(),
  /** This is when the user's code last looked at the day, and these are the recorders of the trials that did. */
  dayReadAt: 0,
  dayReaders: new WeakSet<object>(),
}));

/** It is taken before it is watched, since indexing a draw takes time and our own ids never reach an agent. */
export const unwatchedUuid: () => string = crypto.randomUUID;

const WRITE_THE_DAY = [
  ...["Date", "Month", "FullYear"].flatMap((part) => [`get${part}`, `getUTC${part}`]),
  ...["", "Date", "ISO", "UTC", "Locale", "LocaleDate"].map((form) => `to${form}String`),
];

type Method = (...args: unknown[]) => unknown;

/** Watches the sources without changing what they return. Libraries keep these functions, so it is never undone. */
export function watchVolatileSources(): void {
  if (handedOut.isWatched) return;
  handedOut.isWatched = true;
  const { random } = Math;
  Math.random = () => (handedOut.fractions[handedOut.fractionCount++ % MOST_DRAWS] = random());

  const webCrypto = Object.getPrototypeOf(crypto.webcrypto) as object;
  for (const owner of [crypto, webCrypto]) watch(owner, "randomUUID", (id) => push(handedOut.uuids, id as string));
  for (const name of ["randomBytes", "randomFill", "randomFillSync"]) watch(crypto, name, noteBytes);
  watch(webCrypto, "getRandomValues", noteBytes);
  watch(crypto, "randomInt", (value) => Number(value) >= 100 && trim(handedOut.integers.add(String(value))));
  const noteFolder = (path: unknown): void => trim(handedOut.folders.add(String(path)));
  watch(fs, "mkdtemp", noteFolder);
  watch(fs, "mkdtempSync", noteFolder);
  watch(fs.promises, "mkdtemp", (made) => void (made as Promise<string>).then(noteFolder, () => {}));

  for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString", "toDateString"] as const) {
    const original = Date.prototype[name];
    watch(Date.prototype, name, (text, date, args) =>
      noteDate(text as string, Number(date), {
        format: (other) => Reflect.apply(original, other, args),
        isLocal: () => String(args[0] ?? "") === "",
      }),
    );
  }
  for (const name of ["getDate", "getUTCDate", "toString", "toUTCString"])
    watch(Date.prototype, name, (_, date) => noteDate("", Number(date)));
  watch(Date.prototype, "toISOString", (text, date) => noteDate((text as string).slice(0, 10), Number(date)));
  for (const name of WRITE_THE_DAY) followOtherDay(name);
  watchIntl();
  syncBuiltinESMExports();
}

/** Shows `note` each result, whether it is returned or passed to a callback. */
function watch(owner: object, name: string, note: (result: unknown, self: unknown, args: unknown[]) => unknown): void {
  const methods = owner as Record<string, Method>;
  methods[name] = new Proxy(methods[name] as Method, {
    apply(original, self, args: unknown[]) {
      const callback = args.at(-1);
      if (typeof callback === "function") {
        args[args.length - 1] = (error: unknown, result: unknown): unknown => {
          if (!error) note(result, self, args);
          return callback(error, result);
        };
      }
      const result = Reflect.apply(original, self, args);
      if (result !== undefined) note(result, self, args);
      return result;
    },
  });
}

function followOtherDay(name: string): void {
  const methods = Date.prototype as unknown as Record<string, Method>;
  methods[name] = new Proxy(methods[name] as Method, {
    apply: (original, date, args) => Reflect.apply(original, asWritten(date), args),
  });
}

/** `format` is a getter that returns a bound function. */
function watchIntl(): void {
  const { prototype } = Intl.DateTimeFormat;
  const original = Object.getOwnPropertyDescriptor(prototype, "format")?.get;
  if (!original) return;
  Object.defineProperty(prototype, "format", {
    get() {
      const format = original.call(this) as Method;
      const formatter: Formatter = {
        format: (date) => format(date) as string,
        isLocal: () => this.resolvedOptions().locale === new Intl.DateTimeFormat().resolvedOptions().locale,
      };
      return (given?: unknown): unknown => {
        const date = asWritten(given);
        const text = format(date) as string;
        if (date === undefined || typeof date === "number" || date instanceof Date)
          noteDate(text, Number(date ?? Date.now()), formatter);
        return text;
      };
    },
  });
}

function noteBytes(filled: unknown): void {
  if (!ArrayBuffer.isView(filled) || filled.byteLength > MOST_BYTES) return;
  push(handedOut.bytes, Buffer.from(new Uint8Array(filled.buffer, filled.byteOffset, filled.byteLength)));
  if (filled instanceof Uint32Array) for (const value of filled.slice(0, 8)) trim(handedOut.integers.add(`${value}`));
}

/** A date that is whole days from this very moment was worked out from the clock. A fixed one is on a whole minute. */
function noteDate(text: string, time: number, formatter?: Formatter): void {
  const at = Date.now();
  const ahead = time - at;
  const days = Math.round(ahead / DAY_MS) + 0;
  const ageMs = days * DAY_MS - ahead;
  const otherDay = datesOfOtherDay(currentTrial()?.recorder);
  if (otherDay && days * DAY_MS === SHIFT_MS) {
    if (text.length >= 4) otherDay.set(text, { at: at + SHIFT_MS, days: 0, formatter });
    return;
  }
  const isFromClock = ageMs >= 0 && (days === 0 ? ageMs < 60_000 : ageMs < 2000 && time % 60_000 !== 0);
  if (!isFromClock || (otherDay && days < 0)) return;
  if (text.length >= 4) trim(handedOut.dates.set(text, { at, days, formatter }));
  if (!trialContext.getStore() || isOwnWork()) return;
  handedOut.dayReadAt = at;
  const trial = currentTrial();
  if (trial) handedOut.dayReaders.add(trial.recorder);
}

function push<Item>(list: Item[], item: Item): void {
  if (list.push(item) > 2 * MOST_DRAWS) list.splice(0, MOST_DRAWS);
}

function trim(notes: Set<string> | Map<string, unknown>): void {
  if (notes.size > MOST_NOTES) notes.delete(notes.keys().next().value as string);
}
