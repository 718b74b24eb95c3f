// Sums up how the writes of one `record` varied, and tells whether a later value lies within that.
import { allowedValues, type Noise, type VariedField, type VariedWrite } from "../core/baseline.js";
import { isToolName, matchesRequest } from "../core/network.js";
import type { Trace } from "../core/trace.js";
import { groupBy } from "../platform/group-by.js";
import { fingerprint, type Json } from "../platform/json.js";
import { sum } from "../stats/index.js";
import { comparable } from "./behaviour.js";
import { isFreeText, readRulesOf, swappedKinds, type Writes, writesOf } from "./writes.js";

/** This key says that writes came in several orders. No tool or endpoint has such a name. */
export const WRITE_ORDER = "the order of writes";

/** A field that had this many values is expected to take others too. */
const MANY_VALUES = 3;

/** Returns the writes that were not alike in all of these finished trials. */
export function summarizeWrites(
  traces: readonly Trace[],
  ignore: readonly string[],
  allowances: readonly string[] | undefined,
): Record<string, VariedWrite> {
  const rules = readRulesOf([], traces, allowedValues(allowances, "reads"));
  const trials = traces.map((trace) => writesOf(comparable(trace, ignore), rules));
  const varied: [string, VariedWrite][] = [];
  for (const [key, made] of groupBy(
    trials.flatMap((writes) => [...writes]),
    ([key]) => key,
  )) {
    const isOptional = made.length < trials.length;
    const paths = [...new Set(made.flatMap(([, { fields }]) => [...fields.keys()]))].sort();
    const fields = paths.flatMap((path) => {
      const values = made.map(([, write]) => write.fields.get(path));
      // The stored trace may lack a write that came and went, so all its fields are kept.
      return isOptional || new Set(values.map(hashOf)).size > 1 ? [[path, summarizeField(values)] as const] : [];
    });
    if (isOptional || fields.length > 0)
      varied.push([key, { ...(isOptional && { made: made.length }), fields: Object.fromEntries(fields) }]);
  }
  if (trials.some((one) => trials.some((other) => swappedKinds(one, other))))
    varied.push([WRITE_ORDER, { fields: {} }]);
  return Object.fromEntries(varied.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A field that is missing has a fingerprint too. */
export function hashOf(value: Json | undefined): string {
  return fingerprint(value === undefined ? [] : [value]);
}

function summarizeField(seen: readonly (Json | undefined)[]): VariedField {
  const values = [...new Set(seen.map(hashOf))].sort();
  const numbers = seen.filter((value) => typeof value === "number");
  if (numbers.length > 0) return { values, range: [Math.min(...numbers), Math.max(...numbers)] };
  const isOpen = seen.some(isFreeText) || values.length >= MANY_VALUES || values.length === Math.max(2, seen.length);
  return isOpen ? {} : { values };
}

/** A number may lie in the recorded range or, if it had many values, as far outside that as it is wide. */
export function isWithinNoise(field: VariedField | undefined, value: Json | undefined): boolean {
  if (!field?.values) return field !== undefined;
  if (field.values.includes(hashOf(value))) return true;
  if (!field.range || typeof value !== "number") return false;
  const [least, most] = field.range;
  const margin = field.values.length < MANY_VALUES ? 0 : most - least;
  return value >= least - margin && value <= most + margin;
}

const kindOf = (key: string): string => key.replace(/ #\d+$/, "");

/** Noise that was recorded before `reads` listed an action still has it as a write. */
export function withoutReads(varied: Noise["varied_writes"], reads: readonly string[]): Map<string, VariedWrite> {
  const isRead = (kind: string): boolean => {
    const [method = "", address] = kind.split(" ");
    const fits = (pattern: string): boolean =>
      address !== undefined && !isToolName(pattern) && matchesRequest(pattern, { method, url: `https://${address}` });
    return reads.some((pattern) => pattern === kind || fits(pattern));
  };
  return new Map(Object.entries(varied ?? {}).filter(([key]) => !isRead(kindOf(key))));
}

/**
 * An older file says that arguments or paths varied, but not which. The newer side's noise stands in, where the stored
 * `writes` lie within it. Numbers are left out, since a wrong amount in one trial would widen its own range.
 */
export function borrowedNoise(
  { varied: parts, paths }: Noise,
  writes: Writes,
  newer: ReadonlyMap<string, VariedWrite>,
): Map<string, VariedWrite> {
  const borrowed = new Map<string, VariedWrite>();
  for (const [key, { fields }] of parts.includes("arguments") ? newer : []) {
    const stored = writes.get(key)?.fields;
    const fitting = Object.entries(fields).filter(
      ([path, field]) => !field.range && (!stored || isWithinNoise(field, stored.get(path))),
    );
    if (stored || paths.some(({ tools }) => tools.includes(key)))
      borrowed.set(key, { fields: Object.fromEntries(fitting) });
  }
  for (const tool of new Set(paths.flatMap(({ tools }) => tools))) {
    const making = paths.filter(({ tools }) => tools.includes(tool));
    if (making.length === paths.length || !(writes.has(tool) || newer.has(tool))) continue;
    const fields = borrowed.get(tool)?.fields ?? {};
    borrowed.set(tool, { made: sum(making.map(({ trials }) => trials)), fields });
  }
  return borrowed;
}
