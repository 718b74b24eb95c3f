import type { PastTurn } from "../core/agent.js";
import type { Judging } from "../core/grader.js";
import { type Model, resolveModel } from "../graders/judges/model.js";
import { quoteAsData, type Section } from "../graders/judges/prompt.js";
import { parseJsonReply } from "../graders/judges/reply.js";
import { HarnessError } from "../platform/errors.js";
import { asText } from "../platform/json.js";
import { truncate } from "../platform/text.js";

interface Conversation {
  goal: string;
  model: Model | undefined;
  history: readonly PastTurn[];
}

/** Returns the simulated user's next message, or `undefined` when they are done. */
export async function nextUserMessage(
  { goal, model: chosen, history }: Conversation,
  judging: Judging,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (judging.offline) {
    throw new HarnessError(
      "the simulated user's next turn is not recorded, and replay calls no model. Record the case again.",
    );
  }
  const model = chosen ?? resolveModel();
  const sections = history.flatMap(({ input, output }): Section[] => [
    ["you", asText(input)],
    ["assistant", asText(output)],
  ]);
  const { text, costUsd } = await model.complete(promptFor(judging.mask(goal), sections), {
    fetch: judging.fetch,
    signal,
  });
  judging.spend(costUsd);

  const { message, done } = parseJsonReply(text, sections.map(([, said]) => said).join("\n")) ?? {};
  const hasMessage = typeof message === "string" && message.trim() !== "";
  // A conversation with no turn would test nothing.
  if (done === true && history.length > 0) return undefined;
  if (hasMessage) return message;
  const reply = JSON.stringify(truncate(judging.mask(text).trim(), 200));
  throw new HarnessError(`the simulated user ${model.name} gave no {"message": …}: its reply was ${reply}.`);
}

function promptFor(goal: string, sections: Section[]): string {
  const opening = sections.length === 0;
  return [
    "You play a person who is talking to an AI assistant, to test it. Write only that person's side, as they would " +
      "type it: briefly, one step at a time, giving details when asked. Invent no facts that your goal doesn't give.",
    `Your goal: ${goal}`,
    opening ? "The conversation has not begun." : `The conversation so far. ${quoteAsData(sections)}`,
    'Reply with one JSON object and nothing else: {"message": "what you say next"}' +
      (opening ? "." : ', or {"done": true} once your goal is met or plainly cannot be.'),
  ].join("\n\n");
}
