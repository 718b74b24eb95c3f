import type { LlmCall, ToolCall } from "../../core/trace.js";
import type { Json } from "../../platform/json.js";
import type { UnnamedTrace } from "./imported.js";

/** A turn starts with its input. `at` counts the model calls before it. */
export interface TurnStart {
  input: Json;
  at: number;
  /** If the trace doesn't give the output, it is the text of the turn's last model call. */
  output?: Json;
}

/** Builds a trace from calls, with its input and output, and with `turns` if there are several. */
export function conversation(turnStarts: readonly TurnStart[], calls: LlmCall[], tools: ToolCall[]): UnnamedTrace {
  const turns = (turnStarts.length > 0 ? turnStarts : [{ input: null, at: 0 }]).map((turnStart: TurnStart, index) => {
    const end = turnStarts[index + 1]?.at ?? calls.length;
    const isLast = index >= turnStarts.length - 1;
    return {
      input: turnStart.input,
      output: turnStart.output ?? ((end > turnStart.at && calls[end - 1]?.output_text) || null),
      llm_calls: end,
      tool_calls: isLast ? tools.length : tools.filter((tool) => (tool.llm_call ?? -1) < end).length,
    };
  });
  return {
    input: turns[0]?.input,
    output: turns.at(-1)?.output,
    llm_calls: calls,
    tool_calls: tools,
    turns: turns.length > 1 ? turns : undefined,
  };
}

/** What a user said in several messages in a row is one input. */
export function joinInputs(inputs: readonly Json[]): Json {
  if (inputs.length <= 1) return inputs[0] ?? null;
  return inputs.every((input) => typeof input === "string") ? inputs.join("\n\n") : [...inputs];
}
