import type { LlmCall, ToolCall } from "../../core/trace.js";
import type { Json } from "../../platform/json.js";
import type { Unnamed } from "./imported.js";

/** Where a turn begins: its input, and how many model calls came before it. */
export interface Opening {
  input: Json;
  at: number;
  /** Where the trace tells. Else it is the text of the turn's last model call. */
  output?: Json;
}

/** The calls with their input and output, and with `turns` where there are several. */
export function conversation(openings: readonly Opening[], calls: LlmCall[], tools: ToolCall[]): Unnamed {
  const turns = (openings.length > 0 ? openings : [{ input: null, at: 0 }]).map((opening: Opening, index) => {
    const end = openings[index + 1]?.at ?? calls.length;
    const isLast = index >= openings.length - 1;
    return {
      input: opening.input,
      output: opening.output ?? ((end > opening.at && calls[end - 1]?.output_text) || null),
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
