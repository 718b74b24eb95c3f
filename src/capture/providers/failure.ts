import type { Json } from "../../platform/json.js";
import { countOf, objectOf, objectsOf } from "../../platform/json-fields.js";
import { SPENT_QUOTA } from "../../platform/retry-after.js";
import type { DecodedBody } from "./provider.js";
import { interruptionIn } from "./wire/chat-deltas.js";
import { eventsOf } from "./wire/reply.js";

/** A valid call can fail on a refused key, on a lack of credit, on a model that is not there, or on a transient fault. */
export type FailureCause = "key" | "credit" | "model" | "transient";

/** Gemini and xAI refuse a key with a 400. */
const BAD_KEY = /API_KEY_INVALID|API key (?:not valid|expired)|Incorrect API key|(?:authentication|permission)_error/;
/** Several providers refuse an unknown or retired model with a 400. */
const NO_MODEL =
  /model_not_found|not_found_error|model_decommissioned|(?:invalid|unknown|no such|not a valid) model|model (?:identifier is invalid|not exist)/i;
/** An error inside a 200 has no status. It is the provider's, unless it blames the request in such words. */
const BAD_REQUEST =
  /context.?(?:length|window)|too (?:long|large)|invalid.?(?:request|prompt|argument|image)|validationException|content.?(?:filter|policy)|tool_use_failed|failed to call a function/i;
/** OpenAI's and Anthropic's SDKs retry these statuses, as well as every 5xx. */
const TRANSIENT_STATUSES = [408, 409, 429];

/** Returns undefined if the request itself was at fault. */
export function causeOfFailure(httpStatus: number, body: DecodedBody | undefined): FailureCause | undefined {
  const error = body ? errorIn(body) : null;
  const said = JSON.stringify(error ?? null);
  // Within a 200, Google and OpenRouter give the status that the error would have had.
  const code = countOf(objectOf(error).code) ?? 0;
  const status = httpStatus < 400 && code >= 400 && code < 600 ? code : httpStatus;
  if ([401, 403, 407].includes(status) || BAD_KEY.test(said)) return "key";
  if (status === 402 || SPENT_QUOTA.test(said)) return "credit";
  if ([404, 405, 410].includes(status) || NO_MODEL.test(said)) return "model";
  const isTransient = status < 400 ? !BAD_REQUEST.test(said) : status >= 500 || TRANSIENT_STATUSES.includes(status);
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
