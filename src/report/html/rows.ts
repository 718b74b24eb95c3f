import type { AlignedStep, TextChange, TraceDiff, ValueChange } from "../../compare/diff-types.js";
import { isComparedRequest } from "../../compare/requests.js";
import { diffText } from "../../compare/text-diff.js";
import type { Trace } from "../../core/trace.js";
import type { Json } from "../../platform/json.js";
import { stringifyJson } from "../../platform/long-numbers.js";
import { withoutIgnored } from "../../redact/field-paths.js";
import type { Steps } from "./steps.js";
import type { RowView } from "./view-types.js";

export type Side = { trace: Trace; steps: Steps };
type KeyedRow = Omit<RowView, "before" | "after"> & { before?: string; after?: string };

/** The rows of a trace that has no baseline. */
export function singleRows(steps: Steps): RowView[] {
  return Array.from(steps, (_, after) => ({ status: "same", label: "", after, changes: [] }));
}

/** After a replay miss, a fault or a crash, the steps that are missing were never reached. */
export function asCutShort(rows: RowView[], steps: Steps): RowView[] {
  const output = [...steps.keys()].indexOf("output");
  return rows.map((row) =>
    row.after === undefined || row.after === output
      ? { ...row, status: "same", label: "not reached", changes: [] }
      : row,
  );
}

/** Where an action changed, the changes to prompts and replies are minor, so that they don't bury it. */
export function withActionsFirst(rows: RowView[], steps: Steps): RowView[] {
  const kinds = Array.from(steps.values(), ({ kind }) => kind);
  const isAction = ({ after, label }: RowView): boolean =>
    after === undefined ? /^(step|request) /.test(label) : /^(tool|request|file)$/.test(kinds[after] ?? "");
  if (!rows.some((row) => row.status !== "same" && isAction(row))) return rows;
  const output = [...steps.keys()].indexOf("output");
  const isMinor = (row: RowView): boolean => row.status === "changed" && !isAction(row) && row.after !== output;
  return rows.map((row) => (isMinor(row) ? { minor: true, ...row } : row));
}

/** Every step of both traces once, in the newer one's order, with each difference on the row that it belongs to. */
export function alignedRows(before: Side, after: Side, diff: TraceDiff, ignore: readonly string[]): RowView[] {
  const [beforeKey, afterKey] = [comparedKeys(before.trace, ignore), comparedKeys(after.trace, ignore)];
  const calls = diff.steps.map(
    (step): KeyedRow => ({
      status: step.status,
      label:
        step.status === "moved" && step.kind === "tool"
          ? `${step.label}, was tool call ${(step.before ?? 0) + 1}`
          : step.label,
      before: beforeKey[step.kind][step.before ?? -1],
      after: afterKey[step.kind][step.after ?? -1],
      // An added or removed tool call or request is shown whole.
      changes: [
        ...(step.kind !== "llm" && (step.status === "added" || step.status === "removed")
          ? []
          : step.values.map(asChange)),
        ...step.texts,
      ],
    }),
  );
  const [beforePlace, afterPlace] = [placesOf(before.steps), placesOf(after.steps)];
  const changes = otherChanges(diff, (key) => before.steps.has(key) || after.steps.has(key));
  const aligned = { before: new Set(calls.map((row) => row.before)), after: new Set(calls.map((row) => row.after)) };
  const isCall = (key: string): boolean => /^(llm|tool|http) \d+$/.test(key);

  const otherRow = (key: string): KeyedRow => {
    const old = before.steps.has(key) && !aligned.before.has(key) ? key : undefined;
    const now = after.steps.has(key) && !aligned.after.has(key) ? key : undefined;
    if (isCall(key)) return { status: "same", label: "not compared", before: old, after: now, changes: [] };
    const found = old && now ? (changes.get(key) ?? []) : [];
    const status = !old ? "added" : !now ? "removed" : found.length > 0 ? "changed" : "same";
    return { status, label: "", before: old, after: now, changes: found };
  };
  const others = [...after.steps.keys()].filter((key) => !aligned.after.has(key)).map(otherRow);
  const placed = new Set(others.map((row) => row.before));
  const gone = [...before.steps.keys()].filter((key) => !aligned.before.has(key) && !placed.has(key)).map(otherRow);

  const toView = (row: KeyedRow): RowView => ({
    ...row,
    before: beforePlace.get(row.before),
    after: afterPlace.get(row.after),
  });
  // The input comes even before a first call that was removed.
  const opening = others.splice(0, others.findIndex((row) => row.after === "input") + 1);
  const rows = interleave([...opening, ...calls].map(toView), others.map(toView), "after");
  return interleave(rows, gone.map(toView), "before");
}

/** Puts each extra row just ahead of the first row that follows it on one side. Both lists are in order. */
function interleave(rows: RowView[], extras: RowView[], side: "before" | "after"): RowView[] {
  const merged: RowView[] = [];
  let next = 0;
  for (const [at, row] of rows.entries()) {
    // A removed step has no place on the newer side, and must still follow the start of its own turn.
    const isRemoved = side === "after" && row.after === undefined;
    const own = row.status === "moved" && side === "before" ? -1 : (row[side] ?? -1);
    let following = at;
    while (isRemoved && extras[next] && rows[following] && rows[following]?.after === undefined) following++;
    const isDue = ({ before = Number.POSITIVE_INFINITY, after = 0 }: RowView): boolean =>
      isRemoved && before < (row.before ?? -1) && after < (rows[following]?.after ?? Number.POSITIVE_INFINITY);
    while (next < extras.length && ((extras[next]?.[side] ?? 0) < own || isDue(extras[next] as RowView)))
      merged.push(extras[next++] as RowView);
    merged.push(row);
  }
  return [...merged, ...extras.slice(next)];
}

function placesOf(steps: Steps): Map<string | undefined, number> {
  return new Map([...steps.keys()].map((key, place) => [key, place]));
}

/** The diff counts only the calls that `ignore` leaves, and the requests that are compared. */
function comparedKeys(trace: Trace, ignore: readonly string[]): Record<AlignedStep["kind"], string[]> {
  const kept = withoutIgnored(trace, ignore);
  const keys = (kind: string, calls: readonly unknown[] = []): string[] =>
    calls.flatMap((call, at) => (call === null ? [] : `${kind} ${at}`));
  const requests = kept.http_calls?.map((call) => (call && isComparedRequest(call) ? call : null));
  return { llm: keys("llm", kept.llm_calls), tool: keys("tool", kept.tool_calls), http: keys("http", requests) };
}

/** The differences that belong to no call, by their step's key. What has no step of its own goes with the output. */
function otherChanges(diff: TraceDiff, isStep: (key: string) => boolean): Map<string, TextChange[]> {
  const changes = new Map<string, TextChange[]>();
  const add = (key: string, change: TextChange): void => {
    const home = isStep(key) ? key : "output";
    changes.set(home, [...(changes.get(home) ?? []), change]);
  };
  if (diff.input) add("input", { label: "input", diff: diff.input });
  if (diff.output) add("output", { label: "output", diff: diff.output });
  for (const value of diff.values) {
    const file = /^coding\.changes\.(.+)$/s.exec(value.path)?.[1];
    add(file ? `patch of ${file}` : value.path.startsWith("coding.") ? "agent" : "output", asChange(value));
  }
  for (const { label, diff: text } of diff.inputs ?? []) add("agent", { label, diff: text });
  for (const text of diff.texts ?? []) add(text.label, text);
  return changes;
}

function asChange({ path, before, after, spelled, diff }: ValueChange): TextChange {
  const show = (value: Json | undefined): string => stringifyJson(value, 2) ?? "";
  return { label: path, diff: diff ?? diffText(spelled?.before ?? show(before), spelled?.after ?? show(after)) };
}
