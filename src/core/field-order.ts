// A model writes an answer's fields in the order of its schema, so there, unlike elsewhere, the order of keys counts.
import { isObject, type Json, type JsonObject, jsonEqual } from "../platform/json.js";
import type { LlmCall } from "./trace.js";

export const FIELD_ORDER = "field_order";

type Settings = Pick<LlmCall, "parameters" | "tools">;

/** Spells out the order of fields in a call's response schema, and in a tool that the call forces in its place. */
export function withFieldOrder({ parameters, tools }: Settings): Settings {
  const choice = parameters?.tool_choice ?? parameters?.toolChoice ?? parameters?.toolConfig;
  const said = choice === undefined ? "" : JSON.stringify(choice);
  const isForced = (tool: JsonObject | null): boolean =>
    said.includes(JSON.stringify(tool?.name ?? null)) || (tools?.length === 1 && /"(required|any)"/i.test(said));
  return {
    parameters: parameters && (spelledOut(parameters) as JsonObject),
    tools: said ? tools?.map((tool) => (isForced(tool) ? (spelledOut(tool) as JsonObject) : tool)) : tools,
  };
}

/** Whether two calls have the same parameters and tools, with their answers' fields in the same order. */
export function haveSameSettings(left: Settings, right: Settings): boolean {
  if (left.parameters && right.parameters) return jsonEqual(withFieldOrder(left), withFieldOrder(right));
  return jsonEqual(left.parameters, right.parameters) && jsonEqual(left.tools, right.tools);
}

function spelledOut(value: Json, isFieldList = false): Json {
  if (Array.isArray(value)) return value.map((item) => spelledOut(item));
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [
    key,
    spelledOut(item, !isFieldList && key === "properties"),
  ]);
  // Gemini's `propertyOrdering` states the order itself.
  const isSchema = !isFieldList && isObject(value.properties) && !value.propertyOrdering;
  const fields = isSchema ? Object.keys(value.properties as JsonObject) : [];
  return Object.fromEntries(fields.length > 1 ? [...entries, [FIELD_ORDER, fields.join(", ")]] : entries);
}
