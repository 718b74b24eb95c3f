import { isObject, type Json, tryParseJson } from "../platform/json.js";
import { longDigits } from "../platform/long-numbers.js";
import {
  escapedPartsOf,
  findAcross,
  findUnescaped,
  linesOf,
  type Piece,
  placesInText,
  streamsInList,
  streamsInText,
  withTextAt,
} from "./chunks.js";
import { findInArguments, findInCommands } from "./command-passwords.js";
import { KnownValues } from "./known-values.js";
import { findInField, findNamed } from "./named-secrets.js";
import { kindAfter, kindOfPair } from "./paired-names.js";
import { findInProse } from "./prose-secrets.js";
import { isDistinctive, kindOfName, MIN_SEARCHED_LENGTH, type NameKind } from "./secret-names.js";
import { findInContext, findTokens } from "./secret-shapes.js";
import type { Span } from "./spans.js";
import { mapEntries, mapItems } from "./trace-content.js";

/** Finds the secrets that a text gives away by itself. */
export function findByShape(text: string): Span[] {
  return findTokens(text).concat(findInContext(text), findNamed(text), findInCommands(text), findInProse(text));
}

/** Removes the given secrets from a text. */
type Edit = (text: string, secrets: Span[]) => string;

const DEEPEST_ESCAPING = 3;

/** Removes credentials. One that it has found by its shape or its name is from then on found wherever it stands. */
export class Scrubber {
  /** The values that were removed so far. */
  readonly removed: Set<string> = new Set();
  readonly #known = new KnownValues();
  readonly #masked: readonly string[];
  readonly #note = (value: string): void => void this.removed.add(value);

  /** `masked` lists the masks' replacements, which are no secrets wherever they stand. */
  constructor(credentials: Iterable<string>, masked: readonly string[]) {
    for (const value of credentials) this.#known.add(value);
    this.#masked = masked;
  }

  /** Runs `scrub` again if it came upon a new secret, which what it had already passed may hold too. */
  untilSettled<Result>(scrub: () => Result): Result {
    const count = this.#known.size;
    const result = scrub();
    return this.#known.size === count ? result : scrub();
  }

  add(value: string): void {
    this.#known.add(value);
  }

  /** `kind` is that of the field which holds the text. */
  find(text: string, kind?: NameKind): Span[] {
    const inField = kind ? this.#learn(text, findInField(kind, text)) : [];
    if (text.length < MIN_SEARCHED_LENGTH) return inField;
    const byShape = this.#learn(text, findByShape(text));
    return inField.concat(
      byShape,
      this.findSplit(text),
      this.#known.find(text, this.#note),
      this.#known.findCut(text, this.#note),
    );
  }

  /** `bytes` is Latin-1 text. Names are left out, since nothing says where their values end. */
  findInBytes(bytes: string): Span[] {
    return this.#known
      .find(bytes, this.#note, true)
      .concat(this.#learn(bytes, findTokens(bytes).concat(findInContext(bytes))));
  }

  /** Finds the secrets that are cut across the events, JSON strings or lines of a text, also under escapes. */
  findSplit(text: string, depth = 0): Span[] {
    const spans = streamsInText(text).flatMap((pieces) => placesInText(pieces, this.#findAcross(pieces)));
    const findKnown = (joined: string): Span[] => this.#known.find(joined, this.#note);
    const hasLines = this.#known.size > 0 && (text.includes("\n") || text.includes("\\n"));
    const lines = hasLines ? linesOf(text) : [];
    const findInner = (plain: string): Span[] => findKnown(plain).concat(this.findSplit(plain, depth + 1));
    return spans.concat(
      hasLines ? placesInText(lines, findAcross(textsOf(lines), findKnown)) : [],
      depth < DEEPEST_ESCAPING ? escapedPartsOf(text).flatMap((part) => findUnescaped(part, findInner)) : [],
    );
  }

  /**
   * Scrubs the keys and values of a value. What doesn't change is shared with the original.
   * A number counts as text if `numbersToo` is set, or if it could be a secret.
   */
  json(value: Json, edit: Edit, numbersToo: boolean): Json {
    const editKey = (key: string): string => edit(key, key.length < MIN_SEARCHED_LENGTH ? [] : this.#findInKey(key));
    const visit = (node: Json, kind?: NameKind): Json => {
      if (typeof node === "string" && !longDigits(node)) return edit(node, this.find(node, kind));
      if (typeof node === "string" || typeof node === "number") {
        const isPin = kind === "password" && Number(longDigits(node) ?? node) >= 1000;
        if (typeof node === "number" && !numbersToo && !isPin && !(node >= 1e7 && this.#known.size > 0)) return node;
        const digits = longDigits(node) ?? String(node);
        const edited = edit(digits, isPin ? this.find(digits, kind) : this.#known.find(digits, this.#note));
        return edited === digits ? node : edited;
      }
      if (isObject(node) && node.type === "Buffer" && Array.isArray(node.data)) {
        const text = node.data.join();
        const secrets = this.#known.find(text, this.#note);
        if (secrets.length > 0) return { ...node, data: edit(text, [{ start: 0, end: text.length }]) };
      }
      if (isObject(node))
        return mapEntries(node, editKey, (item, key) => visit(item, kindOfPair(key, node) ?? kindOfName(key)));
      if (!Array.isArray(node)) return node;
      const items = node.length > 1 ? this.#withoutSplit(node, edit) : node;
      const password = findInArguments(items);
      return mapItems(items, (item, at) =>
        at === password?.at && typeof item === "string"
          ? edit(item, this.#learn(item, [password]))
          : visit(item, kind ?? kindAfter(items[at - 1])),
      );
    };
    return visit(value);
  }

  #findInKey(key: string): Span[] {
    return /^\w{1,15}$/.test(key) ? this.#known.find(key, this.#note) : this.find(key);
  }

  /** Where a list of strings is cut depends on the secret's length, so one that holds a cut secret is joined. */
  #withoutSplit(list: Json[], edit: Edit): Json[] {
    let items = list;
    for (const [path, pieces] of streamsInList(list)) {
      const cuts = this.#findAcross(pieces);
      if (cuts.size === 0) continue;
      if (items === list) items = [...list];
      for (const [at, spans] of cuts) {
        const { text, place } = pieces[at] as Piece;
        items[place] = withTextAt(items[place] as Json, path, edit(text, spans.concat(this.find(text))));
      }
    }
    return items !== list && items.every((item) => typeof item === "string") ? [items.join("")] : items;
  }

  #findAcross(pieces: readonly Piece[]): Map<number, Span[]> {
    const texts = textsOf(pieces);
    return findAcross(texts, (joined) => {
      const known = this.#known.find(joined, this.#note);
      const tokens = findTokens(joined);
      if (tokens.length === 0) return known;
      // A token has no end of its own, so in a list of whole tokens or lines it would run on into the next item.
      const ends = new Map(known.map(({ start }) => [start, joined.length]));
      let offset = 0;
      for (const text of texts) {
        for (const { start, end } of findTokens(text))
          ends.set(offset + start, ends.get(offset + start) ?? offset + end);
        offset += text.length;
      }
      const isCut = ({ start, end }: Span): boolean => {
        const rest = joined.slice(ends.get(start) ?? start, end);
        return (
          !ends.has(start) ||
          (isDistinctive(rest) && /[a-z]\d|\d[a-z]|[a-z][A-Z]/.test(rest) && !ends.has(end - rest.length))
        );
      };
      return known.concat(this.#learn(joined, tokens.filter(isCut)));
    });
  }

  #learn(text: string, spans: Span[]): Span[] {
    if (spans.length === 0) return spans;
    return spans.filter(({ start, end, isLocal }) => {
      const value = text.slice(start, end);
      if (this.#masked.includes(value)) return false;
      // A value that was found in JSON text is still escaped.
      const plain = value.includes("\\") ? tryParseJson(`"${value}"`) : undefined;
      for (const form of typeof plain === "string" ? [value, plain] : [value]) {
        this.removed.add(form);
        if (!isLocal) this.#known.add(form);
      }
      return true;
    });
  }
}

const textsOf = (pieces: readonly Piece[]): string[] => pieces.map(({ text }) => text);
