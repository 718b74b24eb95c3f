import { readFileSync } from "node:fs";
import { templatePath } from "../../platform/package-files.js";

/**
 * Fills each `{{key}}` in a template under templates/recipes/, and drops the final newline. A placeholder that is alone
 * on its line indents every line of its value, and its line is removed if the value is empty.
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
