// Reads OTLP's JSON encoding, and the variations of it that exporters write.

import { isObject, type Json, type JsonObject, jsonEqual, parseEmbeddedJson } from "../../../platform/json.js";
import { countOf, type Field, objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { withGenAiNames } from "./ai-sdk.js";

export type Attributes = ReadonlyMap<string, Json>;

export interface SpanEvent {
  name: string;
  time: bigint;
  fields: JsonObject;
}

/** `aside` covers embeddings and the like, which capture doesn't count as model calls either. */
export type Kind = "model" | "tool" | "agent" | "aside" | "scorer" | "other";

/** What a function took and returned, as a tracing product logged it. */
export type Logged = { input: Json; output: Json };

export interface Span {
  id: string;
  parentId: string;
  name: string;
  /** Times are in nanoseconds, which a number can't hold exactly. */
  start: bigint;
  end: bigint;
  attributes: Map<string, Json>;
  events: SpanEvent[];
  /** This is `Type: message`, if the span's status is an error. */
  error: string | undefined;
  droppedAttributes: number;
  droppedEvents: number;
  /** This names the instrumentation that made the span. */
  scope?: string;
  /** A tracing product says this of the span, apart from its attributes. */
  kind?: Kind;
  logged?: Logged;
  /** The export says that these spans are below this one. */
  childIds?: string[];
  /** The product has logged the span's start, but no end, output or error. */
  isOpen?: boolean;
  /** This says why the span's trace is incomplete, as in "has not ended". */
  loss?: string;
}

export interface SpanGroup {
  id: string;
  /** The trace was first found in this file. */
  file: string;
  format: string;
  spans: Span[];
}

const ENVELOPES = ["resourceSpans", "resource_spans", "batches", "resourceLogs", "resourceMetrics"];

/** OpenInference writes this in place of content that it was told to hide. */
const HIDDEN = "__REDACTED__";

/** Tempo's newer API puts the export under `trace`, and Jaeger's under `result`. */
const exportOf = (value: Json): JsonObject => objectOf(objectOf(value).trace ?? objectOf(value).result ?? value);

/** Phoenix spells OTLP's fields as protobuf does, in snake case. Attributes' names are values, so they stay as they are. */
export function inCamelCase(value: Json): Json {
  if (Array.isArray(value)) return value.map(inCamelCase);
  if (!isObject(value)) return value;
  const camel = (key: string): string => key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [camel(key), inCamelCase(inner)]));
}

/** A collector writes metrics and empty envelopes to the same file. */
export function isOtlp(values: readonly Json[]): boolean {
  const isExport = (value: Json): boolean => ENVELOPES.some((key) => Array.isArray(exportOf(value)[key]));
  return values.some(isExport) && values.every((value) => isExport(value) || jsonEqual(value, {}));
}

/** Puts quotes around times written as bare numbers, whose last digits `JSON.parse` would lose. */
export function withExactTimes(text: string): string {
  return text.replace(/((?:imeUnixNano|ime_unix_nano)"\s*:\s*)(\d+)(?=\s*[,}])/g, '$1"$2"');
}

/** Groups spans into traces. A trace may be spread over files, and its messages may be log records. */
export function groupSpans(exports: readonly { file: string; value: Json }[]): SpanGroup[] {
  const traces = new Map<string, { file: string; spans: Map<string, Span> }>();
  for (const { file, value } of exports) {
    const { resourceSpans, resource_spans: snakeCase = null, batches } = exportOf(value);
    const given = objectsOf(resourceSpans ?? batches ?? inCamelCase(snakeCase))
      .flatMap((resource) => objectsOf(resource.scopeSpans ?? resource.instrumentationLibrarySpans))
      .flatMap((scope) => objectsOf(scope.spans).map((raw) => ({ raw, scope })));
    for (const { raw, scope } of given) {
      const trace = traces.get(idOf(raw.traceId)) ?? { file, spans: new Map<string, Span>() };
      traces.set(idOf(raw.traceId), trace);
      const span = readSpan(raw, `#${trace.spans.size}`);
      span.scope = stringOf(objectOf(scope.scope ?? scope.instrumentationLibrary).name);
      trace.spans.set(span.id, span);
    }
  }
  const batches = exports
    .flatMap(({ value }) => objectsOf(exportOf(value).resourceLogs))
    .flatMap((resource) => objectsOf(resource.scopeLogs))
    .map((scope) => objectsOf(scope.logRecords));
  // An exporter sends a batch again when it got no answer, and a record has no id to know it by.
  const records = [...new Map(batches.map((batch) => [JSON.stringify(batch), batch])).values()].flat();
  for (const record of records) {
    traces.get(idOf(record.traceId))?.spans.get(idOf(record.spanId))?.events.push(readEvent(record));
  }
  return [...traces].map(([id, { file, spans }]) => ({
    id,
    file,
    format: "otlp",
    spans: inOrder([...spans.values()]),
  }));
}

export const inOrder = (spans: Span[]): Span[] => spans.map(settleEvents).sort(byStart);

/** Ties are broken by what the spans hold, so that their order in a file never matters. */
export function byStart(a: Span, b: Span): number {
  return Number(a.start - b.start) || Number(b.end - a.end) || (a.id < b.id ? -1 : 1);
}

function readSpan(raw: JsonObject, spareId: string): Span {
  return spanOf({
    id: idOf(raw.spanId) || spareId,
    parentId: idOf(raw.parentSpanId),
    name: stringOf(raw.name),
    start: timeOf(raw.startTimeUnixNano),
    end: timeOf(raw.endTimeUnixNano),
    attributes: entriesOf(raw.attributes),
    events: objectsOf(raw.events).map(readEvent),
    status: objectOf(raw.status),
    droppedAttributes: numberOf(raw.droppedAttributesCount),
    droppedEvents: numberOf(raw.droppedEventsCount),
  });
}

type SpanFields = Pick<Span, "id" | "parentId" | "name" | "start" | "end"> &
  Partial<Omit<Span, "attributes">> & { attributes: [string, Json][]; status?: { code?: Field; message?: Field } };

/** Makes a span from the fields of any encoding. */
export function spanOf({ status = {}, events = [], ...fields }: SpanFields): Span {
  const attributes = withGenAiNames(new Map(withoutHidden(fields.attributes)));
  const exception = events.findLast(({ name }) => name === "exception")?.fields ?? {};
  const type = stringOf(exception["exception.type"] ?? attributes.get("error.type")) || "Error";
  const message = stringOf(exception["exception.message"]) || stringOf(status.message) || "the span's status is error";
  const hasFailed = numberOf(status.code) === 2 || /error$/i.test(stringOf(status.code));
  return {
    ...(attributes.get("anthropic.content.truncated") === true && {
      loss: "had its content cut. Raise `maxContentBytes`",
    }),
    ...fields,
    end: fields.end || fields.start,
    attributes,
    events,
    error: hasFailed ? `${type}: ${message}` : fields.error,
    droppedAttributes: fields.droppedAttributes ?? 0,
    droppedEvents: fields.droppedEvents ?? 0,
  };
}

/** Drops hidden values, and the whole prompt if any part of it is hidden. */
function withoutHidden(entries: [string, Json][]): [string, Json][] {
  const isPrompt = (key: string): boolean => key.startsWith("llm.input_messages.");
  const hidesPrompt = entries.some(([key, value]) => value === HIDDEN && isPrompt(key));
  return entries.filter(([key, value]) => value !== HIDDEN && !(hidesPrompt && isPrompt(key)));
}

/** Reads a span's event or a log record. */
function readEvent(raw: JsonObject): SpanEvent {
  const attributes = Object.fromEntries(entriesOf(raw.attributes));
  const body = raw.body === undefined ? attributes["gen_ai.event.content"] : decode(raw.body);
  return {
    name: stringOf(raw.name ?? raw.eventName) || stringOf(attributes["event.name"]),
    time: timeOf(raw.timeUnixNano) || timeOf(raw.observedTimeUnixNano),
    fields: { ...attributes, ...objectOf(typeof body === "string" ? parseEmbeddedJson(body) : body) },
  };
}

/** Sorts the events. A details event may carry content in place of the span's attributes, so it is copied there. */
function settleEvents(span: Span): Span {
  span.events.sort((a, b) => Number(a.time - b.time));
  for (const { name, fields } of span.events) {
    if (name !== "gen_ai.client.inference.operation.details") continue;
    for (const [key, value] of Object.entries(fields)) if (!span.attributes.has(key)) span.attributes.set(key, value);
  }
  return span;
}

export function entriesOf(pairs: Field): [string, Json][] {
  return objectsOf(pairs).map(({ key, value }) => [stringOf(key), decode(value)]);
}

function decode(value: Field): Json {
  if (!isObject(value)) return value ?? null;
  if (value.arrayValue) return objectsOf(objectOf(value.arrayValue).values).map(decode);
  if (value.kvlistValue) return Object.fromEntries(entriesOf(objectOf(value.kvlistValue).values));
  const { intValue: whole } = value;
  if (typeof whole === "string") return Number.isSafeInteger(Number(whole)) ? Number(whole) : whole;
  return value.stringValue ?? whole ?? value.doubleValue ?? value.boolValue ?? value.bytesValue ?? null;
}

/** The protocol asks for hex ids. Protobuf's own JSON has base64, which at an id's length always ends in `=`. */
export function idOf(given: Field): string {
  const id = stringOf(given);
  return id.endsWith("=") ? Buffer.from(id, "base64").toString("hex") : id.toLowerCase().replace(/^0x/, "");
}

function timeOf(given: Field): bigint {
  if (typeof given === "number") return Number.isFinite(given) ? BigInt(Math.round(given)) : 0n;
  return /^\d{1,20}$/.test(stringOf(given)) ? BigInt(stringOf(given)) : 0n;
}

/** Reads a count, even one that is written as text. */
export function numberOf(given: Field): number | undefined {
  return countOf(typeof given === "string" && given.trim() !== "" ? Number(given) : given);
}

export function milliseconds(nanoseconds: bigint): number {
  return Math.max(0, Math.round(Number(nanoseconds / 1000n) / 1000));
}

/** Returns the first of these attributes that is not empty. */
export function firstOf(attributes: Attributes, ...keys: string[]): Json | undefined {
  return keys.map((key) => attributes.get(key)).find((value) => value != null && value !== "");
}

/** Rebuilds a list that was flattened to `prefix.N.key`, in the order of N. */
export function indexed(attributes: Attributes, prefix: string): Map<number, Attributes> {
  const items = new Map<number, Map<string, Json>>();
  for (const [key, value] of attributes) {
    const [, index, rest = ""] = (key.startsWith(prefix) && /^\.(\d+)\.(.+)/.exec(key.slice(prefix.length))) || [];
    if (index !== undefined) items.set(Number(index), (items.get(Number(index)) ?? new Map()).set(rest, value));
  }
  return new Map([...items].sort(([a], [b]) => a - b));
}
