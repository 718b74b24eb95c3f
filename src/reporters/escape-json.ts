const INVISIBLE = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]|\udb40[\udc00-\uddef]|#(?=#(?:vso)?\[)/g;

/** Indented JSON that hides nothing when it is printed, and that neither a terminal nor a CI runner obeys. */
export function printableJson(value: unknown): string {
  const spell = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${JSON.stringify(value, null, 2).replace(INVISIBLE, (found) => found.split("").map(spell).join(""))}\n`;
}
