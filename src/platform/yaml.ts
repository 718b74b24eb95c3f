import { createRequire } from "node:module";
import type * as Yaml from "yaml";
import { HarnessError, messageOf } from "./errors.js";
import { type Json, MAX_DEPTH, toJsonValue } from "./json.js";
import { lineAt } from "./text.js";

export const MAX_YAML_MEBIBYTES = 4;
/** The parser takes about 400 bytes for each word, mark and space. A row of two fields has 17. */
const MAX_TOKENS = 1_000_000;
/** Aliases can multiply. A value weighs its length, and at least `LEAST_WEIGHT`. */
const MAX_EXPANDED = 32 * 2 ** 20;
const LEAST_WEIGHT = 32;

/** Why YAML could not be read. The message starts with "it", for the caller to name the file. */
export class YamlError extends Error {
  readonly line: number | undefined;

  constructor(message: string, line?: number) {
    super(message);
    this.line = line;
  }
}

interface YamlDocument {
  value: unknown;
  /** The line on which the value under these keys starts. */
  lineOf(path: (string | number)[]): number | undefined;
}

type Refuse = (cause: string, offset?: number) => YamlError;

let loaded: typeof Yaml | undefined;

/** Loaded on first use, and synchronously, as `casesFrom` needs. */
function library(): typeof Yaml {
  loaded ??= createRequire(import.meta.url)("yaml") as typeof Yaml;
  return loaded;
}

/** The documents that are not empty, or a `YamlError`. Line ends must be LF. */
export function yamlDocuments(text: string, schema: Yaml.SchemaOptions = {}): YamlDocument[] {
  const lineIfAny = (offset?: number): number | undefined => (offset === undefined ? undefined : lineAt(text, offset));
  const refuse: Refuse = (cause, offset) => new YamlError(cause, lineIfAny(offset));
  if (text.length > MAX_YAML_MEBIBYTES * 2 ** 20) throw refuse(`it is over the limit of ${MAX_YAML_MEBIBYTES} MiB`);
  const composer = new (library().Composer)({ ...schema, merge: true, uniqueKeys: false, logLevel: "error" });
  keepFirstFault(composer);
  const budget = { weight: MAX_EXPANDED };
  try {
    return Array.from(composer.compose(tokensOf(text, refuse)), (document): YamlDocument => {
      const [fault] = document.errors;
      if (fault) throw refuse(`it is not valid YAML: ${fault.message}`, fault.pos[0]);
      expand(document, budget, refuse);
      const lineOf: YamlDocument["lineOf"] = (path) => lineIfAny((document.getIn(path, true) as Yaml.Node)?.range?.[0]);
      return { value: document.toJS(), lineOf };
    }).filter(({ value }) => value !== null && value !== "");
  } catch (error) {
    throw error instanceof YamlError ? error : refuse(`it is not valid YAML: ${messageOf(error)}`);
  }
}

/** The composer has no setting for this, and would make an Error, stack and all, of each of a million stray commas. */
function keepFirstFault(composer: Yaml.Composer): void {
  const inner = composer as unknown as { onError(at: unknown, code: string, text: string, isWarning?: boolean): void };
  const { onError } = inner;
  let count = 0;
  inner.onError = (at, code, text, isWarning) => {
    if (!isWarning && count++ === 0) onError(at, code, text);
  };
}

function* tokensOf(text: string, refuse: Refuse): Generator<Yaml.CST.Token> {
  const { Lexer, Parser } = library();
  const parser = new Parser();
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    if (++count > MAX_TOKENS) throw refuse("it is over the limit of a million words and marks of YAML");
    if (parser.stack.length > MAX_DEPTH) throw refuse(`it nests over ${MAX_DEPTH} deep, the limit`, parser.offset);
    for (const token of parser.next(lexeme)) {
      if (token.type === "error") throw refuse(`it is not valid YAML: ${token.message}`, token.offset);
      yield token;
    }
  }
  yield* parser.end();
}

/** Puts each alias's value in its place, and refuses a repeated key. The library takes quadratic time for both. */
function expand(document: Yaml.Document, budget: { weight: number }, refuse: Refuse): void {
  const { isAlias, isMap, isScalar, visit } = library();
  const anchors = new Map<string, Yaml.Node>();
  visit(document, {
    Node(_, node, path) {
      const at = node.range?.[0] ?? 0;
      budget.weight -= Math.max(LEAST_WEIGHT, isScalar(node) ? (node.source?.length ?? 0) : 0);
      // A path has a step for each pair too.
      if (budget.weight < 0 || path.length > 2 * MAX_DEPTH) throw refuse("its aliases expand past the limit", at);
      if (isAlias(node)) {
        const value = anchors.get(node.source);
        if (value) return value;
        throw refuse(`it is not valid YAML: no anchor stands before *${node.source}`, at);
      }
      // Once only, since a later anchor may take the name.
      if (node.anchor) anchors.set(node.anchor, node);
      node.anchor = undefined;
      const keys = new Set<unknown>();
      for (const { key } of isMap(node) ? node.items : []) {
        if (!isScalar(key)) continue;
        if (keys.has(key.value))
          throw refuse(`it is not valid YAML: the key '${key.source}' is there twice`, key.range?.[0]);
        keys.add(key.value);
      }
      return undefined;
    },
  });
}

/** One document in which every scalar is text or null: the hash `1234e56` is no number, the command `true` no boolean. */
export function textYaml(text: string): Json {
  const [first, second] = yamlDocuments(text.replace(/\r\n?/g, "\n"), { schema: "failsafe", customTags: ["null"] });
  if (second) throw new YamlError("it has a second document after a line of '---'", second.lineOf([]));
  return toJsonValue(first?.value);
}

/** As `textYaml`, with a `HarnessError` that names the file. JSON is YAML too. */
export function parseYamlFile(text: string, file: string): Json {
  // No line of JSON starts so, and YAML would take it for part of the next key.
  if (/\.json$/i.test(file) && /^[ \t]*\/[/*]/m.test(text))
    throw new HarnessError(`${file}: JSON has no comments. Remove them.`);
  try {
    return textYaml(text);
  } catch (error) {
    const { message, line } = error as YamlError;
    throw new HarnessError(
      `${file}${line ? `, line ${line}` : ""}: ${message.replace(/\.$/, "")}. ${yamlAdvice(text)}`,
    );
  }
}

/** What to do about a `YamlError`. The parser's own words don't name these marks of pasted text. */
export function yamlAdvice(text: string): string {
  if (/^\s*```/.test(text)) return "Remove the ``` lines around it.";
  const odd = /^(?:[ -]*(?:\w+:)?\u00a0|\t)/m.exec(text);
  if (!odd) return "Correct it and try again.";
  const line = lineAt(text, odd.index);
  return `Line ${line} has ${odd[0] === "\t" ? "a tab: indent with spaces" : "a no-break space: type a plain one"}.`;
}

/** No line is folded, so that an edit changes one line. */
export function formatYaml(value: unknown): string {
  return library().stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });
}
