// Reads the fields that tracing products have in common.

import { groupBy } from "../../../platform/group-by.js";
import { isObject, type Json, parseEmbeddedJson } from "../../../platform/json.js";
import { type Field, objectOf, stringOf, without } from "../../../platform/json-fields.js";
import { withZone } from "../imported.js";
import { errorInToolMessage, fromLangChain } from "../logged/langchain.js";
import { type Kind, type Span, spanOf } from "../otlp/spans.js";

/** Reads ISO text, Node's `[seconds, nanoseconds]`, or a count since 1970 whose size tells its unit. */
export function nanosecondsOf(given: Field): bigint {
  if (Array.isArray(given)) return whole(Number(given[0])) * 1_000_000_000n + whole(Number(given[1]));
  if (typeof given === "string" && !/^\d+(\.\d+)?$/.test(given)) {
    // `Date.parse` would guess which of day and month comes first in any other layout.
    if (!/^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/.test(given)) return 0n;
    const finer = /:\d\d\.\d{3}(\d{1,6})/.exec(given)?.[1] ?? "";
    return whole(Date.parse(withZone(given))) * 1_000_000n + BigInt(finer.padEnd(6, "0"));
  }
  const count = typeof given === "string" || typeof given === "number" ? Number(given) : 0;
  if (count >= 1e17) return whole(count);
  return whole(count * (count < 1e11 ? 1e6 : count < 1e14 ? 1e3 : 1)) * 1000n;
}

export const whole = (count: number): bigint => (count > 0 && count < 1e20 ? BigInt(Math.round(count)) : 0n);

/** Reads a value that an export may hold as JSON text. */
export const parsed = (given: Field): Field =>
  typeof given === "string" ? (parseEmbeddedJson(given) ?? given) : given;

/** Takes a function's one argument or its result out of what a tracing decorator wraps it in. */
function unwrapped(given: Field): Field {
  const value = parsed(given);
  if (!isObject(value)) return given;
  const keys = Object.keys(value).filter((key) => key !== "kwargs" || Object.keys(objectOf(value.kwargs)).length > 0);
  const [key = ""] = keys.length === 1 ? keys : [];
  if (key === "args" && Array.isArray(value.args) && value.args.length === 1) return value.args[0];
  if (key === "kwargs") return value.kwargs;
  return /^(input|outputs?)$/.test(key) ? value[key] : keys.length === 0 ? undefined : given;
}

/** A stack trace differs from one machine to the next, and is no part of the errors that we capture. */
export function errorOf(given: Field): string | undefined {
  const text = isObject(given) ? stringOf(given.message) || "the span has an error" : stringOf(given);
  const message = text.split(/Traceback \(most recent call last\)|\n\s+at |\n\n\w*Error: /)[0]?.trim() || text.trim();
  if (message === "") return undefined;
  return /^[\w.]*(Error|Exception): /.test(message) ? message : `Error: ${message}`;
}

export interface LoggedSpan extends Pick<Span, "id" | "parentId" | "name" | "start" | "end" | "error"> {
  kind: Kind;
  scope?: string;
  input: Field;
  output: Field;
  /** These are under OpenTelemetry's names. Where two sets have a key, the later one wins. */
  attributes: Record<string, Field>[];
}

/** Makes a span of a record that holds a function's input and output, whatever that function was. */
export function loggedSpan({ input, output, attributes, ...fields }: LoggedSpan): Span {
  const result = unwrapped(output);
  const message = fromLangChain(objectOf(parsed(result)));
  const isToolMessage = message.role === "tool";
  const values = {
    "input.value": unwrapped(input),
    "output.value": isToolMessage ? message.content : result,
    "gen_ai.tool.call.id": isToolMessage ? message.tool_call_id : undefined,
  };
  return spanOf({
    ...fields,
    error: fields.error ?? errorInToolMessage(message),
    // An event is a point in time, and never has an end.
    isOpen: fields.end === 0n && result == null && fields.error === undefined && fields.kind !== "aside",
    // Braintrust's handler for LangChain gives a tool's span the type of a model's.
    kind: isToolMessage && fields.kind === "model" ? "tool" : fields.kind,
    attributes: [...attributes, values].flatMap((set): [string, Json][] => Object.entries(without(set))),
    logged: { input: parsed(input) ?? null, output: parsed(output) ?? null },
  });
}

/** Drops the spans of a product's own scorers, with all below them, since their model calls are not the agent's. */
export function withoutScorers(spans: Span[]): Span[] {
  const children = groupBy(spans, ({ parentId }) => parentId);
  const dropped = new Set(spans.filter(({ kind }) => kind === "scorer"));
  for (const span of dropped) for (const child of children.get(span.id) ?? []) dropped.add(child);
  return spans.filter((span) => !dropped.has(span));
}

/** In a product that stores every parent, one that is missing means that the export was filtered or cut. */
export function markOrphans(spans: Span[]): Span[] {
  const ids = new Set(spans.map(({ id }) => id));
  for (const span of spans) {
    if (span.parentId && !ids.has(span.parentId)) span.loss = "lacks its parent. Export the whole trace";
  }
  return spans;
}
