// Spells out what the one line of a changed action had to leave out.
import { leavesOf } from "../compare/asks.js";
import type { ValueChange } from "../compare/diff-types.js";
import { describeValueChange, spellInvisible } from "../compare/diff-wording.js";
import type { ActionCase } from "../compare/review/types.js";
import { plural } from "../platform/text.js";

const MAX_VALUES = 8;
const VALUE_LENGTH = 200;
const WHOLE_VALUE_LENGTH = 2000;

const isCut = (text: string): boolean => /…|\d+ more/.test(text);

const valueLine = (value: ValueChange, limit: number): string =>
  `${spellInvisible(value.path)} ${describeValueChange(value, limit)}`;

/** The first values, where the case's one line had to cut them short. */
export function valueLines({ text, values }: ActionCase): string[] {
  if (!isCut(text)) return [];
  const lines = values.slice(0, MAX_VALUES).map((value) => valueLine(value, VALUE_LENGTH));
  return values.length > MAX_VALUES ? [...lines, `… ${plural(values.length - MAX_VALUES, "more value")}`] : lines;
}

/** The later writes that are folded under the change. Accepting it accepts them too. */
export function laterWriteLines({ follows }: ActionCase): string[] {
  return follows.flatMap(({ text, written }) => (written ? `And so: ${text}` : []));
}

/** Every value of the change and of the writes that follow from it, for a reviewer who is about to accept them. */
export function wholeLines({ text, values, follows }: ActionCase): string[] {
  const linesOf = (line: string, changes: readonly ValueChange[]): string[] =>
    isCut(line) ? changes.flatMap(fieldsOf).map((value) => valueLine(value, WHOLE_VALUE_LENGTH)) : [];
  return [
    ...linesOf(text, values),
    ...follows.flatMap(({ text, written }) => (written ? [`And so: ${text}`, ...linesOf(text, written)] : [])),
  ];
}

/** A call that came or went has all its arguments in one value. */
function fieldsOf(change: ValueChange): ValueChange[] {
  const { path, before, after } = change;
  if (before !== undefined && after !== undefined) return [change];
  const side = before === undefined ? "after" : "before";
  return Array.from(leavesOf(change[side], path), ([path, value]) => ({ path, [side]: value }));
}
