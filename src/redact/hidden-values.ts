// A stored value says where its secrets were. Laid beside the live one, it shows what stands in those places now.
import { isObject, type Json, type JsonObject, parseEmbeddedJson } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { replaceSpans, SECRET_REPLACEMENT, type Span } from "./spans.js";
import { mapItems } from "./trace-content.js";

/** Where the texts differ elsewhere too, as in a date, a place is found by this much of the text on each side. */
const CONTEXT = 16;

/** Returns the place in `live` of each `<secret>` in `stored`, or undefined for one that can't be found. */
function placesOfSecrets(stored: string, live: string): (Span | undefined)[] {
  const literals = stored.split(SECRET_REPLACEMENT);
  let from = 0;
  return literals.slice(1).map((after, at) => {
    const before = literals[at] as string;
    const lead = live.startsWith(before, from) ? before : before.slice(-CONTEXT);
    const found = from < 0 ? -1 : live.indexOf(lead, from);
    const start = found + lead.length;
    const isLast = at === literals.length - 2;
    from = isLast && live.endsWith(after) ? live.length - after.length : live.indexOf(after.slice(0, CONTEXT), start);
    if (found >= 0 && from >= start) return { start, end: from };
    from = -1;
    return undefined;
  });
}

/** Lists what `live` has in the place of each `<secret>` in `stored`, in order. What can't be found is undefined. */
export function hiddenValues(stored: Json | undefined, live: Json | undefined): (string | undefined)[] {
  if (typeof stored !== "string") {
    const parts = typeof live === "object" && live !== null ? (live as JsonObject) : {};
    return Object.entries(typeof stored === "object" ? (stored ?? {}) : {}).flatMap(([key, item]) =>
      hiddenValues(item, parts[key]),
    );
  }
  if (!stored.includes(SECRET_REPLACEMENT)) return [];
  const text = typeof live === "string" ? live : undefined;
  const embedded = parseEmbeddedJson(stored);
  if (embedded) return hiddenValues(embedded, parseEmbeddedJson(text ?? ""));
  return placesOfSecrets(stored, text ?? "").map((place) => place && text?.slice(place.start, place.end));
}

/** Puts values in the places that `hiddenValues` lists. `next` gives one for each in turn. */
export function withHiddenValues(stored: Json, next: () => string | undefined): Json {
  if (Array.isArray(stored)) return stored.map((item) => withHiddenValues(item, next));
  if (isObject(stored))
    return Object.fromEntries(Object.entries(stored).map(([key, item]) => [key, withHiddenValues(item, next)]));
  if (typeof stored !== "string" || !stored.includes(SECRET_REPLACEMENT)) return stored;
  const embedded = parseEmbeddedJson(stored);
  if (embedded) return stringifyJson(withHiddenValues(embedded, next));
  return stored.replaceAll(SECRET_REPLACEMENT, () => next() ?? SECRET_REPLACEMENT);
}

/** Hides in `live` what `stored` hides in the same place, if `isSecret` agrees. The rest is shared with `live`. */
export function hiddenAlike(stored: Json | undefined, live: Json, isSecret: (value: string) => boolean): Json {
  // Prompts share their messages, which must stay shared and be visited once.
  const visited = new Map<Json, Json>();
  const visit = (old: Json | undefined, now: Json): Json => {
    if (typeof old === "string" && typeof now === "string") {
      if (old === now || !old.includes(SECRET_REPLACEMENT)) return now;
      const places = placesOfSecrets(old, now).filter((place) => place !== undefined);
      return replaceSpans(now, places, (value) => (isSecret(value) ? SECRET_REPLACEMENT : value));
    }
    if (old === SECRET_REPLACEMENT && typeof now === "number") return old;
    if (Array.isArray(old) && Array.isArray(now)) {
      // The scrubber has joined a list of chunks that held a secret.
      const isJoined = old.length === 1 && now.length > 1 && String(old[0]).includes(SECRET_REPLACEMENT);
      const joined = isJoined && now.every((item) => typeof item === "string") && visit(old[0], now.join(""));
      return joined === old[0] && isJoined ? old : mapItems(now, (item, at) => visit(old[at], item));
    }
    if (!isObject(old) || !isObject(now) || old.name !== now.name) return now;
    let kept = visited.get(now) as JsonObject | undefined;
    if (kept) return kept;
    kept = now;
    for (const key in now) {
      const item = visit(old[key], now[key] as Json);
      if (item !== now[key]) kept = { ...kept, [key]: item };
    }
    visited.set(now, kept);
    return kept;
  };
  return visit(stored, live);
}
