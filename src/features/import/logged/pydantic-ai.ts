import { asText, type JsonObject } from "../../../platform/json.js";
import { objectsOf, stringOf, without } from "../../../platform/json-fields.js";

/** Converts a request or response of Pydantic AI to chat messages. Any other message is returned as it is. */
export function fromPydanticAi(given: JsonObject): JsonObject[] {
  const parts = objectsOf(given.parts);
  if (!parts.some((part) => "part_kind" in part)) return [given];
  const ofKind = (kind: string): JsonObject[] => parts.filter(({ part_kind }) => part_kind === kind);
  const asked = parts.flatMap(({ part_kind: kind, content = "", tool_call_id: id, tool_name }): JsonObject[] => {
    if (kind === "system-prompt") return [{ role: "system", content }];
    if (kind === "user-prompt" || (kind === "retry-prompt" && !tool_name)) return [{ role: "user", content }];
    const isResult = kind === "tool-return" || kind === "retry-prompt";
    return isResult ? [without({ role: "tool", tool_call_id: id, content: asText(content) })] : [];
  });
  if (asked.length > 0) return asked;
  const texts = ofKind("text").map(({ content }) => stringOf(content));
  const calls = ofKind("tool-call").map(({ tool_call_id: id, tool_name: name, args }) => without({ id, name, args }));
  return [{ role: "assistant", content: texts.join(""), tool_calls: calls }];
}
