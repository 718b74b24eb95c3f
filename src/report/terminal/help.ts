import { indent, paragraphs, titled, wrap } from "./layout.js";
import { paint, type TerminalStyle } from "./style.js";

export interface CommandHelp {
  /** The name as it is typed, such as `skills scan`. */
  name: string;
  usage: string;
  category: string;
  description: string;
  /** Paragraphs, each on one line. */
  details: string[];
  flags: { flag: string; meaning: string }[];
  examples: { about: string; line: string }[];
}

/** Prose is hard to read in longer lines. */
const MAX_WIDTH = 100;
/** A longer term stands on a line of its own. */
const MAX_TERM = 24;
/** These come in the order that a new user needs them. All other commands follow alphabetically. */
const FIRST_COMMANDS = [
  "scaffold",
  "record",
  "check",
  "review",
  "accept",
  "skills scan",
  "skills trigger",
  "probe test",
];
const FIRST_CATEGORIES = ["Baselines", "Git", "Reports", "Skills"];

/** Every command in one line, by category. */
export function renderOverview(commands: readonly CommandHelp[], tool: string, terminal: TerminalStyle): string {
  const style = readable(terminal);
  const ordered = commands.toSorted((a, b) => rank(FIRST_COMMANDS, a.name) - rank(FIRST_COMMANDS, b.name));
  const categories = [...new Set(ordered.map(({ category }) => category))];
  categories.sort((a, b) => rank(FIRST_CATEGORIES, a) - rank(FIRST_CATEGORIES, b));
  const column = Math.max(...commands.map(({ name }) => name.length));
  const groups = categories.map((category) => {
    const members = ordered.filter((command) => command.category === category);
    const rows = members.flatMap(({ name, description }) => termLines(name, description, column, style));
    return titled(style, category, rows);
  });
  return page([
    ["Snapshot testing for LLM agents"],
    titled(style, "Usage", [`${tool} COMMAND [flags]`]),
    ...groups,
    wrap(`For a command's flags and examples: ${tool} COMMAND --help`, style.width),
  ]);
}

export function renderCommandHelp(command: CommandHelp, terminal: TerminalStyle): string {
  const style = readable(terminal);
  const column = Math.max(0, ...command.flags.map(({ flag }) => flag.length).filter((length) => length <= MAX_TERM));
  const flags = command.flags.flatMap(({ flag, meaning }) => termLines(flag, meaning, column, style));
  // A command is never broken, so that it can be copied.
  const examples = command.examples.flatMap(({ about, line }) => [
    ...wrap(about, style.width - 4).map((row) => paint(style, `# ${row}`, "dim")),
    paint(style, line, "cyan"),
  ]);
  return page([
    wrap(command.description, style.width),
    titled(style, "Usage", [command.usage]),
    ...command.details.map((paragraph) => wrap(paragraph, style.width)),
    titled(style, "Examples", examples),
    titled(style, "Flags", flags),
  ]);
}

function readable(style: TerminalStyle): TerminalStyle {
  return { ...style, width: Math.min(style.width, MAX_WIDTH) };
}

function rank(first: readonly string[], name: string): number {
  return first.includes(name) ? first.indexOf(name) : first.length;
}

function termLines(term: string, meaning: string, column: number, style: TerminalStyle): string[] {
  const rows = wrap(meaning, style.width - column - 4);
  const painted = paint(style, term, "cyan");
  if (term.length > column) return [painted, ...indent(rows, column + 2)];
  return [painted + " ".repeat(column + 2 - term.length) + rows[0], ...indent(rows.slice(1), column + 2)];
}

function page(blocks: readonly string[][]): string {
  return `${paragraphs(blocks).join("\n")}\n`;
}
