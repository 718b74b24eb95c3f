// Compares the arguments that a model asked for with those that its tool's span logged.

import { isObject, type Json, type JsonObject, jsonEqual } from "../../../platform/json.js";
import { objectOf } from "../../../platform/json-fields.js";
import { rounded } from "../../../platform/long-numbers.js";
import { joinWords } from "../../../platform/text.js";

/** An SDK rounds a long number before the tool gets it, which is no difference. */
const isSame = (asked: Json | undefined, ran: Json | undefined): boolean => jsonEqual(rounded(asked), rounded(ran));

/** Returns the arguments that both have, and that ran with another value than was asked for. */
export function changedArguments(asked: Json, ran: Json): JsonObject {
  const own = objectOf(asked);
  const entries = Object.entries(objectOf(ran));
  return Object.fromEntries(entries.filter(([key, value]) => Object.hasOwn(own, key) && !isSame(own[key], value)));
}

/** A span also logs defaults and the framework's context, which no model shows, so only the model's arguments are kept. */
export function argumentsThatRan(asked: Json, ran: Json): Json {
  if (!isObject(asked)) return asked;
  return Object.keys(asked).length === 0 ? ran : { ...asked, ...changedArguments(asked, ran) };
}

export function notesOnArguments(tool: string, asked: Json, ran: Json): string[] {
  const [before, after] = [new Set(Object.keys(objectOf(asked))), new Set(Object.keys(objectOf(ran)))];
  // A span that has none of the names logged its arguments by position or in a wrapper, so they can't be compared.
  if (![...before].some((key) => after.has(key))) return [];
  const changed = joinWords(Object.keys(changedArguments(asked, ran)));
  const added = joinWords([...after].filter((key) => !before.has(key)));
  const dropped = joinWords([...before].filter((key) => !after.has(key)));
  return [
    changed && `'${tool}' ran with another value for ${changed} than the model gave. The baseline has the one that ran`,
    added && `'${tool}' also ran with ${added}, which the model didn't give and the baseline leaves out`,
    dropped && `'${tool}' ran without ${dropped}, which the model gave and the baseline keeps`,
  ].filter(Boolean);
}
