import type { VolatileValue } from "../../core/trace.js";
import { isObject, type Json } from "../../platform/json.js";
import { asNumberIfExact, longDigits } from "../../platform/long-numbers.js";
import { mapTexts, type Occurrence, replaceAt, ValueFinder } from "../../redact/volatile.js";
import { withoutCapture } from "../current-trial.js";
import { asToday } from "./clock.js";
import { TrialValues } from "./trial-values.js";

/** A live request with the recording's volatile values in place of its own. */
export interface Translation<Value> {
  value: Value;
  /** Call this if the recorded request was taken, so that answers hand the live values back. */
  keep(): void;
}

/** Each is a recorded value and the live one in its place. They are equal where a value turned out to be fixed. */
type Pairs = [recorded: string, live: string][];

/** A provider signs a model's thinking, and would refuse it if it came back changed. */
const SIGNED = new Set(["thinking", "signature", "thoughtSignature", "encrypted_content"]);
const WHOLE_DAY = new Set(["today", "today in words"]);

/** Ties the volatile values of a recording to those of the trial that replays it. */
export class Bindings {
  readonly values: TrialValues;
  readonly #recorded = new Map<string, VolatileValue>();
  readonly #finder = new ValueFinder();
  readonly #toLive = new Map<string, string>();
  readonly #toRecorded = new Map<string, string>();
  /** Live requests hold these as they were recorded, so an answer that repeats one means that very value. */
  readonly #fixed = new Set<string>();
  readonly #kept = new Set<object>();
  readonly #found = new Map<string, Occurrence[]>();

  constructor(values: TrialValues = new TrialValues()) {
    this.values = values;
  }

  /** Adds recorded values. A recorded request brings its own, since it may come from the suite's recording. */
  learn(recorded: readonly VolatileValue[] = []): void {
    for (const entry of recorded) {
      if (this.#recorded.has(entry.value)) continue;
      this.#recorded.set(entry.value, entry);
      this.#finder.add(entry.value);
      this.#found.clear();
    }
  }

  /** Where `recorded` has a volatile value and `live` has its own from the same source, this puts in the recorded one. */
  translate<Value>(recorded: unknown, live: Value): Translation<Value> {
    const pairs: Pairs = [];
    const value = this.#recorded.size === 0 ? live : (this.#visit(recorded as Json, live as Json, "", pairs) as Value);
    const keep = (): void => {
      for (const [old, now] of pairs) {
        if (old === now) this.#fixed.add(old);
        else {
          this.#toLive.set(old, now);
          this.#toRecorded.set(now, old);
        }
      }
    };
    return { value, keep };
  }

  /** Notes the parts, such as messages, of a request that equals its recorded one. */
  keepAsRecorded(parts: readonly object[]): void {
    if (this.#recorded.size === 0) return;
    const fresh = parts.filter((part) => !this.#kept.has(part));
    for (const part of fresh) this.#kept.add(part);
    this.translate(fresh, fresh).keep();
  }

  /** Puts the live values into a recorded answer. It returns the same object if there are none to put. */
  toLive<Value>(answer: Value): Value {
    if (this.#recorded.size === 0) return answer;
    return mapTexts(answer as Json, (text, key) =>
      SIGNED.has(key) ? text : replaceAt(text, this.#finder.find(text, key), (value) => this.#liveValueOf(value)),
    ) as Value;
  }

  #liveValueOf(value: string): string {
    const entry = this.#recorded.get(value) as VolatileValue;
    if (this.#fixed.has(value) && entry.origin === undefined) return value;
    const live = this.#toLive.get(value);
    if (live !== undefined) return live;
    // A model that is told the date may write it in another format.
    const isDay = (old: string): boolean => /^(?:today(?![+-])|now$)/.test(this.#recorded.get(old)?.kind ?? "");
    if (WHOLE_DAY.has(entry.kind) && !this.values.isVolatile(value) && [...this.#toLive.keys()].some(isDay))
      return [...this.#fixed].some(isDay) ? value : withoutCapture(() => asToday(value));
    this.values.adopt(entry);
    return value;
  }

  #visit(recorded: Json | undefined, live: Json, key: string, pairs: Pairs): Json {
    const [was, now] = [recorded, live].map((one) => (typeof one === "number" ? String(one) : longDigits(one)));
    if (now !== undefined) return was === undefined ? live : asNumberIfExact(this.#translateText(was, now, key, pairs));
    if (typeof live === "string")
      return typeof recorded === "string" ? this.#translateText(recorded, live, key, pairs) : live;
    if (Array.isArray(live) && Array.isArray(recorded))
      return live.map((item, at) => this.#visit(recorded[at], item, key, pairs));
    if (!isObject(live) || !isObject(recorded)) return live;
    const renamed = Object.keys(recorded).filter((name) => !Object.hasOwn(live, name));
    return Object.fromEntries(
      Object.entries(live).map(([name, item]) => {
        const old = Object.hasOwn(recorded, name) ? name : this.#translateText(renamed.shift() ?? "", name, "", pairs);
        return [old, this.#visit(recorded[old], item, name, pairs)];
      }),
    );
  }

  /** Walks both texts from one recorded value to the next. The caller compares the text between them. */
  #translateText(recorded: string, live: string, key: string, pairs: Pairs): string {
    const wanted = this.#recordedIn(recorded, key);
    if (recorded === live || wanted.length === 0) {
      for (const { value } of wanted) pairs.push([value, value]);
      return live;
    }
    const offered = this.values.find(live, key);
    const swaps: (Occurrence & { old: string })[] = [];
    let [recordedEnd, liveEnd, next] = [0, 0, 0];
    for (const { value: old, start } of wanted) {
      const expected = liveEnd + start - recordedEnd;
      const fits = (one: Occurrence): boolean => this.#canPair(old, one.value, pairs);
      while ((offered[next]?.start ?? liveEnd) < liveEnd) next++;
      const near = offered.slice(next, next + 50);
      let found = near.find((one) => one.start === expected && fits(one));
      if (!found && live.startsWith(old, expected)) found = { value: old, start: expected };
      // An edit or a mask has moved it.
      found ??= near.find(fits);
      if (!found) continue;
      pairs.push([old, found.value]);
      swaps.push({ ...found, old });
      [recordedEnd, liveEnd] = [start + old.length, found.start + found.value.length];
    }
    return replaceAt(live, swaps, (value, _, at) => swaps[at]?.old ?? value);
  }

  /** An id stands for one other id throughout a trial. A clock gives another value at each reading. */
  #canPair(old: string, live: string, pairs: Pairs): boolean {
    const entry = this.#recorded.get(old) as VolatileValue;
    if (!this.values.standsFor(live, entry)) return false;
    if (entry.origin === undefined) return true;
    if (this.#toLive.has(old) || this.#toRecorded.has(live)) return this.#toLive.get(old) === live;
    return pairs.every((pair) => pair[0] === pair[1] || (pair[0] === old) === (pair[1] === live));
  }

  /** Each prompt repeats the texts of the last one. */
  #recordedIn(text: string, key: string): Occurrence[] {
    if (text.length <= 3) return this.#finder.find(text, key);
    const found = this.#found.get(text) ?? this.#finder.find(text, key);
    this.#found.set(text, found);
    return found;
  }
}
