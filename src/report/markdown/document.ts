import { type Block, blocksOf, type Content, isFigure, spanOf, type Table, type Text } from "../document.js";
import { markdownBlock, markdownCode, markdownText } from "../escape/markdown.js";

export function markdownDocument(title: string, content: Content): string {
  return `# ${markdownText(title)}\n\n${markdownBlocks(content, 2)}\n`;
}

/** `level` is that of the outermost sections' headings. */
export function markdownBlocks(content: Content, level: number): string {
  return blocksOf(content)
    .map((block) => blockText(block, level))
    .join("\n\n");
}

function blockText(block: Block, level: number): string {
  switch (block.kind) {
    case "section": {
      const heading = markdownText(block.badge ? `${block.title}: ${block.badge.text}` : block.title);
      return `${"#".repeat(level)} ${heading}\n\n${markdownBlocks(block.blocks, level + 1)}`;
    }
    case "paragraph":
      return inline(block.text);
    case "verdict":
    case "notice": {
      const label = inline({ text: block.label, strong: true });
      return block.text.includes("\n") ? `${label}\n\n${markdownBlock(block.text)}` : `${label} ${inline(block.text)}`;
    }
    case "list":
      return block.items
        .map(({ text, mark, code, details = [] }) => {
          const first = [block.ordered ? "1." : "-", ...(mark ? [inline(mark)] : []), inline(text)].join(" ");
          return [first, ...(code === undefined ? [] : [markdownCode(code)]), ...details.map(inline)].join("<br>");
        })
        .join("\n");
    case "facts":
      return block.facts.map(([label, value]) => `- **${inline(label)}:** ${inline(value)}`).join("\n");
    case "table":
      return [tableHead(block), ...block.rows.map((row) => tableRow(row.map(inline)))].join("\n");
    case "diff":
      return markdownBlock(block.text, "diff");
    case "command":
      return `${inline(block.purpose)}: ${markdownCode(block.command)}`;
  }
}

function inline(text: Text): string {
  const span = spanOf(text);
  return span.strong && span.text !== "" ? `**${markdownText(span.text)}**` : markdownText(span.text);
}

/** The cells must already be Markdown. */
export function tableRow(cells: readonly string[]): string {
  return `| ${cells.join(" | ")} |`;
}

/** Markdown has no cell that spans columns, so a group's title stands above the first of its headings. */
export function tableHead(table: Omit<Table, "rows">): string {
  const { head, groups = [] } = table;
  const titles = head.map((heading, at) => {
    const group = groups[((at - 1) * groups.length) / (head.length - 1)];
    return group === undefined ? inline(heading) : `${inline(group)}<br>${inline(heading)}`;
  });
  return `${tableRow(titles)}\n|${head.map((_, at) => (isFigure(table, at) ? "--:" : "---")).join("|")}|`;
}
