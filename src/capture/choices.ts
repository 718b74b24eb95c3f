// A model may give several choices, and only the agent's code knows which it took. A later prompt that repeats one tells us.
import type { LlmCall, Message, RequestedToolCall } from "../core/trace.js";
import { jsonEqual } from "../platform/json.js";

const isSameRequest = (left: RequestedToolCall, right: RequestedToolCall): boolean =>
  left.name === right.name && jsonEqual(left.arguments, right.arguments);

/** Makes a reply's fields from the tool calls of each of its choices. Until we know more, the first one stands. */
export function fromChoices(
  choices: RequestedToolCall[][],
): Pick<LlmCall, "tool_calls" | "choices" | "unconfirmed_tools"> {
  const [first = [], ...later] = choices;
  if (later.length === 0) return { tool_calls: first };
  const others = later.flat().filter((call) => !first.some((one) => isSameRequest(one, call)));
  return {
    tool_calls: first,
    choices: choices.map((calls) => ({ calls, isTaken: false })),
    unconfirmed_tools: [...new Set(others.map(({ name }) => name))],
  };
}

/** Gives an earlier model call the tool calls of the choices that `prompt`, or a prompt before it, carries on. */
export function followChoices(earlier: LlmCall, prompt: readonly Message[]): void {
  const { choices, input_messages: old, output_text } = earlier;
  if (!choices) return;
  const replies = prompt.filter((one) => one.role === "assistant" && !old.some((known) => jsonEqual(known, one)));
  for (const { content, tool_calls: echoes = [] } of replies) {
    const isEchoed = (call: RequestedToolCall): boolean =>
      echoes.some((echo) => isSameRequest(call, echo) && (!call.id || !echo.id || call.id === echo.id));
    const taken = choices.find(({ calls }, at) =>
      calls.length > 0 ? calls.every(isEchoed) : at === 0 && echoes.length === 0 && content === output_text,
    );
    if (!taken) continue;
    taken.isTaken = true;
    earlier.tool_calls = choices.flatMap(({ calls, isTaken }) => (isTaken ? calls : []));
    delete earlier.unconfirmed_tools;
  }
}
