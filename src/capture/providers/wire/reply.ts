import { isObject, type JsonObject } from "../../../platform/json.js";
import { type Field, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { truncate } from "../../../platform/text.js";
import type { DecodedBody, ParsedReply } from "../provider.js";

const LONGEST_RAW_ERROR = 2000;

/** Returns a stream's events, or the objects of a plain body. */
export function eventsOf(body: DecodedBody): JsonObject[] {
  return objectsOf("events" in body ? body.events : body.json);
}

export function errorText(error: Field): string | undefined {
  if (!error) return undefined;
  if (typeof error === "string") return truncate(error, LONGEST_RAW_ERROR);
  return (isObject(error) && stringOf(error.message)) || truncate(JSON.stringify(error), LONGEST_RAW_ERROR);
}

/** Finds the error in a body, in any of the forms that providers and gateways use. */
function errorOf(body: DecodedBody): string | undefined {
  const reported = errorText(eventsOf(body).find((event) => event.error)?.error);
  if (reported !== undefined || "events" in body) return reported;
  if (!isObject(body.json)) return errorText(stringOf(body.json).trim());
  return errorText(stringOf(body.json.message ?? body.json.Message) || body.json.detail);
}

/** Builds a reply, leaving out the fields that the body didn't state. */
export function parsedReply(body: DecodedBody, fields: Partial<ParsedReply>): ParsedReply {
  const stated = Object.entries({ ...fields, error: fields.error ?? errorOf(body) }).filter(
    ([, value]) => value !== undefined && value !== "" && !(Array.isArray(value) && value.length === 0),
  );
  return {
    output_text: "",
    tool_calls: [],
    prompt_tokens: null,
    completion_tokens: null,
    ...Object.fromEntries(stated),
  };
}

/** This locates a fragment of a string in an event. Fragments of one string have the same `key`. */
export type Fragment = { key: string; holder: JsonObject; field: string };

/** Merges each string's fragments into the first event that holds one. The given events are not changed. */
export function joinFragments(events: JsonObject[], find: (event: JsonObject) => Fragment | undefined): JsonObject[] {
  const firsts = new Map<string, JsonObject>();
  const joined: JsonObject[] = [];
  for (const event of events) {
    const fragment = find(event);
    const first = fragment && firsts.get(fragment.key);
    if (!fragment) joined.push(event);
    else if (first) first[fragment.field] = stringOf(first[fragment.field]) + stringOf(fragment.holder[fragment.field]);
    else {
      const copy = structuredClone(event);
      firsts.set(fragment.key, (find(copy) as Fragment).holder);
      joined.push(copy);
    }
  }
  return joined;
}
