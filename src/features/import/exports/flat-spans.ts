// Reads OpenTelemetry spans with no envelope, as SDKs print them, as scripts save them and as Phoenix exports them.

import { isObject, type Json, type JsonObject } from "../../../platform/json.js";
import { type Field, objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { entriesOf, idOf, inCamelCase, numberOf, spanOf } from "../otlp/spans.js";
import { nanosecondsOf, whole } from "./fields.js";
import type { ExportedSpan, ExportFormat } from "./format.js";

/** These attributes hold data, whose own keys are no part of an attribute's name. */
const HOLDS_DATA =
  /^(metadata|(in|out)put\.value|gen_ai\.((in|out)put\.messages|system_instructions|tool\.call\.(arguments|result))|llm\.invocation_parameters|gcp\.vertex\.agent\.\w+)$|\.(arguments|content)$/;

/** Phoenix nests the names of attributes, wholly or in part, and makes lists of those that are numbered. */
function flattened([key, value]: [string, Json]): [string, Json][] {
  const isNested = isObject(value) || (Array.isArray(value) && value.length > 0 && value.every(isObject));
  if (!isNested || HOLDS_DATA.test(key)) return value === null ? [] : [[key, value]];
  return Object.entries(value).flatMap(([part, inner]) => flattened([`${key}.${part}`, inner as Json]));
}

const attributesOf = (given: Field): [string, Json][] =>
  Array.isArray(given) ? entriesOf(inCamelCase(given)) : Object.entries(objectOf(given)).flatMap(flattened);

function idsOf(raw: JsonObject): { traceId: string; id: string } {
  const context = { ...raw, ...objectOf(raw.context ?? raw.spanContext ?? raw._spanContext) };
  return {
    traceId: idOf(context.trace_id ?? context.traceId ?? raw["context.trace_id"]),
    id: idOf(context.span_id ?? context.spanId ?? raw["context.span_id"] ?? raw.id),
  };
}

const startOf = (raw: JsonObject): Field =>
  raw.start_time ?? raw.startTime ?? raw.startTimeUnixNano ?? raw.start_time_unix_nano ?? raw.timestamp;

/** Zipkin's spans have these ids too, but keep their attributes in `tags`. */
function isSpan(raw: JsonObject): boolean {
  if (typeof raw.name !== "string" || startOf(raw) === undefined || isObject(raw.tags)) return false;
  const { traceId, id } = idsOf(raw);
  return traceId !== "" && id !== "";
}

function spansOf(raw: JsonObject): ExportedSpan[] {
  const { traceId, id } = idsOf(raw);
  const status = objectOf(raw.status);
  const start = nanosecondsOf(startOf(raw));
  const end = nanosecondsOf(raw.end_time ?? raw.endTime ?? raw.endTimeUnixNano ?? raw.end_time_unix_nano);
  // A data frame has a column for each attribute.
  const columns = Object.entries(raw).flatMap(([key, value]) =>
    key.startsWith("attributes.") ? flattened([key.slice("attributes.".length), value]) : [],
  );
  const stated = stringOf(raw.span_kind);
  const isOpenInference = /^(LLM|TOOL|AGENT|CHAIN|EMBEDDING|RERANKER|RETRIEVER)$/.test(stated);
  const parent = raw.parent_id ?? raw.parent_span_id ?? raw.parentId ?? raw.parentSpanId;
  const span = spanOf({
    id,
    parentId: idOf(parent ?? objectOf(raw.parentSpanContext).spanId),
    name: stringOf(raw.name),
    scope: stringOf(objectOf(raw.scope ?? raw.instrumentationScope ?? raw.instrumentation_scope).name),
    start,
    // Node's console exporter gives a duration in microseconds.
    end: end || start + whole((numberOf(raw.duration) ?? 0) * 1000),
    attributes: [
      ...(isOpenInference ? [["openinference.span.kind", stated] as [string, Json]] : []),
      ...columns,
      ...attributesOf(raw.attributes),
    ],
    events: objectsOf(raw.events ?? raw.span_events).map((event) => ({
      name: stringOf(event.name ?? event.event_name),
      time: nanosecondsOf(event.timestamp ?? event.time ?? event.timeUnixNano),
      fields: { ...Object.fromEntries(attributesOf(event.attributes)), ...objectOf(event.body) },
    })),
    status: {
      code: raw.status_code ?? status.code ?? status.status_code ?? raw.status,
      message: raw.status_message ?? status.message ?? status.description,
    },
    droppedAttributes: numberOf(raw.droppedAttributesCount ?? raw.dropped_attributes_count),
    droppedEvents: numberOf(raw.droppedEventsCount ?? raw.dropped_events_count),
  });
  return [{ traceId, span }];
}

export const phoenix: ExportFormat = {
  name: "phoenix",
  recognises: (raw) => "span_kind" in raw && "status_code" in raw && isSpan(raw),
  spansOf,
};

export const flatSpans: ExportFormat = { name: "otel", recognises: isSpan, spansOf };
