import type { Mask } from "../core/mask.js";
import { isObject, type Json } from "../platform/json.js";
import { longDigits, stringifyJson } from "../platform/long-numbers.js";
import { escapeRegExp } from "../platform/text.js";
import { splitPath } from "../redact/field-paths.js";
import { DEFAULT_REPLACEMENT } from "../redact/masks.js";
import { SECRET_REPLACEMENT } from "../redact/secrets.js";

/** This matches lookarounds. They are dropped, since a masked value is also removed where it has no such context. */
const CONTEXT = /\(\?<?[=!](?:[^()\\]|\\.)*\)/g;

/** A wildcard matches at most this many characters, unless it ends its text. */
const LONGEST_VALUE = 4096;

export function replacementOf(mask: Mask): string {
  return mask.replacement ?? DEFAULT_REPLACEMENT;
}

/**
 * A recording was masked with everything that its trial found, such as what a mask on `output` matched, but a live
 * request is masked only with what is known so far. So each replacement in a recorded text is a wildcard, which matches
 * any value that its mask could have removed. All other text must be the same.
 */
export class MaskWildcards {
  readonly #masks: readonly Mask[];
  readonly #valuePatterns = new Map<string, RegExp[]>([[SECRET_REPLACEMENT, [/^\S*$/]]]);
  readonly #splitter: RegExp;

  /** `known` lists the trace's fields that live requests are already masked by. */
  constructor(masks: readonly Mask[], known: readonly string[]) {
    this.#masks = masks;
    for (const mask of masks) {
      const isOpen = mask.pattern !== undefined || !known.includes(splitPath(mask.field)[0] ?? "");
      const replacement = replacementOf(mask);
      if (!isOpen || replacement === "") continue;
      this.#valuePatterns.set(replacement, [...(this.#valuePatterns.get(replacement) ?? []), wholeValuePattern(mask)]);
    }
    this.#splitter = new RegExp(`(${[...this.#valuePatterns.keys()].map(escapeRegExp).join("|")})`);
  }

  /** Tells whether a live value equals the recorded one, apart from wildcards and key order. */
  fits(recorded: unknown, live: unknown): boolean {
    if (recorded === live) return true;
    if (typeof recorded === "string" && live !== undefined) {
      if (longDigits(recorded) || (longDigits(live) && recorded === longDigits(live))) return false;
      if (typeof live === "string" && !longDigits(live)) return this.#fitsText(recorded, live);
      // A masked number becomes text, so JSON text that held it can't be parsed and is compared as text.
      return this.#fitsText(recorded, withoutSpace(stringifyJson(live)), withoutSpace);
    }
    if (Array.isArray(recorded)) {
      return (
        Array.isArray(live) && recorded.length === live.length && recorded.every((old, at) => this.fits(old, live[at]))
      );
    }
    if (!isObject(recorded) || !isObject(live)) return false;
    const [before, after] = [recorded, live].map((side) => Object.keys(side).filter((key) => side[key] !== undefined));
    if (before?.length !== after?.length) return false;
    return (before ?? []).every((key) =>
      Object.hasOwn(live, key)
        ? this.fits(recorded[key], live[key])
        : after?.some((name) => this.#fitsText(key, name) && this.fits(recorded[key], live[name])),
    );
  }

  /** Puts the recording's wildcards into a live value, so that a diff shows the real change and no masked value. */
  align(recorded: Json | undefined, live: Json): Json {
    if (recorded !== undefined && this.fits(recorded, live)) return recorded;
    if (Array.isArray(live))
      return live.map((item, at) => this.align(Array.isArray(recorded) ? recorded[at] : undefined, item));
    if (isObject(live)) {
      const old = isObject(recorded) ? recorded : {};
      return Object.fromEntries(Object.entries(live).map(([key, item]) => [key, this.align(old[key], item)]));
    }
    if (typeof live !== "string") return live;
    const old = typeof recorded === "string" ? recorded : "";
    return this.#masks.reduce((text, mask) => {
      const replacement = replacementOf(mask);
      if (mask.pattern === undefined || !old.includes(replacement)) return text;
      const { source, flags } = valuePattern(mask.pattern);
      return text.replace(new RegExp(source, `${flags}g`), (found) => (old.includes(found) ? found : replacement));
    }, live);
  }

  #fitsText(recorded: string, live: string, tidy = (literal: string): string => literal): boolean {
    const pieces = recorded.split(this.#splitter).map((piece, at) => (at % 2 === 0 ? tidy(piece) : piece));
    if (pieces.length === 1 || !live.startsWith(pieces[0] as string)) return false;
    // We track every place where the pieces so far can end, so that many wildcards don't take exponential time.
    let places = new Set([(pieces[0] as string).length]);
    for (let at = 1; at < pieces.length && places.size > 0; at += 2) {
      const [replacement = "", literal = ""] = pieces.slice(at, at + 2);
      const isLast = at + 2 === pieces.length;
      const reached = new Set<number>();
      for (const start of places) {
        for (const end of isLast ? [live.length - literal.length] : placesOf(literal, live, start)) {
          if (end < start || reached.has(end + literal.length) || !live.startsWith(literal, end)) continue;
          if (this.#accepts(replacement, live.slice(start, end))) reached.add(end + literal.length);
        }
      }
      places = reached;
    }
    return places.size > 0;
  }

  #accepts(replacement: string, value: string): boolean {
    return value === replacement || (this.#valuePatterns.get(replacement) ?? []).some((pattern) => pattern.test(value));
  }
}

function withoutSpace(text: string): string {
  return text.replace(/\s/g, "");
}

function placesOf(literal: string, text: string, from: number): number[] {
  const places: number[] = [];
  const last = Math.min(text.length, from + LONGEST_VALUE);
  for (let at = text.indexOf(literal, from); at >= 0; at = at < last ? text.indexOf(literal, at + 1) : -1)
    places.push(at);
  return places;
}

function wholeValuePattern({ pattern }: Mask): RegExp {
  if (pattern === undefined) return /./s;
  const { source, flags } = valuePattern(pattern);
  return new RegExp(`^(?:${source})$`, flags.replace("m", ""));
}

function valuePattern(pattern: string | RegExp): RegExp {
  const { source, flags } = new RegExp(pattern);
  const kept = flags.replace(/[gy]/g, "");
  try {
    return new RegExp(source.replace(CONTEXT, ""), kept);
  } catch {
    // Removing a lookahead can leave its quantifier with nothing to repeat.
    return new RegExp(source, kept);
  }
}
