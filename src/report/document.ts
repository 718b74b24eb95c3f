// A report as plain data, which the terminal, Markdown and HTML each draw and escape in their own way.

/** `bad` is the agent's doing, and `fault` is the machinery's. `plain` text is drawn faintly. */
export type Tone = "good" | "bad" | "fault" | "warn" | "info" | "plain";

export interface Span {
  text: string;
  tone?: Tone;
  strong?: boolean;
  /** The `id` of a section, to which a page links the text. */
  link?: string;
}

export type Text = string | Span;

export interface Table {
  head: readonly string[];
  rows: readonly (readonly Text[])[];
  /** The columns from this one on hold figures, which align right. */
  figuresFrom?: number;
  /** The last column holds prose, which aligns left and wraps. */
  hasNotes?: boolean;
  /** Titles that share the columns after the first equally. */
  groups?: readonly string[];
}

export interface ListItem {
  text: Text;
  /** Stands in place of the bullet. */
  mark?: Span;
  /** A shell command that is shown under the text. */
  code?: string;
  details?: readonly Text[];
}

export type Block =
  | { kind: "section"; title: string; blocks: Block[]; badge?: Span; id?: string }
  | { kind: "paragraph"; text: Text }
  | { kind: "notice" | "verdict"; label: string; tone: Tone; text: string }
  | { kind: "list"; items: ListItem[]; ordered?: boolean }
  | { kind: "facts"; facts: readonly (readonly [label: string, value: string])[] }
  | ({ kind: "table" } & Table)
  | { kind: "diff"; text: string }
  | { kind: "command"; purpose: string; command: string };

/** Blocks may be nested in arrays, and anything falsy among them is left out. */
export type Content = Block | false | "" | null | undefined | readonly Content[];

export function blocksOf(content: Content): Block[] {
  if (!content) return [];
  return "kind" in content ? [content] : content.flatMap(blocksOf);
}

export function spanOf(text: Text): Span {
  return typeof text === "string" ? { text } : text;
}

export function isFigure({ head, figuresFrom = head.length, hasNotes }: Omit<Table, "rows">, column: number): boolean {
  return column >= figuresFrom && !(hasNotes && column === head.length - 1);
}

// A section, list or table with nothing in it is left out, so that a view need not ask first.

export function section(title: string, content: Content, more: { badge?: Span; id?: string } = {}): Content {
  const blocks = blocksOf(content);
  return blocks.length > 0 && { kind: "section", title, blocks, ...more };
}

export function list(items: readonly (string | ListItem)[], { ordered = false } = {}): Content {
  const whole = items.map((item) => (typeof item === "string" ? { text: item } : item));
  return whole.length > 0 && { kind: "list", items: whole, ordered };
}

export function table(content: Table): Content {
  return content.rows.length > 0 && { kind: "table", ...content };
}

export function paragraph(text: Text): Block {
  return { kind: "paragraph", text };
}

export function notice(label: string, tone: Tone, text: string): Block {
  return { kind: "notice", label, tone, text };
}

/** A command to type next, or a path. It is never wrapped, so that it can be copied. */
export function command(purpose: string, line: string): Block {
  return { kind: "command", purpose, command: line };
}
