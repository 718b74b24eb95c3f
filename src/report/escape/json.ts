import { stringifyJson } from "../../platform/long-numbers.js";

const INVISIBLE = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]|\udb40[\udc00-\uddef]/g;
/** The start of a command to a CI runner, which may stand anywhere in a line. */
const COMMAND = /#(?=#(?:vso)?\[)/g;

function escapeJson(json: string, unwanted: RegExp): string {
  const spell = (found: string): string =>
    found.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return json.replace(unwanted, spell).replace(COMMAND, spell);
}

/** Indented JSON that hides nothing when it is printed, and that neither a terminal nor a CI runner obeys. */
export function printableJson(value: unknown): string {
  return `${escapeJson(stringifyJson(value, 2), INVISIBLE)}\n`;
}

/** JSON for a script element, which it can't end. It is all ASCII, which a browser reads faster. */
export function scriptJson(value: unknown): string {
  return escapeJson(JSON.stringify(value), /[<\u007f-\uffff]/g);
}
