import { groupBy } from "../../../platform/group-by.js";
import { isObject, type Json, type JsonObject } from "../../../platform/json.js";
import { inOrder, type SpanGroup } from "../otlp/spans.js";
import { braintrust } from "./braintrust.js";
import { flatSpans, phoenix } from "./flat-spans.js";
import type { ExportFormat } from "./format.js";
import { jaeger } from "./jaeger.js";
import { langfuse } from "./langfuse.js";
import { langsmith } from "./langsmith.js";

/** Flat spans come last, since the records of other formats have a span id and a trace id too. */
const FORMATS = [langfuse, langsmith, braintrust, jaeger, phoenix, flatSpans];

/** APIs and scripts wrap their records, as in a list of pages that are each `{ data: [...] }`. */
const DEEPEST_WRAPPER = 4;

export type ExportRecord = { format: ExportFormat; record: JsonObject };

function recognise(value: Json): ExportRecord | undefined {
  const format = isObject(value) && FORMATS.find(({ recognises }) => recognises(value));
  return format ? { format, record: value } : undefined;
}

/** Finds a file's records. An item among them that is none may be a damaged span, so `onStray` gets its number. */
export function findRecords(value: Json, onStray: (number: number) => void, depth = 0): ExportRecord[] {
  if (typeof value !== "object" || value === null || depth > DEEPEST_WRAPPER) return [];
  const items = Object.values(value);
  const found = items.map(recognise);
  const isListOfRecords = Array.isArray(value) && found.some(Boolean);
  return items.flatMap((item, at) => {
    const records = found[at] ? [found[at]] : findRecords(item, onStray, depth + 1);
    if (records.length === 0 && isListOfRecords) onStray(at + 1);
    return records;
  });
}

/** Groups records into traces. Pages of an export may overlap, so a span that comes twice counts once. */
export function groupRecords(records: readonly (ExportRecord & { file: string })[]): SpanGroup[] {
  const all = records.flatMap(({ format, record, file }) =>
    format.spansOf(record).map((one) => ({ ...one, format, file })),
  );
  return [...groupBy(all, ({ format, traceId }) => `${format.name} ${traceId}`).values()].flatMap((group) => {
    const [{ format, traceId: id, file }] = group;
    const given = inOrder([...new Map(group.map(({ span }) => [span.id, span])).values()]);
    // An export lists spans in any order, so without times the order of the calls would be a guess.
    for (const span of given) if (span.start === 0n) span.loss ??= "has no start time, as a number or in ISO 8601";
    const spans = format.finish ? inOrder(format.finish(given)) : given;
    return spans.length > 0 ? [{ id, file, format: format.name, spans }] : [];
  });
}
