import { asText, type JsonObject } from "../../../platform/json.js";
import { objectOf, stringOf } from "../../../platform/json-fields.js";

const TYPE = /^(human|ai|system|tool|function|chat)(message(chunk)?)?$/i;

/**
 * Gives a LangChain message its `role`, however it was saved: as a constructor call, as `{ type, data }`, or as its
 * fields. Any other object is returned as it is.
 */
export function fromLangChain(given: JsonObject): JsonObject {
  const isConstructor = given.lc !== undefined && Array.isArray(given.id);
  const type = TYPE.exec(stringOf(isConstructor ? [given.id].flat().at(-1) : given.type))?.[1];
  const fields = objectOf(given.kwargs ?? given.data ?? given);
  return type && "content" in fields ? { ...fields, role: fields.role ?? type.toLowerCase() } : given;
}

/** A tool that catches its own error returns a message with this status, and its span succeeds. */
export function errorInToolMessage(given: JsonObject): string | undefined {
  const { role, status, content = "" } = fromLangChain(given);
  return role === "tool" && status === "error" ? `ToolError: ${asText(content)}` : undefined;
}
