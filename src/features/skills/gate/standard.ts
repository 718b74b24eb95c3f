// Works out what a check is held to, before any trial is paid for.
import { HarnessError } from "../../../platform/errors.js";
import { plural, truncate } from "../../../platform/text.js";
import { editOf } from "./branch.js";
import type { OpenRecord } from "./open.js";
import { keyOf, type RecordedCase, type SkillRecord } from "./record.js";
import { describeChangedSettings } from "./settings.js";

/** This is what a record would hold today, before any trial has run. */
export type Draft = Omit<SkillRecord, "cases" | "reason"> & { cases: Pick<RecordedCase, "name" | "digest">[] };

/** A check's design holds this, so that its verdict needs nothing but the saved run. */
export interface Standard {
  file: string;
  /** The record comes from the merge base with this ref. */
  base?: string;
  /** The branch recorded its own results, for this reason. */
  reason?: string;
  alpha: number;
  /** There is one for each of the run's cases. */
  cases: RecordedCase[];
  /** The branch removed these cases or changed these settings, and gave no reason. */
  unaccepted: string[];
  /** These flags differ from the record's settings. */
  overrides: string[];
  /** This patch shows what was edited. */
  edit: string;
}

export const DEFAULT_ALPHA = 0.05;

/** Under `--base` the merge base's record holds, so that a branch can't record its regression and pass. */
export async function standardOf(record: OpenRecord, today: Draft, alpha = DEFAULT_ALPHA): Promise<Standard> {
  const { file, atBase, branch } = record;
  const own = (record.own ?? atBase) as SkillRecord;
  const ownCases = requireSameCases(own, today, file);
  const reason = atBase && own.reason !== atBase.reason ? own.reason : undefined;
  const held = reason === undefined ? (atBase ?? own) : own;
  const heldCases = new Map(held.cases.map((one) => [keyOf(one), one]));
  const removed = held.cases.filter((one) => !ownCases.has(keyOf(one)));
  return {
    file,
    base: held === atBase ? branch?.ref : undefined,
    reason,
    alpha,
    cases: today.cases.map((one) => (heldCases.get(keyOf(one)) ?? ownCases.get(keyOf(one))) as RecordedCase),
    unaccepted: [
      ...removed.map(({ name }) => `removed or changed: ${truncate(name, 200)}`),
      ...describeChangedSettings(held.settings, own.settings),
    ],
    overrides: describeChangedSettings(own.settings, today.settings),
    edit: branch ? await editOf(branch, today) : descriptionEdit(held, today),
  };
}

function requireSameCases(record: SkillRecord, today: Draft, file: string): Map<string, RecordedCase> {
  const recorded = new Map(record.cases.map((one) => [keyOf(one), one]));
  const keys = new Set(today.cases.map(keyOf));
  const odd = [
    ...today.cases.filter((one) => !recorded.has(keyOf(one))),
    ...record.cases.filter((one) => !keys.has(keyOf(one))),
  ];
  const [first, ...rest] = new Set(odd.map(({ name }) => name));
  if (first === undefined) return recorded;
  const more = rest.length > 0 ? ` and ${plural(rest.length, "other")}` : "";
  throw new HarnessError(
    `the ${today.kind === "ab" ? "tasks" : "prompts"} differ from those in ${file}, in '${truncate(first, 80)}'${more}. ` +
      "Run the command with --record, and commit the record.",
  );
}

function descriptionEdit({ description: before = "" }: SkillRecord, { description: now = "" }: Draft): string {
  const marked = (mark: string, text: string): string => `description: ${text}`.replace(/^/gm, mark);
  return before === now ? "" : `${marked("-", before)}\n${marked("+", now)}`;
}
