// A step's tokens, cost, times and ids move with every edit. A baseline's file has them at its end, a line for each kind.
import * as v from "valibot";
import { isObject, type Json, type JsonObject } from "../platform/json.js";
import { JSON_VALUE, listOf } from "../platform/schema.js";

const TIMES = ["latency_ms", "start_ms"];
const TOKENS = ["prompt_tokens", "completion_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens"];
export const FIGURES = {
  llm_calls: [...TOKENS, "cost_usd", ...TIMES],
  tool_calls: TIMES,
  http_calls: TIMES,
  spans: TIMES,
};

export const COLUMN = listOf(JSON_VALUE, "a list");
export const STEP_FIGURES = v.record(v.string(), v.record(v.string(), COLUMN, "an object"), "an object");

/** Moves fields out of the steps, which it changes. A step without one has null in that column. */
export function takeColumns(steps: JsonObject[], fields: readonly string[]): Record<string, Json[]> {
  const present = fields.filter((field) => steps.some((step) => step[field] !== undefined));
  const columns = Object.fromEntries(present.map((field) => [field, steps.map((step) => step[field] ?? null)]));
  // Deleting a key would make the object slow, and one that is undefined is not written either.
  for (const step of steps) for (const field of present) (step as Partial<JsonObject>)[field] = undefined;
  return columns;
}

/** A figure that someone wrote into a step by hand stays. */
export function putColumns(steps: JsonObject[], fields: readonly string[], columns: Record<string, Json[]> = {}): void {
  for (const field of fields) {
    columns[field]?.forEach((figure, at) => {
      const step = steps[at];
      if (step && figure !== null && step[field] === undefined) step[field] = figure;
    });
  }
}

/** Maps the id of each requested tool call, wherever the calls mention it. */
export function mapCallIds(calls: JsonObject[], map: (id: Json) => Json): JsonObject[] {
  const ofAsked = (asked: Json): Json =>
    isObject(asked) && asked.id !== undefined && asked.id !== null ? { ...asked, id: map(asked.id) } : asked;
  const ofAsker = (one: JsonObject): JsonObject =>
    Array.isArray(one.tool_calls) ? { ...one, tool_calls: one.tool_calls.map(ofAsked) } : one;
  const ofMessage = (item: Json): Json => {
    if (!isObject(item)) return item;
    return ofAsker(item.tool_call_id === undefined ? item : { ...item, tool_call_id: map(item.tool_call_id) });
  };
  return calls.map((call) =>
    ofAsker(
      Array.isArray(call.input_messages) ? { ...call, input_messages: call.input_messages.map(ofMessage) } : call,
    ),
  );
}
