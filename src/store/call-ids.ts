import { isObject, type Json, type JsonObject } from "../platform/json.js";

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
