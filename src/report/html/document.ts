import {
  type Block,
  blocksOf,
  type Content,
  isFigure,
  type ListItem,
  spanOf,
  type Table,
  type Text,
} from "../document.js";
import { xmlAttribute, xmlText } from "../escape/xml.js";
import { renderPage } from "./page.js";

/** One page with no script, which needs no network. */
export function htmlDocument(title: string, content: Content): string {
  const body = `<main class="document stack">\n<h1>${xmlText(title)}</h1>\n${htmlBlocks(content)}\n</main>`;
  return renderPage({ title, body, styles: ["document.css"] });
}

function htmlBlocks(content: Content, level = 2): string {
  return blocksOf(content)
    .map((block) => blockMarkup(block, level))
    .join("\n");
}

function blockMarkup(block: Block, level: number): string {
  switch (block.kind) {
    case "section": {
      const { title, badge, id, blocks } = block;
      const mark = badge ? `<span class="badge ${badge.tone ?? "plain"}">${xmlText(badge.text)}</span>` : "";
      const heading = `<header class="inline"><h${level}>${xmlText(title)}</h${level}>${mark}</header>`;
      const attributes = `class="stack ${level === 2 ? "card" : "tight"}"${id ? ` id="${xmlAttribute(id)}"` : ""}`;
      return `<section ${attributes}>${heading}\n${htmlBlocks(blocks, level + 1)}</section>`;
    }
    case "paragraph":
      return `<p>${inline(block.text)}</p>`;
    case "verdict":
    case "notice":
      return `<p class="notice ${block.tone}"><strong>${xmlText(block.label)}</strong>${xmlText(block.text)}</p>`;
    case "list": {
      const tag = block.ordered ? "ol" : "ul";
      return `<${tag}>${block.items.map(itemMarkup).join("\n")}</${tag}>`;
    }
    case "facts":
      return `<dl>${block.facts.map(([label, value]) => `<dt>${xmlText(label)}</dt><dd>${xmlText(value)}</dd>`).join("")}</dl>`;
    case "table":
      return htmlTable({ ...block, head: block.head.map(xmlText), rows: block.rows.map((row) => row.map(inline)) });
    case "diff":
      return `<pre>${xmlText(block.text)}</pre>`;
    case "command":
      return `<p>${xmlText(block.purpose)}: <code>${xmlText(block.command)}</code></p>`;
  }
}

/** What stands between backticks becomes code. */
function inline(content: Text): string {
  const { text, tone, strong, link } = spanOf(content);
  const markup = xmlText(text).replace(/`([^`]+)`/g, "<code>$1</code>");
  if (link) return `<a href="#${xmlAttribute(link)}">${markup}</a>`;
  if (tone) return `<span class="${strong ? "badge" : "toned"} ${tone}">${markup}</span>`;
  return strong ? `<strong>${markup}</strong>` : markup;
}

function itemMarkup({ text, mark, code, details = [] }: ListItem): string {
  const first = mark ? `${inline(mark)} ${inline(text)}` : inline(text);
  const under = details.map(inline);
  if (code === undefined) return `<li>${[first, ...under].join("<br>")}</li>`;
  return `<li>${first}<pre>${[`$ ${xmlText(code)}`, ...under].join("\n")}</pre></li>`;
}

/** The headings and cells must already be markup. */
export function htmlTable(table: Table & { rows: readonly (readonly string[])[] }, className = "figures"): string {
  const { head, rows, groups = [] } = table;
  const row = (tag: string, cells: readonly string[]): string =>
    `<tr>${cells.map((cell, at) => `<${tag}${isFigure(table, at) ? ' class="right"' : ""}>${cell}</${tag}>`).join("")}</tr>`;
  const titles = groups.map((title) => `<th colspan="${(head.length - 1) / groups.length}">${xmlText(title)}</th>`);
  const lines = [
    ...(titles.length > 0 ? [`<tr class="groups"><th></th>${titles.join("")}</tr>`] : []),
    row("th", head),
    ...rows.map((cells: readonly string[]) => row("td", cells)),
  ];
  return `<div class="card scrolls"><table class="${className}">${lines.join("\n")}</table></div>`;
}
