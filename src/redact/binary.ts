// In binary data a hidden value is overwritten with as many bytes, so that the lengths and offsets around it stay true.
import { gunzipSync, gzipSync, inflateRawSync, inflateSync, constants as zlib } from "node:zlib";
import { bytesBehind } from "../platform/described-bytes.js";
import { codeOf } from "../platform/errors.js";
import { isObject, type Json } from "../platform/json.js";
import { escapeRegExp } from "../platform/text.js";
import { replaceSpans, SECRET_REPLACEMENT, type Span } from "./spans.js";
import { mapEntries, mapItems } from "./trace-content.js";

/** Finds the hidden values in bytes that are given as Latin-1 text. */
type Find = (bytes: string) => Span[];

/** No more than this is unpacked from one body. */
const MOST_UNPACKED = 128 * 2 ** 20;
const DEEPEST_NESTING = 4;

/** Compressed data starts after a zip entry's header or a PDF's keyword, or with the mark of gzip or zlib. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: These are the formats' own marks.
const PACKED = /(PK\x03\x04)|(\x1f\x8b\x08)|(?<=^|stream\r?\n)x[\x01^\x9c\xda]/g;

/** Valid UTF-8 may be binary too, as a protobuf message often is. */
export function hasControlBytes(bytes: Buffer): boolean {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: No text holds these.
  return /[\0-\x08\x0e-\x1a]/.test(bytes.toString("latin1"));
}

export function placesInBytes(bytes: string, value: string, replacement: string): Span[] {
  const text = Buffer.from(value).toString("latin1");
  const spans: Span[] = [];
  for (let start = bytes.indexOf(text); start >= 0; start = bytes.indexOf(text, start + text.length))
    spans.push({ start, end: start + text.length, replacement });
  return spans;
}

/** Returns the same buffer if it hides nothing, and undefined if what it hides can't be overwritten, as in an archive. */
export function withoutHidden(
  bytes: Buffer,
  find: Find,
  budget = { bytes: MOST_UNPACKED },
  depth = 0,
): Buffer | undefined {
  const text = bytes.toString("latin1");
  for (const { 1: isZip, 2: isGzip, index } of text.matchAll(PACKED)) {
    let inner: Buffer;
    try {
      const start = isZip ? index + 30 + bytes.readUInt16LE(index + 26) + bytes.readUInt16LE(index + 28) : index;
      const options = { maxOutputLength: Math.max(budget.bytes, 1), finishFlush: zlib.Z_SYNC_FLUSH };
      inner = (isZip ? inflateRawSync : isGzip ? gunzipSync : inflateSync)(bytes.subarray(start), options);
    } catch (error) {
      // What is too large to be searched is not known to be clean. Any other failure means that the mark was chance.
      if (codeOf(error) === "ERR_BUFFER_TOO_LARGE") return undefined;
      continue;
    }
    budget.bytes -= inner.length;
    const clean = depth < DEEPEST_NESTING ? withoutHidden(inner, find, budget, depth + 1) : undefined;
    if (clean !== inner) return clean && isGzip && index === 0 ? gzipSync(clean) : undefined;
  }
  const spans = find(text);
  if (spans.length === 0) return bytes;
  // A zip file's checksums would no longer fit.
  if (text.startsWith("PK\x03\x04")) return undefined;
  const padded = replaceSpans(text, spans, ({ length }, { replacement = SECRET_REPLACEMENT }) => {
    const shown = Buffer.from(replacement).toString("latin1");
    return (shown.length <= length ? shown : "").padEnd(length, "~");
  });
  return Buffer.from(padded, "latin1");
}

/** Hides the digest and the size of each file that holds a hidden value, since they would let anyone test guesses at it. */
export function withoutRevealingDigests(value: Json, find: Find): Json {
  const searched = new Map<Buffer, boolean>();
  const visit = (node: Json): Json => {
    if (Array.isArray(node)) return mapItems(node, visit);
    if (!isObject(node)) return node;
    const bytes = typeof node.sha256 === "string" && "bytes" in node ? bytesBehind(node.sha256) : undefined;
    if (!bytes) return mapEntries(node, undefined, visit);
    if (!searched.has(bytes)) searched.set(bytes, withoutHidden(bytes, find) !== bytes);
    return searched.get(bytes) ? { ...node, sha256: SECRET_REPLACEMENT, bytes: SECRET_REPLACEMENT } : node;
  };
  return visit(value);
}

/** A replayed agent reads a padded replacement, where the recorded trace has a bare one. */
export function withoutPadding(text: string, replacements: readonly string[]): string {
  if (!text.includes("~")) return text;
  const padded = replacements.filter((one) => one !== "" && text.includes(`${one}~`)).map(escapeRegExp);
  return padded.length === 0 ? text : text.replace(new RegExp(`(${padded.join("|")})~+`, "g"), "$1");
}
