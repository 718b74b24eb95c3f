// Tells whether a later difference only repeats a value that changed earlier in the same case.
import { asText, type Json, jsonEqual } from "../../platform/json.js";
import { leavesOf } from "../asks.js";
import type { ValueChange } from "../diff-types.js";

/** A shorter text turns up inside others by chance. */
const LEAST_LENGTH = 3;
/** A large result has thousands of values, and each later change would be held against them all. */
const MAX_VALUES = 200;

const lastKey = (path: string): string | undefined => path.split(".").findLast((key) => !/^\d+$/.test(key));

function textsOf(value: Json | undefined): string[] {
  const leaves = [...leavesOf(value).values()].slice(0, MAX_VALUES);
  return leaves.flatMap((leaf) => (typeof leaf === "string" || typeof leaf === "number" ? asText(leaf) : []));
}

/** Whether the text holds the value as whole words, so that 100 is not found in 1000. */
function holds(text: string, value: string): boolean {
  const isWordAt = (at: number): boolean => /[\p{L}\p{N}]/u.test(text[at] ?? "");
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1))
    if (!isWordAt(at - 1) && !isWordAt(at + value.length)) return true;
  return false;
}

/** The values that one change brought in and took away. */
export class ChangedValues {
  readonly #changes: ValueChange[] = [];
  readonly #came = new Set<string>();
  readonly #went = new Set<string>();

  add(changes: readonly ValueChange[]): void {
    for (const change of changes) {
      if (this.#changes.length >= MAX_VALUES) return;
      this.#changes.push(change);
      const [old, now] = [new Set(textsOf(change.before)), new Set(textsOf(change.after))];
      for (const text of now) if (text.length >= LEAST_LENGTH && !old.has(text)) this.#came.add(text);
      for (const text of old) if (text.length >= LEAST_LENGTH && !now.has(text)) this.#went.add(text);
    }
  }

  isCarriedBy({ path, before, after }: ValueChange): boolean {
    const isSame = (one: ValueChange): boolean =>
      lastKey(one.path) === lastKey(path) && jsonEqual(one.before, before) && jsonEqual(one.after, after);
    return this.#changes.some(isSame) || this.isQuotedBy(textsOf(before).join("\n"), textsOf(after).join("\n"));
  }

  /** Whether the newer text gained a value that came, or went altogether with one that went. */
  isQuotedBy(old: string, now: string): boolean {
    if (now === "") return [...this.#went].some((value) => holds(old, value));
    return [...this.#came].some((value) => holds(now, value) && !holds(old, value));
  }
}
