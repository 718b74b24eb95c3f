import { Agent, run, tool } from "@openai/agents";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

export function agent({ streamed }) {
  const tools = [tool({ ...TOOL, execute: lookupOrder })];
  const support = new Agent({
    name: "support",
    model: "gpt-4o",
    modelSettings: { temperature: 0 },
    instructions: SYSTEM,
    tools,
  });
  return async (question) => {
    const result = await run(support, question, { stream: streamed });
    await result.completed;
    return result.finalOutput;
  };
}
