import { type Block, blocksOf, type Content, type ListItem, spanOf, type Tone } from "../document.js";
import { clip, commandText, finish, indent, labelled, narrower, textLines, widthOf, wrap } from "./layout.js";
import { inksOf, paint, paintSpan, type TerminalStyle } from "./style.js";
import { tableLines } from "./table.js";

const DIFF_TONES: Record<string, Tone> = { "+": "good", "-": "bad", "@": "plain" };
const SET_APART: readonly Block["kind"][] = ["section", "table", "facts"];

export function terminalDocument(content: Content, style: TerminalStyle): string {
  return finish(style, documentLines(content, style));
}

/** An empty line separates blocks of different kinds. Within a section, only large blocks are set apart. */
export function documentLines(content: Content, style: TerminalStyle, isNested = false): string[] {
  return blocksOf(content).flatMap((block, at, all) => {
    const kinds = [all[at - 1], block].map((one) => (one?.kind === "command" ? "paragraph" : one?.kind));
    const isApart = kinds.some((kind) => kind && SET_APART.includes(kind)) || (!isNested && kinds[0] !== kinds[1]);
    return [...(at > 0 && isApart ? [""] : []), ...blockLines(block, style)];
  });
}

function blockLines(block: Block, style: TerminalStyle): string[] {
  switch (block.kind) {
    case "section": {
      const { title, badge, blocks } = block;
      const suffix = badge ? `  ${paintSpan(style, { ...badge, text: clip(badge.text, style.width) })}` : "";
      const heading = paint(style, clip(title, Math.max(10, style.width - (badge?.text.length ?? -2) - 2)), "bold");
      return [heading + suffix, ...indent(documentLines(blocks, narrower(style, 2), true), 2)];
    }
    case "paragraph":
      return textLines(block.text, style);
    case "verdict":
    case "notice": {
      const { label, tone, text } = block;
      if (label.length < style.width / 3) return labelled(style, label, inksOf({ tone })[0] ?? "bold", text);
      return [...textLines({ text: label, tone }, style), ...indent(wrap(text, style.width - 2), 2)];
    }
    case "list":
      return block.items.flatMap((item, at) => itemLines(item, block.ordered ? `${at + 1}.` : "•", style));
    case "facts": {
      const column = Math.max(...block.facts.map(([label]) => label.length + 1));
      return block.facts.flatMap(([label, value]) => labelled(style, label.padEnd(column), "dim", value));
    }
    case "table":
      return tableLines(block, style);
    case "diff":
      return block.text.split("\n").flatMap((text) => textLines({ text, tone: DIFF_TONES[text[0] ?? ""] }, style));
    case "command": {
      const typed = commandText(block.command, style);
      const fits = block.purpose.length + 2 + widthOf(block.command) <= style.width;
      return fits ? [`${block.purpose}: ${typed}`] : [`${block.purpose}:`, `  ${typed}`];
    }
  }
}

function itemLines({ text, mark, code, details = [] }: ListItem, bullet: string, style: TerminalStyle): string[] {
  const label = mark?.text ?? bullet;
  const inner = narrower(style, label.length + 1);
  const under = [
    ...(code === undefined ? [] : textLines({ text: `$ ${code}`, tone: "info" }, inner, 3)),
    ...details.flatMap((detail) => textLines(detail, inner, 6)),
  ];
  const span = spanOf(text);
  return [
    ...labelled(style, label, inksOf(mark ?? {})[0] ?? "dim", span.text, ...inksOf(span)),
    ...indent(under, label.length + 1),
  ];
}
