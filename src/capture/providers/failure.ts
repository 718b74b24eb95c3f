import type { Json } from "../../platform/json.js";
import { countOf, objectOf, objectsOf } from "../../platform/json-fields.js";
import { SPENT_QUOTA } from "../../platform/retry-after.js";
import type { DecodedBody } from "./provider.js";
import { interruptionIn } from "./wire/chat-deltas.js";
import { eventsOf } from "./wire/reply.js";

/** A valid call can fail on a refused key, on a lack of credit, or on a transient fault. */
export type FailureCause = "key" | "credit" | "transient";

/** Gemini and xAI refuse a key with a 400. */
const BAD_KEY = /API_KEY_INVALID|API key (?:not valid|expired)|Incorrect API key/;
/** A 429 or a 5xx reads like this when it comes inside a response that began with a 200. */
const TRANSIENT =
  /overload|rate.?limit|throttl|server.?error|server had an error|internal|unavailable|api_error|timeout|modelStreamError/i;
/** OpenAI's and Anthropic's SDKs retry these statuses, as well as every 5xx. */
const TRANSIENT_STATUSES = [408, 409, 429];

/** Returns undefined if the request itself was at fault. */
export function causeOfFailure(httpStatus: number, body: DecodedBody | undefined): FailureCause | undefined {
  const error = body ? errorIn(body) : null;
  const said = JSON.stringify(error ?? null);
  // Within a 200, Google and OpenRouter give the status that the error would have had.
  const code = countOf(objectOf(error).code) ?? 0;
  const status = httpStatus < 400 && code >= 400 && code < 600 ? code : httpStatus;
  if (status === 401 || status === 403 || BAD_KEY.test(said)) return "key";
  if (status === 402 || SPENT_QUOTA.test(said)) return "credit";
  if (status < 400 && error === undefined) return "transient";
  const isTransient = status < 400 ? TRANSIENT.test(said) : status >= 500 || TRANSIENT_STATUSES.includes(status);
  return isTransient ? "transient" : undefined;
}

/**
 * Extracts only the error, since a failed response also repeats its prompt, which may hold any word. Returns undefined
 * if the server broke off its answer with no error.
 */
function errorIn(body: DecodedBody): Json | undefined {
  const events = eventsOf(body);
  const holders = events.flatMap((event) => [event, objectOf(event.response), ...objectsOf(event.choices)]);
  const { error, code = null } = holders.find((holder) => holder.error) ?? {};
  // xAI puts the kind of error beside its text.
  if (error) return typeof error === "string" ? [code, error] : error;
  if (events.some(interruptionIn)) return undefined;
  return "json" in body ? body.json : (events.at(-1) ?? null);
}
