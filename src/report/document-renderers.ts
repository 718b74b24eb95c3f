import type { Content } from "./document.js";
import { printableJson } from "./escape/json.js";
import type { Format } from "./formats.js";
import { htmlDocument } from "./html/document.js";
import { markdownDocument } from "./markdown/document.js";
import { terminalDocument } from "./terminal/document.js";
import type { TerminalStyle } from "./terminal/style.js";

export type DocumentRenderers = Record<Exclude<Format, "junit">, () => string>;

/** The formats that a feature gets from one document and the object that its `--json` prints. */
export function documentRenderers(
  { title, content, json }: { title: string; content: Content; json: object },
  style: TerminalStyle,
): DocumentRenderers {
  return {
    terminal: () => terminalDocument(content, style),
    markdown: () => markdownDocument(title, content),
    html: () => htmlDocument(title, content),
    json: () => printableJson(json),
  };
}
