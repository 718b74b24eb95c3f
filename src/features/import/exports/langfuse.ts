// Reads a trace's download, the public API's traces and observations, and the rows of a batch export.

import { isObject, type JsonObject, tryParseJson } from "../../../platform/json.js";
import { type Field, objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { type Kind, numberOf, type Span } from "../otlp/spans.js";
import { errorOf, loggedSpan, nanosecondsOf, parsed, withoutScorers } from "./fields.js";
import type { ExportedSpan, ExportFormat } from "./format.js";

const KINDS = new Map<string, Kind>([
  ["GENERATION", "model"],
  ["TOOL", "tool"],
  ["EVALUATOR", "scorer"],
  ...["AGENT", "CHAIN", "SPAN"].map((type) => [type, "agent"] as const),
  ...["EMBEDDING", "EVENT"].map((type) => [type, "aside"] as const),
  ...["RETRIEVER", "GUARDRAIL"].map((type) => [type, "other"] as const),
]);

/** A trace is a record of its own, with the run's input and output. It is read as a span with this id. */
const TRACE = "the trace";

/** The Python SDK and exports to blob storage spell the API's fields in snake case. */
function fieldOf(record: JsonObject, name: string): Field {
  return record[name] ?? record[name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)];
}

const isObservation = (record: JsonObject): boolean =>
  KINDS.has(stringOf(record.type)) && [record.id, fieldOf(record, "traceId")].every((id) => typeof id === "string");

const isTrace = (record: JsonObject): boolean =>
  typeof record.id === "string" &&
  "timestamp" in record &&
  (Array.isArray(record.observations) || ("bookmarked" in record && !isObservation(record)));

export const langfuse: ExportFormat = {
  name: "langfuse",
  recognises: (record) =>
    isObservation(record) || isTrace(record) || (isTrace(objectOf(record.trace)) && Array.isArray(record.observations)),
  spansOf(record) {
    if (isObservation(record)) return [observationOf(record)];
    const trace = isTrace(record) ? record : objectOf(record.trace);
    // A download lists its observations twice, and only the outer list is sure to have their content.
    const given = objectsOf(record.observations);
    const observations = given.length > 0 ? given : objectsOf(trace.observations);
    const traceId = stringOf(trace.id);
    return [traceOf(trace), ...observations.map(observationOf)].map(({ span }) => ({ traceId, span }));
  },
  finish: (spans) => withoutScorers(underTrace(spans)),
};

/** A download holds text as JSON, in quotes, and a trace's own text sometimes twice so. */
function unquoted(given: Field): Field {
  return typeof given === "string" && given.startsWith('"') ? (tryParseJson(given) ?? given) : given;
}

function traceOf(trace: JsonObject): ExportedSpan {
  const start = nanosecondsOf(trace.timestamp);
  const span = loggedSpan({
    ...{ id: TRACE, parentId: "", name: stringOf(trace.name) || "trace", start, end: start, error: undefined },
    kind: "agent",
    input: unquoted(unquoted(trace.input)),
    output: unquoted(unquoted(trace.output)),
    attributes: [{ "session.id": fieldOf(trace, "sessionId") }],
  });
  span.childIds = Array.isArray(trace.observations) ? trace.observations.filter((id) => typeof id === "string") : [];
  return { traceId: stringOf(trace.id), span };
}

function observationOf(record: JsonObject): ExportedSpan {
  const field = (name: string): Field => fieldOf(record, name);
  const metadata = objectOf(parsed(record.metadata));
  const kind = KINDS.get(stringOf(record.type)) ?? "other";
  const model = { "gen_ai.response.model": record.model || field("providedModelName"), ...usageOf(field) };
  const span = loggedSpan({
    id: stringOf(record.id),
    parentId: stringOf(field("parentObservationId")),
    name: stringOf(record.name),
    start: nanosecondsOf(field("startTime")),
    end: nanosecondsOf(field("endTime")),
    error: record.level === "ERROR" ? errorOf(field("statusMessage") || "its level is error") : undefined,
    kind,
    scope: stringOf(objectOf(parsed(metadata.scope)).name),
    input: unquoted(record.input),
    output: unquoted(record.output),
    attributes: [
      kind === "model" ? model : {},
      { "session.id": field("sessionId"), langgraph_node: metadata.langgraph_node },
      { "agent.name": record.type === "AGENT" && !metadata.langgraph_node ? record.name : undefined },
      // A span that came over OpenTelemetry keeps its attributes here.
      objectOf(parsed(metadata.attributes)),
    ],
  });
  return { traceId: stringOf(field("traceId")), span };
}

/** Langfuse counts each kind of token apart, as `input` and `input_cached_tokens`, and writes 0 for what it lacks. */
function usageOf(field: (name: string) => Field): Record<string, Field> {
  const [details, old] = [objectOf(parsed(field("usageDetails"))), objectOf(field("usage"))];
  const sum = (pattern: RegExp): number =>
    Object.entries(details).reduce(
      (total, [key, count]) => total + (pattern.test(key) ? (numberOf(count) ?? 0) : 0),
      0,
    );
  // Older versions left the parts inside `input` and `output`, which the total gives away.
  const hasPartsInside = sum(/^(in|out)put$/) === numberOf(details.total);
  const count = (side: string, name: string): number | undefined =>
    (numberOf(details[side] ?? details[`${side}_tokens`]) !== undefined &&
      sum(new RegExp(hasPartsInside ? `^${side}$` : side))) ||
    numberOf(old[side] ?? field(name)) ||
    undefined;
  const costs = parsed(field("costDetails"));
  const cost = (isObject(costs) && costs.total) || field("calculatedTotalCost") || field("totalCost");
  return {
    "gen_ai.usage.input_tokens": count("input", "promptTokens"),
    "gen_ai.usage.output_tokens": count("output", "completionTokens"),
    "gen_ai.usage.cache_read.input_tokens": sum(/cached|cache_read/),
    "gen_ai.usage.cache_write.input_tokens": sum(/cache_(creation|write)/),
    "gen_ai.usage.reasoning.output_tokens": sum(/reasoning/),
    "gen_ai.usage.cost": numberOf(cost) || undefined,
  };
}

/** Makes the trace's record the root. If one observation encloses the run already, it takes the record's values. */
function underTrace(spans: Span[]): Span[] {
  const trace = spans.find(({ id }) => id === TRACE);
  const rest = spans.filter((span) => span !== trace);
  const ids = new Set(rest.map(({ id }) => id));
  const roots = rest.filter(({ parentId, kind }) => !ids.has(parentId) && kind !== "scorer");
  const [first] = roots;
  if (!trace || !first) return spans;
  // The record has no end time, so only its output shows that the run ended.
  const hasOutput = trace.attributes.has("output.value");
  if (roots.length === 1 && first.kind === "agent") {
    for (const [key, value] of trace.attributes) first.attributes.set(key, value);
    first.childIds = trace.childIds;
    first.isOpen &&= !hasOutput;
    return rest;
  }
  for (const root of roots) root.parentId = TRACE;
  const { end } = roots.reduce((latest, root) => (root.end > latest.end ? root : latest));
  const isOpen = !hasOutput && roots.some((root) => root.isOpen);
  return [{ ...trace, start: first.start, end, error: roots.at(-1)?.error, isOpen }, ...rest];
}
