import { escapeTerminal } from "./terminal.js";

// Entities mean the same in a paragraph, a table cell and a <summary>; backslashes and backticks don't.
const SYNTAX = /[&<>`|\\*[\]~$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|:(?=\/)|(?<=www)\./giu;

// GitHub finds mentions, references and emoji after it has decoded entities, everywhere but in code.
const LIVE = /@|#\w|\bGH-\d|:[\w+-]+:|:\/\/|www\./i;

function entity(character: string): string {
  return `&#${character.charCodeAt(0)};`;
}

function inert(text: string): string {
  return text.replace(SYNTAX, entity);
}

/** Any text as code on one line. */
export function markdownCode(text: string): string {
  return `<code>${inert(escapeTerminal(text, { oneLine: true }))}</code>`;
}

/** Any text as prose on one line. What stands between backticks, or would mention or link, becomes code. */
export function markdownText(text: string): string {
  return escapeTerminal(text.trim(), { oneLine: true })
    .replace(/`([^`]+)`|[^\s`]+|`/g, (word, quoted?: string) =>
      quoted !== undefined || LIVE.test(word) ? `<code>${inert(quoted ?? word)}</code>` : inert(word),
    )
    .replace(/^[#+=-]|(?<=^\d+)[.)]/, entity);
}

/** Any text as a fenced block, whose fence is longer than any inside it. */
export function markdownBlock(text: string, language = "text"): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${escapeTerminal(text)}\n${fence}`;
}
