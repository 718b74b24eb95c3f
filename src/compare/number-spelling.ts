// A tool's result is compared as parsed JSON, in which 10.50 is 10.5. A reviewer must see the number as the tool wrote it.
import type { Json } from "../platform/json.js";
import type { ValueChange } from "./diff-types.js";

const STRING_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;
const sources = new WeakMap<object, string>();

/** Remembers the JSON text that a value was parsed from. */
export function parsedFrom<Value extends object>(text: string, value: Value): Value {
  sources.set(value, text);
  return value;
}

/** The value's text, parsed again with each number as a string. */
function spellingsIn(value: Json): unknown {
  const text = typeof value === "object" && value !== null ? sources.get(value) : undefined;
  let isInString = false;
  const quoted = text?.replace(STRING_OR_NUMBER, (token) => {
    if (token === '"') isInString = !isInString;
    return isInString || token === '"' ? token : `"${token}"`;
  });
  return quoted && JSON.parse(quoted);
}

/** Adds their spelling to the changed numbers of two values. Each path starts with the name of those values. */
export function withSpelling(changes: ValueChange[], before: Json, after: Json): ValueChange[] {
  if (!changes.some((change) => typeof change.before === "number" || typeof change.after === "number")) return changes;
  const trees = { before: spellingsIn(before), after: spellingsIn(after) };
  return changes.map((change) => {
    const keys = change.path.split(".").slice(1);
    const spelled = (["before", "after"] as const).flatMap((side) => {
      const text = keys.reduce((tree, key) => Object(tree)[key], trees[side]);
      const isOther = typeof text === "string" && Number(text) === change[side] && text !== String(change[side]);
      return isOther ? [[side, text]] : [];
    });
    return spelled.length > 0 ? { ...change, spelled: Object.fromEntries(spelled) } : change;
  });
}
