// A recording holds a model's response with its deltas joined, which people and masks can read. Where no mask touched
// it, the very bytes are kept beside it. A stream repeats its envelope for each token, so they are compressed.
import { deflateSync, inflateSync } from "node:zlib";
import type { Masking } from "../core/mask.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { leavesOf } from "../redact/trace-content.js";
import type { Received } from "./exchange.js";
import type { DecodedBody, Provider } from "./providers/provider.js";
import { MAX_BODY_BYTES } from "./providers/wire/body.js";
import { withoutCredentials } from "./providers/wire/credentials.js";

/** `deflated` is base64 of a line that lists the chunks' sizes, followed by the chunks. */
export type ExactResponse = { content_type: string; deflated: string };

/** Some servers spell the prompt out token by token, where no mask can find a value. */
const PROMPT_TOKENS = /"(?:prompt_logprobs|prompt_token_ids|context)"\s*:\s*\[/;

/** The joined response is the dictionary. That saves most of the text, and ties the bytes to it as it was written. */
const dictionaryOf = (joined: DecodedBody): Buffer => Buffer.from(stringifyJson(joined));

/** Returns undefined if `joined` already gives the same bytes. */
export function packResponse(received: Received, joined: DecodedBody, provider: Provider): ExactResponse | undefined {
  const { bytes, sizes, contentType } = received;
  const encoded = sizes.length === 1 ? provider.encode(joined) : undefined;
  if (encoded?.contentType === contentType && bytes.equals(encoded.bytes)) return undefined;
  const packed = Buffer.concat([Buffer.from(`${sizes.join()}\n`), bytes]);
  const deflated = deflateSync(packed, { dictionary: dictionaryOf(joined) }).toString("base64");
  return { content_type: contentType, deflated };
}

/** Returns undefined if `joined` has been edited since, as by hand, so that the edited response is the one replayed. */
export function unpackResponse({ content_type, deflated }: ExactResponse, joined: DecodedBody): Received | undefined {
  let packed: Buffer;
  try {
    const options = { dictionary: dictionaryOf(joined), maxOutputLength: 2 * MAX_BODY_BYTES };
    packed = inflateSync(Buffer.from(deflated, "base64"), options);
  } catch {
    return undefined;
  }
  const end = packed.indexOf("\n");
  const sizes = packed.toString("latin1", 0, end).split(",").map(Number);
  if (!sizes.every((size) => Number.isInteger(size) && size > 0)) return undefined;
  return { bytes: packed.subarray(end + 1), sizes, contentType: content_type };
}

/** Tells whether the bytes hold something to hide that joining left out, so that the masks never saw it. */
export function hidesMore({ bytes }: Received, body: DecodedBody, joined: DecodedBody, masking: Masking): boolean {
  const text = bytes.toString();
  // The decoded body is searched too, since an escape may hide a value in the text.
  if (masking.text(text) !== text || masking.json(body) !== body) return true;
  if ((masking.applied.length > 0 || masking.scrubbed()) && PROMPT_TOKENS.test(text)) return true;
  if (!/auth|api_?key|headers/i.test(text)) return false;
  const harmless = new Set([joined, withoutCredentials(body)].flatMap(leavesOf));
  return leavesOf(body).some((leaf) => !harmless.has(leaf));
}
