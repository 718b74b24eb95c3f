import type { LlmCall, Message } from "../../core/trace.js";
import { asText, jsonEqual } from "../../platform/json.js";
import type { ModelStep } from "./step.js";

const isSystem = ({ role }: Message): boolean => role === "system" || role === "developer";
const isAnswer = ({ role }: Message): boolean => role === "assistant" || role === "tool";

/** Maps each model call to the earlier one whose conversation it carries on. */
export function previousCalls(steps: readonly ModelStep[]): Map<ModelStep, ModelStep> {
  const previous = new Map<ModelStep, ModelStep>();
  const ends: ModelStep[] = [];
  for (const step of steps) {
    if (step.call.input_messages.some(isAnswer)) {
      // Some servers give every tool call the same id, so an id alone counts only where the prompts don't tell.
      let at = ends.findLastIndex((end) => extendsPrompt(step.call, end.call));
      if (at < 0) at = ends.findLastIndex((end) => answersTools(step.call, end.call));
      for (const end of at < 0 ? [] : ends.splice(at, 1)) previous.set(step, end);
    }
    ends.push(step);
  }
  return previous;
}

/** The system prompt is left out, since a handoff replaces it. */
function extendsPrompt({ input_messages: prompt }: LlmCall, earlier: LlmCall): boolean {
  const old = earlier.input_messages;
  const [from, to] = [old, prompt].map((messages) => messages.findIndex((one) => !isSystem(one))) as [number, number];
  const reply = prompt[to + old.length - from];
  const askedId = earlier.tool_calls[0]?.id;
  const echoedId = reply?.tool_calls?.[0]?.id;
  if (from < 0 || !reply || !isAnswer(reply) || (askedId && echoedId && askedId !== echoedId)) return false;
  return jsonEqual(old[from], prompt[to]) && jsonEqual(old.at(-1), prompt[to + old.length - from - 1]);
}

/** This finds a conversation that was trimmed, or whose history the provider holds. */
function answersTools({ input_messages: prompt }: LlmCall, earlier: LlmCall): boolean {
  const result = prompt.findLast(({ role }) => role === "tool");
  const { tool_call_id: resultId, name: resultName } = result ?? {};
  return earlier.tool_calls.some(({ id, name }) => (id && resultId ? id === resultId : name === resultName));
}

/** The text of a prompt's user messages. */
export function userText({ input_messages: prompt }: LlmCall): string {
  const parts = prompt.flatMap(({ role, content }) => (role === "user" ? [content ?? ""].flat() : []));
  return parts.map((part) => asText((part as { text?: string } | null)?.text ?? part)).join("\n");
}
