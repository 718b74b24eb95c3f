import type { Json } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { truncate } from "../platform/text.js";
import type { AlignedStep, TextDiff, ValueChange } from "./diff-types.js";

const INVISIBLE = /(?![ \t])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
const NAMED: Record<string, string> = { "\r": "\\r", "\u001b": "\\e" };

export const BOUNDED_NOTE = "Too large to compare in full: this diff is cut short or coarser than it could be.";

function spell(character: string): string {
  return NAMED[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`;
}

export function spellInvisible(text: string): string {
  return text.replace(INVISIBLE, spell);
}

/** This is used for texts that differ only in how the same letters are encoded. */
export function spellNonAscii(text: string): string {
  return text.replace(/[^ -~\t]/gu, spell);
}

/** A value as one line of JSON, at most `limit` long. */
export function previewValue(value: Json, limit: number): string {
  return spellInvisible(truncate(stringifyJson(value), limit));
}

/** Both sides of a change on one line each. Long values are cut so that the place where they first differ is kept. */
export function previewSides({ before, after, spelled }: ValueChange, limit: number): [string, string] {
  const [old, now] = [spelled?.before ?? stringifyJson(before) ?? "", spelled?.after ?? stringifyJson(after) ?? ""];
  let shared = 0;
  while (shared < old.length && old[shared] === now[shared]) shared++;
  const start = Math.max(old.length, now.length) > limit && shared > limit / 2 ? shared - Math.floor(limit / 4) : 0;
  const [left, right] = [old, now].map((text) =>
    truncate(start > 0 ? `…${text.slice(start, start + limit).toWellFormed()}` : text, limit),
  ) as [string, string];
  const show = left.normalize("NFKC") === right.normalize("NFKC") ? spellNonAscii : spellInvisible;
  return [show(left), show(right)];
}

/** `79.99 → 7999`, `added: 1` or `removed (was 1)`. */
export function describeValueChange(change: ValueChange, limit = 48): string {
  const [before, after] = previewSides(change, limit);
  if (change.before === undefined) return `added: ${after}`;
  return change.after === undefined ? `removed (was ${before})` : `${before} → ${after}`;
}

/** `POST pay.example.com/refunds: amount 70.5 → 7050`. Without a change, the whole request was added, removed or moved. */
export function describeRequestChange(name: string, change: ValueChange | AlignedStep["status"]): string {
  const request = spellInvisible(truncate(name, 120));
  if (typeof change === "string") return `${request}: ${change === "removed" ? "no longer sent" : `request ${change}`}`;
  // A field of the body goes by its own name, unless a part of the request has that name too.
  const path = name.startsWith("MCP ") ? change.path.replace(/^query\./, "") : change.path;
  const field = path.replace(/^body\.(?!(?:method|address|query|body|status|error)(?:\.|$))/, "");
  return `${request}: ${spellInvisible(truncate(field, 80))} ${describeValueChange(change, field === "address" ? 80 : 48)}`;
}

/** `system prompt, line 3`, or `message 4 (user) added` where the whole text is new. */
export function locateTextChange(label: string, diff: TextDiff): string {
  const [hunk] = diff.hunks;
  if (!hunk) return label;
  if (hunk.lines.every((line) => line.kind === "added")) return `${label} added`;
  if (hunk.lines.every((line) => line.kind === "removed")) return `${label} removed`;
  return `${label}, line ${hunk.after_line + hunk.lines.findIndex((line) => line.kind !== "same")}`;
}
