import { describeBytes, type JsonObject } from "../../../platform/json.js";
import { type Field, stringOf } from "../../../platform/json-fields.js";

/** Describes inline bytes by their hash and size. */
export function inlineMedia(type: string, base64: Field): JsonObject {
  return { type, ...describeBytes(Buffer.from(stringOf(base64), "base64")) };
}

/** A `data:` URL is treated as inline bytes, and any other URL is kept. */
export function linkedMedia(type: string, url: string): JsonObject {
  if (!url.startsWith("data:")) return { type, url };
  const comma = url.indexOf(",");
  const data = url.slice(comma + 1);
  return url.slice(0, comma).endsWith(";base64")
    ? inlineMedia(type, data)
    : { type, ...describeBytes(Buffer.from(data)) };
}

/** Names the kind of content that a MIME type stands for. */
export function mediaKind(mimeType: Field): string {
  return /^(image|audio|video)(\/|$)/.exec(stringOf(mimeType))?.[1] ?? "file";
}
