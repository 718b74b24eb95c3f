import { readFileSync } from "node:fs";
import { templatePath } from "../../platform/package-files.js";

/**
 * A part under templates/recipes/ with each `{{key}}` filled in, less its final newline. A placeholder that stands
 * alone on its line lends its indentation to every line of its value, and leaves no line if the value is empty.
 */
export function fill(part: string, values: Readonly<Record<string, string>> = {}): string {
  const text = readFileSync(templatePath(`recipes/${part}.tmpl`), "utf8");
  const filled = text.replace(/^( +)\{\{(\w+)\}\}\n|\{\{(\w+)\}\}/gm, (_, indent, ownLine, inline) => {
    const value = values[ownLine ?? inline];
    if (value === undefined) throw new Error(`${part} needs a value for ${ownLine ?? inline}`);
    return inline || value === "" ? value : `${value.replace(/^/gm, indent)}\n`;
  });
  return filled.trimEnd();
}
