// A batcher, cache or queue that cases share can make one case's model call on behalf of another. The call is then in
// the wrong trace, where no grader of its own case sees it, and in the wrong recording.
import type { LlmCall } from "../../core/trace.js";
import { asText, type Json } from "../../platform/json.js";
import { leavesOf } from "../../redact/trace-content.js";
import { userText } from "./conversations.js";
import type { StepLog } from "./step-log.js";

/** A shorter text may turn up in two cases by chance. */
const TELLING_LENGTH = 8;

export const wireCallsOf = ({ models }: StepLog): LlmCall[] =>
  models.flatMap(({ call, isOnWire }) => (isOnWire ? [call] : []));

export function sharedCallMessage(user: string, maker: string): string {
  return (
    `${user} used the answer to a model call that was made in ${maker}, so neither trace can be trusted or replayed ` +
    "alone. They share a cache, a batcher or a queue. Create it inside the agent, or reset it in beforeEach and run " +
    "with --concurrency 1."
  );
}

/**
 * Tells whether a trial that had to wait for `other` went on with its model's answer. One that only waited for its turn,
 * as behind a shared rate limit, then makes its own calls.
 */
export function usedCallsOf(own: StepLog, other: StepLog, input: Json, output: Json): boolean {
  const [ours, theirs] = [wireCallsOf(own), wireCallsOf(other)];
  if (ours.length === 0) return true;
  const ourPrompts = ours.map(userText);
  const theirPrompts = theirs.map(userText);
  const isAskedThere = (text: string): boolean =>
    text.length >= TELLING_LENGTH &&
    theirPrompts.some((prompt) => prompt.includes(text)) &&
    !ourPrompts.some((prompt) => prompt.includes(text));
  if (leavesOf(input).some(isAskedThere)) return true;

  const messages = [...new Set(ours.flatMap((call) => call.input_messages))];
  const askedIn = (calls: LlmCall[]): Set<unknown> =>
    new Set(calls.flatMap((call) => call.tool_calls.map(({ id }) => id)));
  const [ourIds, theirIds] = [askedIn(ours), askedIn(theirs)];
  if (messages.some(({ tool_call_id: id }) => id && theirIds.has(id) && !ourIds.has(id))) return true;

  const isUsedHere = ({ output_text: reply }: LlmCall): boolean => {
    const holds = (text: string | undefined): boolean => text?.includes(reply) ?? false;
    // A stock reply may be in the instructions, or come from this trial's own model.
    if (reply.length < TELLING_LENGTH || holds(asText(input)) || holds(theirPrompts[0])) return false;
    const ownAt = ours.findIndex((call) => holds(call.output_text));
    return (ownAt < 0 ? [...ourPrompts, ...leavesOf(output)] : ourPrompts.slice(0, ownAt + 1)).some(holds);
  };
  return theirs.some(isUsedHere);
}
