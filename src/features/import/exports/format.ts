import type { JsonObject } from "../../../platform/json.js";
import type { Span } from "../otlp/spans.js";

export type ExportedSpan = { traceId: string; span: Span };

/** A tracing product's own JSON, which is read as OpenTelemetry spans. No method may throw on odd input. */
export interface ExportFormat {
  /** Baselines store this as `imported_from`. */
  name: string;
  /** Returns true for a record, such as a span or a whole trace, that only this format has. */
  recognises(record: JsonObject): boolean;
  spansOf(record: JsonObject): ExportedSpan[];
  /** Gets all the spans of one trace, which may have come from several files, and returns those to import. */
  finish?(spans: Span[]): Span[];
}
