import type { Mask } from "../../core/mask.js";
import type { Trace } from "../../core/trace.js";
import type { Json } from "../../platform/json.js";
import { DEFAULT_REPLACEMENT } from "../../redact/masks.js";
import { SECRET_REPLACEMENT } from "../../redact/secrets.js";

const MOST_NAMED = 5;

/** A masked value equals any other, so the report must name the arguments and request fields that pass unseen. */
export function maskedArgumentNotes({ tool_calls, http_calls = [] }: Trace, masks: readonly Mask[]): string[] {
  const replacements = masks.map(({ replacement = DEFAULT_REPLACEMENT }) => replacement).filter(Boolean);
  const pathsIn = (value: Json, path: string, wanted = replacements): string[] => {
    if (wanted.length === 0) return [];
    if (typeof value === "string") return wanted.some((one) => value.includes(one)) ? [path] : [];
    if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, path, wanted));
    return Object.entries(value ?? {}).flatMap(([key, item]) => pathsIn(item, `${path}.${key}`, wanted));
  };
  const paths = new Set([
    ...tool_calls.flatMap((call) => pathsIn(call.arguments, call.name)),
    ...http_calls.flatMap(({ method, url, body }) => [
      ...pathsIn(url, `the address of ${method} ${url.replace(/\?.*/, "")}`),
      ...pathsIn(body, `${method} ${url.replace(/\?.*/, "")} body`),
    ]),
  ]);
  // A write's token or password may be what it is about, as a device's token is. A key only says who sends it.
  const inWrites = http_calls
    .filter(({ read, shared }) => !read && !shared)
    .flatMap(({ method, url, body }) => {
      const address = url.replace(/\?.*/, "");
      return [
        ...pathsIn(address, `a part of the address of ${method} ${address}`, [SECRET_REPLACEMENT]),
        ...pathsIn(body, `${method} ${address} body`, [SECRET_REPLACEMENT]),
      ];
    });
  const secrets = [
    ...tool_calls.flatMap((call) => pathsIn(call.arguments, call.name, [SECRET_REPLACEMENT])),
    ...inWrites,
  ].filter((path) => !/(?:key|secret|\.bytes)$/i.test(path));
  const notes = [
    ...[...paths].map((path) => `A mask hides ${path}, so it was not compared.`),
    ...[...new Set(secrets)].map((path) => `${path} was taken for a credential, so it was not compared.`),
  ];
  if (notes.length <= MOST_NAMED) return notes;
  return [...notes.slice(0, MOST_NAMED), "Further arguments are hidden, and were not compared either."];
}
