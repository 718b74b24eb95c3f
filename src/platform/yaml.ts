import { createRequire } from "node:module";
import type * as Yaml from "yaml";
import { HarnessError, messageOf } from "./errors.js";
import { type Json, MAX_DEPTH, toJsonValue } from "./json.js";
import { lineAt } from "./text.js";
import { droppedText } from "./yaml-losses.js";

export const MAX_YAML_MEBIBYTES = 4;
/** The parser needs about 400 bytes for each token, and a row of two fields has 17 tokens. */
const MAX_TOKENS = 1_000_000;
/** Aliases can expand exponentially. Each value counts as its length, and as at least `LEAST_WEIGHT`. */
const MAX_EXPANDED = 32 * 2 ** 20;
const LEAST_WEIGHT = 32;

/** The message is a clause, so that the caller can put the file's name first. */
export class YamlError extends Error {
  readonly line: number | undefined;
  /** This is the next step, where the cause tells what it is. */
  readonly advice: string | undefined;

  constructor(message: string, line?: number, advice?: string) {
    super(message);
    this.line = line;
    this.advice = advice;
  }
}

interface YamlDocument {
  value: unknown;
  /** Returns the line on which the value under these keys starts. */
  lineOf(path: (string | number)[]): number | undefined;
}

interface YamlOptions {
  schema?: Yaml.SchemaOptions;
  /** Gets each number that would not be written as it was typed, with its nearest key, and returns what takes its place. */
  oddNumber?(typed: string, value: number, line: () => number, key: string): string | number;
  /** Gets each value of which YAML drops a part. By default the first is thrown. */
  onLoss?(loss: YamlError): void;
}

type Refuse = (cause: string, offset?: number) => YamlError;

let loaded: typeof Yaml | undefined;

/** The parser is slow to load, so it loads on first use. `casesFrom` needs that to be synchronous. */
function library(): typeof Yaml {
  loaded ??= createRequire(import.meta.url)("yaml") as typeof Yaml;
  return loaded;
}

/** Returns the documents that are not empty, or throws a `YamlError`. Line ends must be LF. */
export function yamlDocuments(text: string, options: YamlOptions = {}): YamlDocument[] {
  const lineIfAny = (offset?: number): number | undefined => (offset === undefined ? undefined : lineAt(text, offset));
  const refuse: Refuse = (cause, offset) => new YamlError(cause, lineIfAny(offset));
  if (text.length > MAX_YAML_MEBIBYTES * 2 ** 20) throw refuse(`it is over the limit of ${MAX_YAML_MEBIBYTES} MiB`);
  const composer = new (library().Composer)({ ...options.schema, merge: true, uniqueKeys: false, logLevel: "error" });
  keepFirstError(composer);
  const budget = { weight: MAX_EXPANDED };
  try {
    return Array.from(composer.compose(tokensOf(text, refuse)), (document): YamlDocument => {
      const [fault] = document.errors;
      if (fault) throw refuse(`it is not valid YAML: ${fault.message}`, fault.pos[0]);
      keepAsTyped(document, text, options);
      expand(document, budget, refuse);
      const lineOf: YamlDocument["lineOf"] = (path) => lineIfAny((document.getIn(path, true) as Yaml.Node)?.range?.[0]);
      return { value: document.toJS(), lineOf };
    }).filter(({ value }) => value !== null && value !== "");
  } catch (error) {
    throw error instanceof YamlError ? error : refuse(`it is not valid YAML: ${messageOf(error)}`);
  }
}

/** The composer would otherwise build an Error for each of a million stray commas, and has no setting for it. */
function keepFirstError(composer: Yaml.Composer): void {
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
    if (++count > MAX_TOKENS) throw refuse("it is over the limit of a million YAML tokens");
    if (parser.stack.length > MAX_DEPTH) throw refuse(`it nests over ${MAX_DEPTH} deep, the limit`, parser.offset);
    for (const token of parser.next(lexeme)) {
      if (token.type === "error") throw refuse(`it is not valid YAML: ${token.message}`, token.offset);
      yield token;
    }
  }
  yield* parser.end();
}

function keepAsTyped(document: Yaml.Document, text: string, { oddNumber, onLoss }: YamlOptions): void {
  library().visit(document, {
    Scalar(role, node, path) {
      const line = (): number => lineAt(text, node.range?.[0] ?? 0);
      if (node.type === "PLAIN" && /^[\w-]+:\u00a0/.test(node.source ?? ""))
        throw new YamlError("it has a no-break space after a key", line(), "Type a plain space");
      const cause = droppedText(node, text);
      if (cause) {
        const loss = new YamlError(cause, line(), "Put the value in quotes, or start a comment with '# '");
        if (!onLoss) throw loss;
        onLoss(loss);
      }
      const { value, source = "", tag } = node;
      if (typeof value !== "number" || String(value) === source || tag || !oddNumber) return;
      const key = String(path.findLast(library().isPair)?.key ?? "");
      node.value = role === "key" ? source : oddNumber(source, value, line, key);
    },
  });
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
        throw refuse(`it is not valid YAML: no anchor is defined before *${node.source}`, at);
      }
      // An anchor is registered only once, since a later anchor may reuse its name.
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

/** Parses one document with every scalar as text or null, so that a hash like `1234e56` is not a number. */
export function textYaml(text: string, onLoss?: YamlOptions["onLoss"]): Json {
  const schema: Yaml.SchemaOptions = { schema: "failsafe", customTags: ["null"] };
  const [first, second] = yamlDocuments(text.replace(/\r\n?/g, "\n"), { schema, onLoss });
  if (second) throw new YamlError("it has a second document after a line of '---'", second.lineOf([]));
  return toJsonValue(first?.value);
}

/** Works like `textYaml`, but throws a `HarnessError` that names the file. It also reads JSON. */
export function parseYamlFile(text: string, file: string): Json {
  // YAML would read a `//` or `/*` comment as part of the next key.
  if (/\.json$/i.test(file) && /^[ \t]*\/[/*]/m.test(text))
    throw new HarnessError(`${file}: JSON has no comments. Remove them.`);
  try {
    return textYaml(text);
  } catch (error) {
    const { message, line, advice = yamlAdvice(text) } = error as YamlError;
    throw new HarnessError(`${file}${line ? `, line ${line}` : ""}: ${message.replace(/\.$/, "")}. ${advice}.`);
  }
}

/** Suggests a fix for a `YamlError`, since the parser's messages don't name the usual faults of pasted text. */
export function yamlAdvice(text: string): string {
  if (/^\s*```/.test(text)) return "Remove the ``` lines around it";
  const odd = /^(?:[ -]*(?:\w+:)?\u00a0|\t)/m.exec(text);
  if (!odd) return "Correct it and try again";
  const line = lineAt(text, odd.index);
  return `Line ${line} has ${odd[0] === "\t" ? "a tab: indent with spaces" : "a no-break space: type a plain one"}`;
}

/** No line is folded, so that an edit changes one line. */
export function formatYaml(value: unknown): string {
  return library().stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });
}
