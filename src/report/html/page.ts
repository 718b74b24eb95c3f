import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { builtPath, templatePath } from "../../platform/package-files.js";
import { scriptJson } from "../escape/json.js";
import { xmlText } from "../escape/xml.js";

export interface PageParts {
  title: string;
  /** Any outside text in this markup must have gone through `xmlText` or `xmlAttribute`. Inline styles are blocked. */
  body: string;
  /** Stylesheets in templates/report/, which follow base.css. */
  styles?: readonly string[];
  /** A bundle in dist/client/, such as `report.js`. */
  script?: string;
  /** Whether the script may call the server that the page came from. */
  isServed?: boolean;
  /** This is handed to the script as the JSON in `#data`. */
  data?: unknown;
}

/** One file that needs no network, and whose policy lets nothing run or load but its own script and styles. */
export function renderPage({ title, body, styles = [], script, isServed, data }: PageParts): string {
  const css = ["base.css", ...styles].map(readTemplate).join("\n");
  const code = script && readFileSync(builtPath(`client/${script}`), "utf8");
  const policy = ["default-src 'none'", "base-uri 'none'", "form-action 'none'", `style-src ${hashSource(css)}`];
  if (code) policy.push(`script-src ${hashSource(code)}`);
  if (isServed) policy.push("connect-src 'self'");
  return [
    "<!doctype html>",
    '<html lang="en">',
    '<meta charset="utf-8">',
    `<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">`,
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<title>${xmlText(title)}</title>`,
    `<style>${css}</style>`,
    `<body>${body}`,
    ...(data === undefined ? [] : [`<script type="application/json" id="data">${scriptJson(data)}</script>`]),
    ...(code ? [`<script type="module">${code}</script>`] : []),
    "</body></html>\n",
  ].join("\n");
}

function readTemplate(file: string): string {
  // A browser hashes the text after it has turned CRLF into LF.
  return readFileSync(templatePath(`report/${file}`), "utf8").replaceAll("\r\n", "\n");
}

function hashSource(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}
