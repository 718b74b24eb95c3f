import { unescape as percentDecode } from "node:querystring";
import { remembered } from "../platform/remembered.js";
import { isDistinctive, MIN_SEARCHED_LENGTH } from "./secret-names.js";
import { SECRET_REPLACEMENT, type Span } from "./spans.js";

interface Form {
  text: string;
  /** The value that it spells. */
  value: string;
  isBase64?: boolean;
}

/** A shorter value counts only where it stands alone, so that `abc123` spares `abc1234`. */
const STANDS_ALONE_BELOW = 10;
const BASE64 = /[\w+/-]/;

/** Five bits a character in 30 bits make it a hash of the last six characters, which is the shortest form's length. */
const roll = (hash: number, code: number): number => ((hash << 5) ^ code) & 0x3fffffff;
const slotOf = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> 20;

/** Finds secrets whose values are known, however they are spelled. One pass over a text serves any number of them. */
export class KnownValues {
  readonly #values = new Set<string>();
  /** The forms, by the hash of their end. Keys often start alike, and seldom end so. */
  readonly #forms = new Map<number, Form[]>();
  #filter: Uint8Array | undefined;

  get size(): number {
    return this.#values.size;
  }

  /** A value that could be an ordinary word is left out. */
  add(value: string): void {
    if (this.#values.has(value) || !isDistinctive(value)) return;
    this.#values.add(value);
    this.#filter ??= new Uint8Array(2 ** 12);
    for (const form of knownFormsOf(value)) {
      if (form.text.length < MIN_SEARCHED_LENGTH || form.text === SECRET_REPLACEMENT) continue;
      let hash = 0;
      for (let at = form.text.length - MIN_SEARCHED_LENGTH; at < form.text.length; at++)
        hash = roll(hash, form.text.charCodeAt(at));
      this.#filter[slotOf(hash)] = 1;
      const alike = this.#forms.get(hash);
      if (alike) alike.push(form);
      else this.#forms.set(hash, [form]);
    }
  }

  /** `onFound` is told each value that the text holds. In `isBinary` data a value has no edges. */
  find(text: string, onFound: (value: string) => void, isBinary = false): Span[] {
    const spans: Span[] = [];
    const filter = this.#filter;
    if (!filter) return spans;
    let hash = 0;
    let run: Span = { start: 0, end: 0 };
    for (let end = 1; end <= text.length; end++) {
      hash = roll(hash, text.charCodeAt(end - 1));
      if (filter[slotOf(hash)] === 0) continue;
      for (const form of this.#forms.get(hash) ?? []) {
        if (!text.endsWith(form.text, end)) continue;
        const span = { start: end - form.text.length, end };
        if (!form.isBase64 && !isBinary && isPartOfWord(text, span)) continue;
        onFound(form.value);
        if (form.isBase64 && end > run.end) run = wholeRun(text, span);
        spans.push(form.isBase64 ? { ...run, core: span } : span);
      }
    }
    return spans;
  }

  /** Finds the start of a value before an ellipsis, and its end after one, as a message that quotes a long text has. */
  findCut(text: string, onFound: (value: string) => void): Span[] {
    const spans: Span[] = [];
    if (!text.includes("…")) return spans;
    for (const value of this.#values) {
      const count = spans.length;
      const [head, tail] = [value.slice(0, MIN_SEARCHED_LENGTH), value.slice(-MIN_SEARCHED_LENGTH)];
      for (let start = text.indexOf(head); start >= 0; start = text.indexOf(head, start + head.length)) {
        let end = start;
        while (end < text.length && text[end] === value[end - start]) end++;
        if (text[end] === "…") spans.push({ start, end });
      }
      for (let at = text.indexOf(tail); at >= 0; at = text.indexOf(tail, at + tail.length)) {
        const end = at + tail.length;
        let start = end;
        while (start > 0 && text[start - 1] === value[value.length - (end - start) - 1]) start--;
        if (text[start - 1] === "…") spans.push({ start, end });
      }
      if (spans.length > count) onFound(value);
    }
    return spans;
  }
}

function isPartOfWord(text: string, { start, end }: Span): boolean {
  if (end - start >= STANDS_ALONE_BELOW) return false;
  const before = text.slice(Math.max(0, start - 3), start);
  return /[A-Za-z\d]/.test(text[end] ?? "") || (/[A-Za-z\d]$/.test(before) && !/\\[nrt]$|%[\dA-F]{2}$/.test(before));
}

/** The characters at the edges hold a few bits of the secret, and shift with its length, so the whole run goes. */
function wholeRun(text: string, span: Span): Span {
  let { start, end } = span;
  while (start > 0 && BASE64.test(text[start - 1] as string) && text[start - 2] !== "\\") start--;
  while (BASE64.test(text[end] ?? "")) end++;
  return { start, end: end + (/^(?:=|%3D){0,2}/.exec(text.slice(end, end + 6))?.[0].length ?? 0) };
}

/** Each trial looks for the same keys. */
const knownFormsOf = remembered(formsOf);

function formsOf(given: string): Form[] {
  const value = given.toWellFormed();
  const bytes = Buffer.from(value);
  const hex = bytes.toString("hex");
  const plain = new Set([value, hex, hex.toUpperCase(), ...(/^[\w.-]+$/.test(value) ? [] : escapedForms(value))]);
  // A Buffer is written in these ways by `JSON.stringify` and by `console.log`.
  plain.add(bytes.join()).add(hex.replace(/..(?!$)/g, "$& "));
  // A patch or a numbered listing puts something between the lines of a key, and may show only some of them.
  for (const line of value.includes("\n") ? (value.match(/^[A-Za-z\d+/=]{16,}/gm) ?? []) : []) plain.add(line);
  // Which characters spell a value in base64 depends on how many bytes stand before it.
  const encoded = [0, 1, 2].flatMap((skipped) => {
    const text = bytes.toString("base64", skipped, bytes.length - ((bytes.length - skipped) % 3));
    return text.length < 8 ? [] : [text, text.replaceAll("+", "-").replaceAll("/", "_"), encodeURIComponent(text)];
  });
  return [
    ...[...plain].map((text) => ({ text, value: given })),
    ...[...new Set(encoded)].map((text) => ({ text, value: given, isBase64: true })),
  ];
}

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

/** Languages disagree on which characters they escape, so each common choice is listed. */
function escapedForms(value: string): string[] {
  const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);
  const asUnicode = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const json = inJson(value);
  const ascii = json.replace(/[^ -~]/g, asUnicode);
  const inUrl = encodeURIComponent(value);
  const strict = inUrl.replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
  const quoted = value.replace(/['\\]/g, "\\$&");
  return [
    ...[json, ascii, ascii.replaceAll("/", "\\/"), json.replace(/[&<>]/g, asUnicode), quoted].flatMap((form) => [
      form,
      inJson(form),
    ]),
    inJson(inJson(json)),
    ...[inUrl, strict, strict.replaceAll("%2F", "/"), strict.replaceAll("%20", "+"), encodeURI(value)],
    ...[new URLSearchParams({ v: value }).toString().slice(2), encodeURIComponent(inUrl), percentDecode(value)],
    inUrl.replace(/%../g, (code) => code.toLowerCase()),
    ...[/[&<>"']/g, /[&<>]/g].map((special) => value.replace(special, (character) => ENTITIES[character] as string)),
    // Binary data is searched as Latin-1 text.
    Buffer.from(value).toString("latin1"),
  ];
}
