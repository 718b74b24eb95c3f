import type { Mask } from "../../core/mask.js";
import type { Trace } from "../../core/trace.js";
import type { Json } from "../../platform/json.js";
import { DEFAULT_REPLACEMENT } from "../../redact/masks.js";

const MOST_NAMED = 5;

/** A masked value equals any other, so the report must name the arguments and request fields that pass unseen. */
export function maskedArgumentNotes({ tool_calls, http_calls = [] }: Trace, masks: readonly Mask[]): string[] {
  if (masks.length === 0) return [];
  const replacements = masks.map(({ replacement = DEFAULT_REPLACEMENT }) => replacement).filter(Boolean);
  const pathsIn = (value: Json, path: string): string[] => {
    if (typeof value === "string") return replacements.some((one) => value.includes(one)) ? [path] : [];
    if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, path));
    return Object.entries(value ?? {}).flatMap(([key, item]) => pathsIn(item, `${path}.${key}`));
  };
  const paths = new Set([
    ...tool_calls.flatMap((call) => pathsIn(call.arguments, call.name)),
    ...http_calls.flatMap(({ method, url, body }) => [
      ...pathsIn(url, `the address of ${method} ${url.replace(/\?.*/, "")}`),
      ...pathsIn(body, `${method} ${url.replace(/\?.*/, "")} body`),
    ]),
  ]);
  const notes = [...paths].map((path) => `A mask hides ${path}, so it was not compared.`);
  if (notes.length <= MOST_NAMED) return notes;
  return [...notes.slice(0, MOST_NAMED), "Masks hide further arguments, which were not compared either."];
}
