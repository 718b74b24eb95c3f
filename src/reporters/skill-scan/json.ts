/** JSON in which invisible characters are spelled as escapes, so that printing it hides nothing. */
export function visibleJson(value: unknown): string {
  const spell = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const invisible = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]|\udb40[\udc00-\uddef]|#(?=#(?:vso)?\[)/g;
  return `${JSON.stringify(value, null, 2).replace(invisible, (found) => found.split("").map(spell).join(""))}\n`;
}
