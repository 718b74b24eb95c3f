import { createRequire } from "node:module";
import type * as Yaml from "yaml";
import { messageOf } from "../core/errors.js";
import { isObject, type JsonObject, snapshot } from "../core/json.js";

interface SplitDocument {
  /** The YAML between the two `---` lines, or `undefined` if there is none. It starts on line 2. */
  frontMatter: string | undefined;
  body: string;
  /** The line on which the body starts, counted from 1. */
  bodyLine: number;
  hasBom: boolean;
}

export interface ParsedDocument extends SplitDocument {
  fields: JsonObject;
  /** Lines whose value holds an unquoted `: `. That is not YAML, but it is read as the text that was meant. */
  unquotedColonLines: number[];
  /** Why the front matter could not be read. `fields` is then empty. */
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

/** Splits and parses, as leniently as most agents do. It never throws: see `error`. */
export function parseFrontMatter(source: string): ParsedDocument {
  const split = splitFrontMatter(source);
  const strict = parseFields(split.frontMatter ?? "");
  if (!strict.error) return { ...split, ...strict, unquotedColonLines: [] };
  const { yaml, lines } = quoteColons(split.frontMatter ?? "");
  const lenient = lines.length > 0 ? parseFields(yaml) : strict;
  return { ...split, ...lenient, unquotedColonLines: lenient.error ? [] : lines };
}

let library: typeof Yaml | undefined;

/** The YAML library, loaded on first use so that importing this module costs nothing. */
export function yamlLibrary(): typeof Yaml {
  library ??= createRequire(import.meta.url)("yaml") as typeof Yaml;
  return library;
}

function parseFields(yaml: string): Pick<ParsedDocument, "fields" | "error"> {
  const failure = (message: string, offset = 0): Pick<ParsedDocument, "fields" | "error"> => ({
    fields: {},
    error: { message, line: yaml.slice(0, offset).split("\n").length + 1 },
  });
  if (yaml.length > MAX_FRONT_MATTER_LENGTH) return failure("it is over the limit of 65,536 characters");
  try {
    const fields = snapshot(yamlLibrary().parse(yaml, { logLevel: "error", prettyErrors: false }) ?? {});
    return isObject(fields) ? { fields } : failure("it must be lines of 'key: value'");
  } catch (error) {
    return failure(messageOf(error), (error as { pos?: number[] }).pos?.[0]);
  }
}

/** Quotes each top-level plain value that holds a colon, with the indented lines that continue it. */
function quoteColons(source: string): { yaml: string; lines: number[] } {
  const lines: number[] = [];
  if (source.length > MAX_FRONT_MATTER_LENGTH) return { yaml: source, lines };
  const plainEntry = /^([\w-]+:[ \t]+)([^\s"'|>[{&*!#].*(?:\n[ \t]+\S.*)*)/gm;
  const yaml = source.replace(plainEntry, (entry: string, key: string, value: string, offset: number) => {
    if (!/:(?:\s|$)/.test(value)) return entry;
    lines.push(source.slice(0, offset).split("\n").length + 1);
    return `${key}'${value.trimEnd().replaceAll("'", "''")}'`;
  });
  return { yaml, lines };
}
