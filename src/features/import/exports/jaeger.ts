// Reads the JSON of Jaeger's UI and of its query API. Times are in microseconds.

import type { Json } from "../../../platform/json.js";
import { type Field, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { numberOf, spanOf } from "../otlp/spans.js";
import { whole } from "./fields.js";
import type { ExportFormat } from "./format.js";

const entriesOf = (tags: Field): [string, Json][] =>
  objectsOf(tags).map(({ key, value = null }) => [stringOf(key), value]);

const nanoseconds = (microseconds: Field): bigint => whole(numberOf(microseconds) ?? 0) * 1000n;

export const jaeger: ExportFormat = {
  name: "jaeger",
  recognises: (trace) => typeof trace.traceID === "string" && Array.isArray(trace.spans),
  spansOf: (trace) =>
    objectsOf(trace.spans).map((raw, at) => {
      const attributes = entriesOf(raw.tags);
      const tags = Object.fromEntries(attributes);
      // A link to another span is a reference too, of the type FOLLOWS_FROM.
      const parent = objectsOf(raw.references).find(({ refType }) => refType === "CHILD_OF");
      const start = nanoseconds(raw.startTime);
      const span = spanOf({
        id: stringOf(raw.spanID) || `#${at}`,
        parentId: stringOf(parent?.spanID ?? raw.parentSpanID),
        name: stringOf(raw.operationName),
        scope: stringOf(tags["otel.scope.name"] ?? tags["otel.library.name"]),
        start,
        end: start + nanoseconds(raw.duration),
        attributes,
        events: objectsOf(raw.logs).map(({ timestamp, fields: given }) => {
          const fields = Object.fromEntries(entriesOf(given));
          return { name: stringOf(fields.event), time: nanoseconds(timestamp), fields };
        }),
        status: {
          code: tags.error === true || tags.error === "true" ? "error" : tags["otel.status_code"],
          message: tags["otel.status_description"],
        },
        droppedAttributes: numberOf(tags["otel.dropped_attributes_count"]),
        droppedEvents: numberOf(tags["otel.dropped_events_count"]),
      });
      return { traceId: stringOf(trace.traceID), span };
    }),
};
