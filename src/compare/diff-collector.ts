import { canonicalJson, type Json, jsonEqual } from "../platform/json.js";
import type { Hunk, TextChange, TextDiff, ValueChange } from "./diff-types.js";
import { diffValues } from "./diff-values.js";
import { diffAsText, diffText } from "./text-diff.js";

/** These limits hold for each kind of text separately, so that the earliest change of every kind is always detailed. */
const MAX_TEXTS = 300;
const MAX_CHARACTERS = 10_000_000;
/** No more differences than this are listed for one value. */
const MAX_VALUE_CHANGES = 100;
const SHORT_TEXT = 60;

/** Makes the detailed diffs of one pair of traces. It knows which were shown already, and when there are enough. */
export class DiffCollector {
  /** True once a limit has made it leave some detail out. */
  bounded = false;
  /** The row being detailed. Rows are visited more than once, and only an earlier one can have shown a change. */
  place = -1;
  readonly #spent = new Map<string, { texts: number; characters: number }>();
  readonly #known = new Set<string>();
  /** The earliest row that showed each hunk. */
  readonly #shown = new Map<string, number>();

  /** Returns true the first time that it is asked about a key. */
  isFirstTime(key: string): boolean {
    return this.#known.size < this.#known.add(key).size;
  }

  /** Diffs two values even if the limits have been reached. */
  unlimited(before: Json, after: Json): TextDiff | undefined {
    if (jsonEqual(before, after)) return undefined;
    const diff = diffAsText(before, after);
    this.#unseen(diff);
    return diff;
  }

  /** `once` leaves out the hunks that an earlier text showed, since prompts quote each other and the input. */
  text(label: string, before: Json, after: Json, { once = false } = {}): TextChange[] {
    if (jsonEqual(before, after) || !this.#isWithinLimits(label.split(" ", 1)[0] as string, before, after)) return [];
    const diff = diffAsText(before, after);
    const unseen = this.#unseen(diff);
    if (!once) return [{ label, diff }];
    return unseen.length > 0 ? [{ label, diff: { ...diff, hunks: unseen } }] : [];
  }

  values(path: string, before: Json | undefined, after: Json | undefined): ValueChange[] {
    const changes = diffValues(path, before, after);
    if (changes.length > MAX_VALUE_CHANGES) this.bounded = true;
    return changes.slice(0, MAX_VALUE_CHANGES).map((change) => {
      const { before: old, after: now } = change;
      if (typeof old !== "string" || typeof now !== "string") return change;
      const isLong = [old, now].some((text) => text.length > SHORT_TEXT || text.includes("\n"));
      if (!isLong || !this.#isWithinLimits("value", old, now)) return change;
      const diff = diffText(old, now);
      this.#unseen(diff);
      return { ...change, diff };
    });
  }

  #isWithinLimits(kind: string, before: Json, after: Json): boolean {
    const spent = this.#spent.get(kind) ?? { texts: 0, characters: 0 };
    this.#spent.set(kind, spent);
    if (spent.texts++ >= MAX_TEXTS || spent.characters > MAX_CHARACTERS) {
      this.bounded = true;
      return false;
    }
    for (const side of [before, after])
      spent.characters += (typeof side === "string" ? side : canonicalJson(side)).length;
    return true;
  }

  #unseen(diff: TextDiff): Hunk[] {
    const keys = diff.hunks.map((hunk) => JSON.stringify(hunk.lines.filter((line) => line.kind !== "same")));
    const isUnseen = keys.map((key) => (this.#shown.get(key) ?? Number.POSITIVE_INFINITY) > this.place);
    for (const [at, key] of keys.entries()) if (isUnseen[at]) this.#shown.set(key, this.place);
    return diff.hunks.filter((_, at) => isUnseen[at]);
  }
}
