import { isObject, type JsonObject } from "./json.js";
import { lineAt } from "./text.js";
import { textYaml, type YamlError } from "./yaml.js";

interface SplitDocument {
  /** This is the YAML between the two `---` lines, which starts on line 2, or `undefined` if there is none. */
  frontMatter: string | undefined;
  body: string;
  /** Lines are counted from 1. */
  bodyLine: number;
  hasBom: boolean;
}

export interface ParsedDocument extends SplitDocument {
  /** Every scalar in the fields is a string or null. */
  fields: JsonObject;
  /** These values lack quotes that YAML needs, as in `Use when: x`. They are read as plain text anyway. */
  unquoted: { line: number; hasColon: boolean }[];
  /** YAML dropped a part of these values, as it does for the agents that read them. */
  losses: { message: string; line: number }[];
  /** This is set if the front matter could not be read, and `fields` is then empty. */
  error?: { message: string; line: number };
}

const MAX_FRONT_MATTER_LENGTH = 65_536;

/** Splits Markdown at its front matter. Both parts come back with LF line ends and no BOM. */
function splitFrontMatter(source: string): SplitDocument {
  const hasBom = source.startsWith("\uFEFF");
  const text = source.slice(hasBom ? 1 : 0).replace(/\r\n?/g, "\n");
  const opening = /^---[ \t]*\n/.exec(text)?.[0].length;
  const closing = opening === undefined ? null : /\n---[ \t]*(?:\n|$)/.exec(text.slice(opening - 1));
  if (opening === undefined || !closing) return { frontMatter: undefined, body: text, bodyLine: 1, hasBom };
  const frontMatter = text.slice(opening, opening + closing.index);
  const body = text.slice(opening - 1 + closing.index + closing[0].length);
  return { frontMatter, body, bodyLine: frontMatter.split("\n").length + 2, hasBom };
}

/** Parses a document as leniently as most agents do. It never throws, and reports a failure in `error`. */
export function parseFrontMatter(source: string): ParsedDocument {
  const split = splitFrontMatter(source);
  const yaml = split.frontMatter ?? "";
  if (yaml.length > MAX_FRONT_MATTER_LENGTH) {
    return { ...split, ...failure("it is over the limit of 65,536 characters"), unquoted: [] };
  }
  const strict = parseFields(yaml);
  if (!strict.error) return { ...split, ...strict, unquoted: [] };
  const { quoted, unquoted } = quoteValues(yaml);
  const lenient = parseFields(quoted);
  return { ...split, ...lenient, unquoted: lenient.error ? [] : unquoted };
}

type Fields = Pick<ParsedDocument, "fields" | "losses" | "error">;

function failure(message: string, line = 1): Fields {
  return { fields: {}, losses: [], error: { message, line: line + 1 } };
}

function parseFields(yaml: string): Fields {
  try {
    const losses: Fields["losses"] = [];
    const fields = textYaml(yaml, ({ message, line = 1 }) => losses.push({ message, line: line + 1 })) ?? {};
    return isObject(fields) ? { fields, losses } : failure("it must be lines of 'key: value'");
  } catch (error) {
    const { message, line } = error as YamlError;
    return failure(message, line);
  }
}

/** Matches a top-level value and its continuation lines, but not a list or a map that continues below. */
const BARE_ENTRY = /^([\w-]+:[ \t]+)([^\s"'|>[{&!#].*(?:\n[ \t]+\S.*)*|[[{].*[^\s[{,](?= *$(?!\n )))/gm;

/** Puts quotes around each value that is not valid YAML without them. */
function quoteValues(yaml: string): { quoted: string; unquoted: ParsedDocument["unquoted"] } {
  const unquoted: ParsedDocument["unquoted"] = [];
  const quoted = yaml.replace(BARE_ENTRY, (entry: string, key: string, value: string, offset: number) => {
    if (!parseFields(entry).error) return entry;
    unquoted.push({ line: lineAt(yaml, offset) + 1, hasColon: value.includes(":") });
    return `${key}'${value.trimEnd().replaceAll("'", "''")}'`;
  });
  return { quoted, unquoted };
}
