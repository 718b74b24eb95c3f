// A model often passes a secret from its prompt on to a tool, which needs the real value under replay too. So a
// recording says which of the prompt's secrets each `<secret>` in a response was, and replay takes it from the live prompt.
import type { LlmCall } from "../core/trace.js";
import { hiddenValues, withHiddenValues } from "../redact/hidden-values.js";
import type { DecodedBody } from "./providers/provider.js";
import type { RecordedCall } from "./recording-format.js";

type Answered = [call: LlmCall, response: DecodedBody];

export function quotedSecrets([masked, stored]: Answered, [raw, response]: Answered): Pick<RecordedCall, "secrets"> {
  const quoted = hiddenValues(stored, response);
  const prompted = quoted.length > 0 ? hiddenValues(masked.input_messages, raw.input_messages) : [];
  const secrets = quoted.map((value) =>
    value === undefined || !prompted.includes(value) ? null : prompted.indexOf(value),
  );
  return secrets.some((at) => at !== null) ? { secrets } : {};
}

/** The values that were put back are added to `found`, so that the scrubber removes them again. */
export function withQuotedSecrets(recorded: RecordedCall, live: LlmCall, found: Set<string>): RecordedCall {
  const { secrets, response, input_messages } = recorded;
  if (!secrets || !response) return recorded;
  const prompted = hiddenValues(input_messages, live.input_messages);
  const values = secrets.map((at) => (at === null ? undefined : prompted[at]));
  for (const value of values) if (value !== undefined) found.add(value);
  return { ...recorded, response: withHiddenValues(response, () => values.shift()) as DecodedBody };
}
