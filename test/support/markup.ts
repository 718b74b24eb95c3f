import { execFileSync } from "node:child_process";
import { marked } from "marked";
import { expect } from "vitest";

const NAMED = { amp: "&", lt: "<", gt: ">", quot: '"' };
const OUR_TAGS =
  /<!-- agentprdiff -->|<\/?(h2|h3|p|ul|li|strong|code|pre|details|summary|table|thead|tbody|tr|th|td)( (class|align)="[\w-]+")?>/g;

/** What a reader sees of some HTML. */
export function shownText(html) {
  return html
    .replace(/<[^>]*>/g, "")
    .replace(/&(?:#(\d+)|(amp|lt|gt|quot));/g, (_, code, name) => NAMED[name] ?? String.fromCharCode(Number(code)));
}

/** Printed to a terminal or a CI log, it would do nothing. */
export function expectInertLog(text) {
  expect(text).not.toMatch(/(?![\n\t])[\p{Cc}\u202e]|^\s*::|##\[/mu);
}

export function expectInertMarkdown(report) {
  expectInertLog(report);
  const html = marked.parse(report);
  expect(html.replace(OUR_TAGS, "")).not.toContain("<");
  for (const tag of ["details", "code"]) expect(html.split(`</${tag}>`)).toHaveLength(html.split(`<${tag}`).length);
  // GitHub looks for these everywhere but in code.
  expect(shownText(html.replace(/<code[\s\S]*?<\/code>/g, " "))).not.toMatch(/@\w|#\d|:tada:|example\.com/);
  const tables = report.replace(/^(`{3,})[\s\S]*?^\1$/gm, "").match(/(^\|.*\n?)+/gm) ?? [];
  for (const rows of tables.map((table) => table.trimEnd().split("\n")))
    for (const row of rows) expect(row.split("|")).toHaveLength(rows[0].split("|").length);
}

/** The value of an XPath expression, by a real parser, which throws on XML that is not well formed. */
export function xpath(xml, expression) {
  return execFileSync("xmllint", ["--xpath", expression, "-"], { input: xml, encoding: "utf8" }).trimEnd();
}
