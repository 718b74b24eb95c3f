// The text of a shared file. It has nothing that git or an editor would alter, and a gap wherever its cases differ.
import { HarnessError } from "../platform/errors.js";
import { escapeRegExp } from "../platform/text.js";

/** What a case adds to a template to get its own text, byte for byte. */
export interface Filling {
  /** One for each gap. */
  values?: string[];
  /** The dates and ids that are new in each run. */
  volatile?: string[];
  /** The text's final newlines. */
  end?: string;
  crlf?: boolean;
}

const [VALUE, LINES, VOLATILE] = ["{{@value}}", "{{@lines}}", "{{@volatile}}"];
export const VALUE_GAP: string = VALUE;
const GAP = /(\{\{@(?:value|lines)\}\})/;
/** These are control characters, half characters, a BOM, a line's last blank, and what would read as one of our marks. */
const FRAGILE = String.raw`[^\P{Cc}\n\t]|[\p{Cs}\ufeff\u2028\u2029]|[ \t](?=\n|$)|@(?<=\{\{@)`;
const WORD = /\{\{@[^}]*\}\}|[\p{L}\p{N}]+|./gsu;
/** A shorter match between two gaps is chance, and so is a shorter volatile value. */
const [MIN_MATCH, MIN_VOLATILE] = [12, 4];
const MAX_SPLITS_DEEP = 12;

function withoutFinalNewlines(text: string): string {
  let end = text.length;
  while (text[end - 1] === "\n") end--;
  return text.slice(0, end);
}

/** Reads a shared file's text, whatever git or an editor did to its line ends. */
export function templateIn(fileText: string): string {
  return withoutFinalNewlines(fileText.replaceAll("\r\n", "\n"));
}

/** Turns a text into a template with no gaps. */
export function toTemplate(text: string, volatileValues: readonly string[]): { template: string; filling: Filling } {
  const crlf = text.includes("\r\n") && !/(?<!\r)\n/.test(text);
  const whole = crlf ? text.replaceAll("\r\n", "\n") : text;
  const body = withoutFinalNewlines(whole);
  const present = volatileValues.filter((value) => value.length >= MIN_VOLATILE && body.includes(value));
  const dates = present.sort((a, b) => b.length - a.length).map(escapeRegExp);
  const volatile: string[] = [];
  const template = body.replace(new RegExp(`(${dates.join("|") || "(?!)"})|${FRAGILE}`, "gu"), (found, date) => {
    if (date === undefined) return `{{@U+${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}}}`;
    volatile.push(found);
    return VOLATILE;
  });
  const end = whole.slice(body.length);
  return {
    template,
    filling: { ...(volatile.length > 0 && { volatile }), ...(end && { end }), ...(crlf && { crlf }) },
  };
}

export function fill(template: string, { values = [], volatile = [], end = "", crlf }: Filling): string {
  let [gaps, dates] = [0, 0];
  const text = template
    .replace(/\{\{@(?:value|lines)\}\}/g, () => values[gaps++] ?? "")
    .replace(/\{\{@(?:volatile|U\+([0-9A-F]{4}))\}\}/g, (_, code?: string) =>
      code ? String.fromCharCode(Number.parseInt(code, 16)) : (volatile[dates++] ?? ""),
    );
  if (gaps !== values.length || dates !== volatile.length)
    throw new HarnessError("shared_files doesn't have one value for each gap in a shared file");
  return crlf ? (text + end).replaceAll("\n", "\r\n") : text + end;
}

/** Returns what the gaps must hold for the template to give this text, if anything does. */
export function valuesFor(template: string, text: string): string[] | undefined {
  if (template === text) return [];
  const [start = "", ...rest] = template.split(GAP);
  if (rest.length === 0 || !text.startsWith(start)) return undefined;
  const values: string[] = [];
  for (let [part, from] = [0, start.length]; part < rest.length; part += 2) {
    const next = rest[part + 1] as string;
    const to = part + 2 < rest.length ? text.indexOf(next, from) : text.length - next.length;
    const value = text.slice(from, to);
    if (to < from || !text.startsWith(next, to) || (rest[part] === VALUE && value.includes("\n"))) return undefined;
    values.push(value);
    from = to + next.length;
  }
  return values;
}

/** The length of a template without its gaps. */
export function fixedLength(template: string): number {
  return template.split(GAP).reduce((sum, part, at) => (at % 2 ? sum : sum + part.length), 0);
}

/** Opens gaps in a template where a text differs from it. */
export function widen(template: string, text: string): string {
  return commonWords(template.match(WORD) ?? [], text.match(WORD) ?? [], MAX_SPLITS_DEEP);
}

function commonWords(left: string[], right: string[], splits: number): string {
  const most = Math.min(left.length, right.length);
  let [head, tail] = [0, 0];
  while (head < most && left[head] === right[head]) head++;
  while (head + tail < most && left.at(-1 - tail) === right.at(-1 - tail)) tail++;
  const [was, now] = [left.slice(head, left.length - tail), right.slice(head, right.length - tail)];
  const match = splits > 0 ? longestMatch(was, now) : undefined;
  let middle = "";
  if (match) {
    middle = commonWords(was.slice(0, match[0]), now.slice(0, match[1]), splits - 1);
    middle += commonWords(was.slice(match[0]), now.slice(match[1]), splits - 1);
  } else if (was.length + now.length > 0) {
    middle = was.includes(LINES) || was.includes("\n") || now.includes("\n") ? LINES : VALUE;
  }
  return left.slice(0, head).join("") + middle + left.slice(left.length - tail).join("");
}

/** Finds where the longest common stretch starts. Only a word's first place is tried, which keeps this linear. */
function longestMatch(left: string[], right: string[]): [number, number] | undefined {
  const places = new Map(right.map((word, at) => [word, at] as const).reverse());
  let [best, longest] = [undefined as [number, number] | undefined, MIN_MATCH - 1];
  for (let at = 0; at < left.length; at++) {
    const start: [number, number] = [at, places.get(left[at] as string) ?? right.length];
    let length = 0;
    for (let other = start[1]; at < left.length && left[at] === right[other]; other++)
      length += left[at++]?.length ?? 0;
    if (length > longest) [best, longest] = [start, length];
    if (length > 0) at--;
  }
  return best;
}
