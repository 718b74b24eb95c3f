import { createParser } from "eventsource-parser";
import { HarnessError } from "../../../platform/errors.js";
import { isObject, type Json, MAX_DEPTH, nestsDeeperThan, tryParseJson } from "../../../platform/json.js";
import { stringifyJson } from "../../../platform/long-numbers.js";
import { decodeText } from "../../../platform/text.js";
import type { DecodedBody, Provider } from "../provider.js";

/** Anthropic takes requests of up to 32 MB, and a stream of 128,000 tokens is about as large. */
const MAX_BODY_MIB = 128;
export const MAX_BODY_BYTES: number = MAX_BODY_MIB * 2 ** 20;
export const OVER_LIMIT: string = `is over the limit of ${MAX_BODY_MIB} MiB`;

/** Yields a body's chunks, and throws a `HarnessError` as soon as they pass the limit. */
export async function* withinSizeLimit(body: AsyncIterable<Uint8Array> | null): AsyncGenerator<Uint8Array> {
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) {
      throw new HarnessError(`a request or a model's answer ${OVER_LIMIT}. Check the base URL and what is sent.`);
    }
    yield chunk;
  }
}

export async function readBody(body: AsyncIterable<Uint8Array> | null): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of withinSizeLimit(body)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

export function readJson(text: string): Json | undefined {
  // Each level takes two brackets, so most events are too short to need the scan.
  return text.length > 2 * MAX_DEPTH && nestsDeeperThan(text, MAX_DEPTH) ? undefined : tryParseJson(text);
}

/** Decodes JSON or server-sent events. Anything else, such as a gateway's HTML error page, is kept as a string. */
export function decodeBody(bytes: Uint8Array, contentType: string): DecodedBody {
  const text = decodeText(bytes);
  const isStream = /text\/event-stream/i.test(contentType) || /^(data|event):/.test(text);
  if (isStream) return { events: readEvents(text) };
  const json = readJson(text);
  return { json: json === undefined ? text : json };
}

/** An event that is not JSON, such as `[DONE]` or a truncated one, is skipped. */
function readEvents(text: string): Json[] {
  const events: Json[] = [];
  const add = (data: string): void => {
    const event = readJson(data);
    if (isObject(event)) events.push(event);
  };
  // Google ends a stream that fails with a plain JSON error, outside any event.
  const bare: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => add(data), onError: ({ line = "" }) => bare.push(line) });
  parser.feed(`${text}\n\n`);
  add(bare.join("\n"));
  return events;
}

export function encodeJson(json: Json): ReturnType<Provider["encode"]> {
  return { bytes: Buffer.from(stringifyJson(json)), contentType: "application/json" };
}

/** An event with a `type` is sent under that name. `closing` follows the last one. */
export function encodeBody(body: DecodedBody, closing = ""): ReturnType<Provider["encode"]> {
  if ("json" in body) return encodeJson(body.json);
  const frames = body.events.map((event) => {
    const name = isObject(event) && typeof event.type === "string" && /^[\w.]+$/.test(event.type) && event.type;
    return `${name ? `event: ${name}\n` : ""}data: ${stringifyJson(event)}\n\n`;
  });
  return { bytes: Buffer.from(frames.join("") + closing), contentType: "text/event-stream" };
}
