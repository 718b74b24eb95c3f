// A file of the history holds one run's entries or, once they are old, the sum of many files. It never changes.
import * as v from "valibot";
import { FORMAT_VERSION } from "../../core/baseline.js";
import { HISTORY_ENTRY, type HistoryEntry } from "../../core/evidence.js";
import { HarnessError } from "../../platform/errors.js";
import { isObject } from "../../platform/json.js";
import { listOf, tableOf, wholeNumber } from "../../platform/schema.js";
import { parseStored, validateStored } from "../stored-json.js";

/** Entries by the key of their case, and then by that of the recording that they were compared with. */
export type Histories = Map<string, Map<string, HistoryEntry[]>>;

export const HISTORY_FILE = v.object({
  format_version: wholeNumber(FORMAT_VERSION, FORMAT_VERSION),
  cases: v.pipe(
    tableOf(tableOf(listOf(HISTORY_ENTRY))),
    v.description(
      "By the fingerprint of a case's name, assertions, prompts, tools and model, and then by that of its baseline's counts.",
    ),
  ),
});

/** The keys are sorted, so that machines which sum up the same files write the same one. */
export function encodeHistory(histories: Histories): string {
  const sorted = <Value>(map: Map<string, Value>): [string, Value][] => [...map].sort(([a], [b]) => (a < b ? -1 : 1));
  const lines = sorted(histories).map(
    ([key, filed]) => `${JSON.stringify(key)}:${JSON.stringify(Object.fromEntries(sorted(filed)))}`,
  );
  return `{"format_version":${FORMAT_VERSION},"cases":{\n${lines.join(",\n")}\n}}\n`;
}

/** With `keys`, the other cases are not checked, which is most of the time that reading takes. */
export function decodeHistory(text: string, label: string, keys?: ReadonlySet<string>): Histories {
  return parseStored(text, { label, advice: "Its trials are left out." }, (json) => {
    if (!isObject(json.cases)) throw new HarnessError("it has no cases");
    const cases = Object.fromEntries(Object.entries(json.cases).filter(([key]) => keys?.has(key) ?? true));
    const valid = Object.entries(validateStored(HISTORY_FILE, { ...json, cases }).cases);
    return new Map(valid.map(([key, filed]) => [key, new Map(Object.entries(filed))]));
  });
}
