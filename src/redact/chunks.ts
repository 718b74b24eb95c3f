// A stream cuts a secret anywhere, so the pieces of a text are searched joined, and each then loses its part.
import { isObject, type Json } from "../platform/json.js";
import { mergeSpans, type Span } from "./spans.js";

/**
 * Returns the spans to remove from each piece, by its index, for the secrets that `find` sees across pieces. The piece
 * in which a secret starts gets the replacement.
 */
export function findAcross(pieces: readonly string[], find: (joined: string) => Span[]): Map<number, Span[]> {
  const cuts = new Map<number, Span[]>();
  const spans = find(pieces.join(""));
  if (spans.length === 0) return cuts;
  const lengthAt = (index: number): number => (pieces[index] as string).length;
  /** Returns a function that finds a place's piece and its offset. The places must come in order. */
  const locator = () => {
    let [at, offset] = [0, 0];
    return (place: number): [number, number] => {
      while (offset + lengthAt(at) <= place) offset += lengthAt(at++);
      return [at, offset];
    };
  };
  const [locateCore, locate] = [locator(), locator()];
  const crossing = spans
    .sort((a, b) => (a.core ?? a).start - (b.core ?? b).start)
    .filter((span) => {
      const [at, offset] = locateCore((span.core ?? span).start);
      return (span.core ?? span).end > offset + lengthAt(at);
    });
  for (const { start, end } of mergeSpans(crossing)) {
    const [at, offset] = locate(start);
    for (let [index, from] = [at, offset]; from < end; from += lengthAt(index++)) {
      const cut = { start: Math.max(start - from, 0), end: Math.min(end - from, lengthAt(index)) };
      addTo(cuts, index, index === at ? cut : { ...cut, replacement: "" });
    }
  }
  return cuts;
}

/** A text that may be one piece of a stream. Its place is its offset in a text, or its item's index in a list. */
export type Piece = { text: string; place: number };

/** What stands between the pieces of a secret goes with it, since their number would tell its length. */
export function placesInText(pieces: readonly Piece[], cuts: Map<number, Span[]>): Span[] {
  const spans: Span[] = [];
  for (const [at, own] of cuts) {
    const { place } = pieces[at] as Piece;
    for (const { start, end, replacement } of own) {
      if (replacement === "") (spans.at(-1) as Span).end = place + end;
      else spans.push({ start: place + start, end: place + end });
    }
  }
  return spans;
}

/** Its groups are the key, if there is one, and the content of a JSON string. */
const JSON_STRING = /(?:"(\w{1,40})":\s?)?"([^"\\\n]*(?:\\.[^"\\\n]*){0,1000})("?)/g;
const MAY_HOLD_STRINGS =
  /",\s*"[^"\n]*"\s*[,\]]|"(?:\w*[dD]elta|content|text|chunk|token|data|value|response|arguments|partial_json)":\s?"|^\w:"/m;

/** Lists the streams in a text that holds JSON, events or JSON lines. Strings under the same key make one. */
export function streamsInText(text: string): Piece[][] {
  if (!MAY_HOLD_STRINGS.test(text)) return [];
  const streams = new Map<string, Piece[]>();
  for (const { 0: match, 1: key = "", 2: content = "", 3: quote, index } of text.matchAll(JSON_STRING)) {
    const end = index + match.length;
    if (quote && text[end] !== ":") addTo(streams, key, { text: content, place: end - 1 - content.length });
  }
  return [...streams.values()].filter((pieces) => pieces.length > 1);
}

const LINE_BREAK = /(?:[\r\n]|\\[nr]){1,8}(?:data: ?)?/g;
const PATCH_LINE_BREAK = /\r?\n[ +-]/g;

/** Lists the lines of a text, also of one in JSON, as a log, an event stream or wrapped base64 has a piece on each. */
export function linesOf(text: string): Piece[] {
  const lines: Piece[] = [];
  let place = 0;
  for (const { 0: lineBreak, index } of text.matchAll(text.startsWith("@@ ") ? PATCH_LINE_BREAK : LINE_BREAK)) {
    lines.push({ text: text.slice(place, index), place });
    place = index + lineBreak.length;
  }
  lines.push({ text: text.slice(place), place });
  return lines;
}

/** Lists the parts of a text that may hold JSON of their own, or any text, under one more level of escapes. */
export function escapedPartsOf(text: string): Piece[] {
  if (!text.includes('\\"') && !text.includes("\\\\")) return [];
  const strings = [...text.matchAll(JSON_STRING)].flatMap(({ 0: match, 2: content = "", 3: quote = "", index }) =>
    content.includes('\\"') ? { text: content, place: index + match.length - quote.length - content.length } : [],
  );
  return text.includes("\\\\") && !/^\s*[[{"]/.test(text) ? [...strings, { text, place: 0 }] : strings;
}

/** Searches a part with one level of escapes undone, and returns the spans as places in the text around it. */
export function findUnescaped({ text, place }: Piece, find: (plain: string) => Span[]): Span[] {
  const spans = mergeSpans(find(text.replace(/\\(["'\\])/g, "$1")));
  let [plain, escaped] = [0, 0];
  const placeOf = (wanted: number): number => {
    for (; plain < wanted; plain++) escaped += text[escaped] === "\\" && /["'\\]/.test(text[escaped + 1] ?? "") ? 2 : 1;
    return place + escaped;
  };
  return spans.map(({ start, end, replacement }) => ({ start: placeOf(start), end: placeOf(end), replacement }));
}

/**
 * Lists the streams in a list. Strings at the same path in its items make one, and a piece's place is its item's index.
 * A longer list inside an item is left for its own turn, so that each string is joined once.
 */
export function streamsInList(items: readonly Json[]): [path: string[], pieces: Piece[]][] {
  const streams = new Map<string, Piece[]>();
  const visit = (value: Json | undefined, path: string, place: number): void => {
    if (typeof value === "string") addTo(streams, path, { text: value, place });
    else if (isObject(value)) for (const key in value) visit(value[key], `${path}\0${key}`, place);
    else if (Array.isArray(value) && value.length === 1) visit(value[0], `${path}\0${0}`, place);
  };
  for (const [place, item] of items.entries()) visit(item, "", place);
  return [...streams].flatMap(([path, pieces]) => (pieces.length > 1 ? [[path.split("\0").slice(1), pieces]] : []));
}

function addTo<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** Returns a copy of a value with another text at the path. */
export function withTextAt(value: Json, [key, ...rest]: readonly string[], text: string): Json {
  if (key === undefined) return text;
  if (Array.isArray(value)) return [withTextAt(value[0] as Json, rest, text)];
  return isObject(value) ? { ...value, [key]: withTextAt(value[key] as Json, rest, text) } : value;
}
