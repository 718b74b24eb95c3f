// Finds credentials by the name before them: in JSON at any depth of escaping, YAML, XML, `.env` lines, headers, queries,
// connection strings, command lines and code.
import {
  isDistinctive,
  isSecretValue,
  isUpperCase,
  kindOfName,
  looksRandom,
  MIN_SECRET_LENGTH,
  NAME_ENDING,
  type NameKind,
} from "./secret-names.js";
import { SECRET_REPLACEMENT, type Span } from "./spans.js";

/** Its groups are the quote that closes the name, and what stands between that and the value. */
const NAME_END = new RegExp(
  `(?:${NAME_ENDING})\\d?(?=(\\\\{0,7}["']|)(\\]?[ \\t]{0,8}(?:=>|:=|[:=])(?![:=])[ \\t]{0,8}|>| is:? | ))`,
  "gi",
);
const NAME_START = /(?<=(?:\\[nrt]|^|[^\w\\-])((?:(?:api|secret|access|private) )?[\w-]{1,60}))/iy;
const OPENING = /(?:\[\s{0,20})?(\\{0,7})(["'`])/y;
const NEXT_ITEM = /,\s{0,20}(\\{0,7})(["'`])/y;
const SCHEME = /^(?:bearer|basic|token|bot|api-?key) +/i;
const COOKIE_ATTRIBUTE = /^(?:path|domain|expires|max-age|samesite|priority|version)$/i;

/** A value with no quotes ends where its surroundings say. */
const BARE = {
  header:
    /[^\s;"'\\]+(?:; ?(?:expires=\w+, [\w :-]+GMT(?:, [^\s;"'\\]+)?|[^\s;"'\\]+(?:(?<=,) [^\s;"'\\]+)?)){0,100}/iy,
  query: /[^\s"'`<>\\&#]+/y,
  setting: /[^\s"'`<>\\;]+/y,
  word: /(?:(?:bearer|basic|token|bot) )?[^\s"'`<>\\]+/iy,
};
const LINE_END = /[ \t]{0,8}(?:$|[\r\n"]|\\+[rn"])/y;
const CODE =
  /^[A-Za-z_.]+$|^[a-z-]+$|^[([{/]|^(?:(?:[a-z_]\w*|[A-Za-z_]+)(?:\??\.#?[A-Za-z_]\w*)+|[A-Za-z_]{3,})(?:[([]|$)/;
/** A value with no quotes that is this long is not searched for further names, which would take quadratic time. */
const LONG_VALUE = 256;

/** Finds the secrets in a field's value. `offset` is where that starts in a longer text. */
export function findInField(kind: NameKind, value: string, offset = 0): Span[] {
  if (kind === "cookie" && value.includes("=")) return cookiesIn(value, offset);
  const start = kind === "password" ? 0 : (SCHEME.exec(value)?.[0].length ?? 0);
  if (!isSecretValue(start > 0 ? "key" : kind, value.slice(start))) return [];
  return [{ start: offset + start, end: offset + value.length }];
}

function cookiesIn(header: string, offset: number): Span[] {
  return [...header.matchAll(/(?:^|[;,] ?)([\w.-]+)=([^\s;,<"]+)/g)].flatMap(
    ({ 0: pair, 1: name = "", 2: value = "", index }) => {
      const end = offset + index + pair.length;
      return COOKIE_ATTRIBUTE.test(name)
        ? []
        : { start: end - value.length, end, isLocal: value.length < MIN_SECRET_LENGTH };
    },
  );
}

export function findNamed(text: string): Span[] {
  const spans: Span[] = [];
  for (let match = NAME_END.exec(text); match; match = NAME_END.exec(text)) {
    const { 1: quote = "", 2: link = "" } = match;
    const nameEnd = NAME_END.lastIndex;
    const name = matchAt(NAME_START, text, nameEnd)?.[1] ?? "";
    const kind = link === " " && !name.startsWith("--") ? undefined : kindOfName(name);
    // In `asks ? "password" : "name"`, the colon follows no name.
    if (!kind || (quote && link.startsWith(" :") && text.startsWith("? ", nameEnd - name.length - quote.length - 2)))
      continue;
    const named = { text, name, kind, quote, link, before: text[nameEnd - name.length - 1] ?? "" };
    const start = nameEnd + quote.length + link.length;
    if (link === ">") readElement(named, start, spans);
    else if (matchAt(OPENING, text, start)) readQuoted(named, start, spans);
    else {
      const end = readBare(named, start, spans);
      if (end - start > LONG_VALUE) NAME_END.lastIndex = end;
    }
  }
  return spans;
}

interface Named {
  text: string;
  name: string;
  kind: NameKind;
  /** The quote that closes the name, with its escapes. */
  quote: string;
  /** What stands between the name and its value. */
  link: string;
  /** The character before the name. */
  before: string;
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

function readElement({ text, name, kind }: Named, start: number, spans: Span[]): void {
  const value = matchAt(/[^<>"\n]*/y, text, start)?.[0] ?? "";
  const end = start + value.length;
  if (matchAt(/<\/(?:[\w-]+:)?([\w-]+)>/y, text, end)?.[1] === name) spans.push(...findInField(kind, value, start));
}

function readQuoted({ text, kind, quote }: Named, from: number, spans: Span[]): void {
  let at = from;
  for (
    let opening = matchAt(OPENING, text, at);
    opening;
    opening = text[from] === "[" ? matchAt(NEXT_ITEM, text, at) : null
  ) {
    const { 0: whole, 1: escapes = "", 2: mark = "" } = opening;
    const start = at + whole.length;
    // In `"Enter your password:", "next"`, the quote ends a text.
    if (quote !== escapes + mark && /[\s,:;+)\]}]/.test(text[start] ?? " ")) break;
    at = closingQuote(text, start, mark, escapes.length);
    if (at < 0) break;
    for (const span of findInField(kind, text.slice(start, at++ - escapes.length), start)) spans.push(span);
  }
}

/**
 * Each level of escaping doubles the backslashes and adds one, which tells a closing quote from one in the value. It
 * returns -1 if the line, or the JSON string around the value, ends first.
 */
function closingQuote(text: string, start: number, mark: string, escapes: number): number {
  const isInJson = mark !== '"' && /^\s{0,20}[[{]\s{0,20}[[{"]/.test(text);
  for (let [at, backslashes] = [start, 0]; at < text.length && text[at] !== "\n"; at++) {
    if (text[at] === mark && backslashes % (2 * escapes + 2) === escapes) return at;
    if (text[at] === '"' && backslashes % 2 === 0 && (isInJson || (mark === '"' && escapes > 0))) break;
    backslashes = text[at] === "\\" ? backslashes + 1 : 0;
  }
  return -1;
}

/** Returns where the value ends. */
function readBare({ text, name, kind, quote, link, before }: Named, start: number, spans: Span[]): number {
  const isInQuery = link === "=" && /[?&]/.test(before);
  const isSetting = link === "=" && before === ";";
  const pattern = kind === "cookie" ? BARE.header : isInQuery ? BARE.query : isSetting ? BARE.setting : BARE.word;
  const word = matchAt(pattern, text, start)?.[0] ?? "";
  const end = start + word.length;
  if (quote) {
    // JSON must stay valid, so a number's replacement gets quotes.
    const digits = kind === "password" ? /^\d{4,}(?=[,}]|$)/.exec(word)?.[0] : undefined;
    if (digits) spans.push({ start, end: start + digits.length, replacement: quote + SECRET_REPLACEMENT + quote });
    return end;
  }
  const isAssigned = link === "=" && isUpperCase(name);
  const value = isAssigned ? word : word.replace(/(?:&[\w-]{1,40}=.*|[.,:;)\]}]{1,4})$/, "");
  // Code and prose put ordinary words after such names, as in `password = form.password` and `the password is wrong`.
  const endsLine = link.startsWith(":") && value === word && matchAt(LINE_END, text, end) !== null;
  const isPlain = /^[\w-]+$/.test(value) && (endsLine || (link === "=" && value === word)) && value !== name;
  const isHeader = kind === "cookie" && link.startsWith(":") && /^[\w.-]+=/.test(value);
  const isData = isAssigned || isInQuery || isSetting || isHeader || (isPlain && kind === "password");
  const bare = value.replace(SCHEME, "");
  const isVariable = /^\w+$/.test(bare) && value !== word && /[:=] /.test(link) && !word.endsWith(".");
  const isOdd = looksRandom(bare)
    ? isPlain || !CODE.test(bare)
    : isDistinctive(bare) && !CODE.test(bare) && !isVariable;
  if (isData || isOdd) for (const span of findInField(kind, value, start)) spans.push(span);
  return end;
}
